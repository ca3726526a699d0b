"""Telling when entries in different branches are the same lesson."""

import json

from rematch_core.api import App, EntryState
from rematch_plugins.kit.related import signature

#: The start of the origin of an entry that was copied from another branch. The original's id follows.
TRANSFERRED = "transfer:"
#: The same for a sibling that is to replace its original.
IMPROVED = "improve:"


def same_lessons(app: App, states: list[EntryState]) -> list[list[EntryState]]:
    """Groups of entries that say and match the same, oldest first, whether they were copied or learned apart."""
    groups: dict[str, list[EntryState]] = {}
    for state in sorted(states, key=lambda state: state.created):
        groups.setdefault(_meaning(app, state), []).append(state)
    return list(groups.values())


def _meaning(app: App, state: EntryState) -> str:
    report = app.library.report(state, state.last_good)
    calls = {key: value for key, value in report.when.items() if key != "repo_has"}
    content = app.library.content(state, state.last_good)
    texts = [report.description, content.document().body, *map(content.text, content.units)]
    return json.dumps([list(map(signature, texts)), calls, report.mistake], sort_keys=True)
