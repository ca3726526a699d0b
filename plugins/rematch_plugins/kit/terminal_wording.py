"""Phrases that several commands print."""

import time
from collections.abc import Mapping

from rematch_core.api import App, EntryState, Json, counters, plural


def describe_traces(counts: Mapping[str, int]) -> str:
    nouns = {"prompts": "prompt", "tool_calls": "tool call", "tool_errors": "tool error", "aborts": "abort"}
    inside = ", ".join(plural(counts[key], noun) for key, noun in nouns.items())
    return f"{plural(counts['sessions'], 'session')}: {inside}"


def day(at: float) -> str:
    return time.strftime("%Y-%m-%d", time.localtime(at))


def entry_json(app: App, state: EntryState) -> Json:
    counts = app.votes.counts(state)
    return {
        "id": state.id,
        "name": state.name,
        "kind": state.kind,
        "branch": state.branch,
        "status": state.status,
        "pending": "+".join(state.pending) or None,
        "path": str(app.library.path(state)),
        "counters": counters(counts),
        "unmeasured": counts["unmeasured"],
        "pinned": state.pinned,
    }


def describe_standing(state: EntryState) -> str:
    waiting = f"; {'+'.join(state.pending)} waits for `rematch library approve {state.name}`" if state.pending else ""
    return f"{state.name} is {state.status} in {state.branch}{waiting}."
