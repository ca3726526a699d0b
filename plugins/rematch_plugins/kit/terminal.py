"""Fitting text to the terminal, and the phrases that several commands print."""

import shutil
import sys
import textwrap
import time
from collections import Counter
from collections.abc import Collection, Mapping

from rematch_core.api import App, EntryState, Json, counters, one_line, plural, repository_name, say

_WIDEST_PARAGRAPH = 120
_SHORTEST_CLIP = 20


def _columns() -> int:
    if sys.stdout.isatty():
        return shutil.get_terminal_size().columns
    return sys.maxsize


def say_wrapped(lead: str, text: str, colour: str = "") -> None:
    """A paragraph that hangs from `lead`."""
    width = min(_columns(), _WIDEST_PARAGRAPH) if sys.stdout.isatty() else sys.maxsize
    wrapper = textwrap.TextWrapper(
        width, lead, " " * len(lead), break_long_words=False, break_on_hyphens=False
    )
    say(wrapper.fill(text), colour)


def clipped(text: str, beside: int, limit: int) -> str:
    """`text` on one line, in the room that `beside` other characters leave."""
    return one_line(text, min(limit, max(_columns() - beside, _SHORTEST_CLIP)))


def describe_traces(counts: Mapping[str, int]) -> str:
    """The counts of a summary of sessions, in words."""
    nouns = {
        "prompts": "prompt",
        "tool_calls": "tool call",
        "tool_errors": "tool error",
        "aborts": "abort",
    }
    inside = ", ".join(plural(counts[key], noun) for key, noun in nouns.items())
    return f"{plural(counts['sessions'], 'session')}: {inside}"


def repository_names(branches: Collection[str]) -> dict[str, str]:
    """What to call each branch. Only repositories that share a name keep their hashes."""
    counts = Counter(map(repository_name, branches))
    names = {branch: repository_name(branch) for branch in branches}
    return {branch: name if counts[name] == 1 else branch for branch, name in names.items()}


def day(at: float) -> str:
    """A time as a local date."""
    return time.strftime("%Y-%m-%d", time.localtime(at))


def entry_json(app: App, state: EntryState) -> Json:
    """An entry as `--json` shows it."""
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
    """An entry's status, and what it waits for, in words."""
    if state.pending:
        waiting = f"; {'+'.join(state.pending)} waits for `rematch library approve {state.name}`"
    else:
        waiting = ""
    return f"{state.name} is {state.status} in {repository_name(state.branch)}{waiting}."
