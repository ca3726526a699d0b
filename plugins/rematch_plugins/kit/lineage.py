"""Telling when entries in different branches are the same lesson."""

import json
from collections.abc import Callable, Iterable

from rematch_core.api import App, EntryState
from rematch_plugins.kit.related import signature


def same_lessons(app: App, states: list[EntryState]) -> list[list[EntryState]]:
    """Groups of entries that say and match the same, oldest first, whether they were copied or learned apart."""
    alike = _grouped(sorted(states, key=lambda state: state.created), lambda state: _trigger(app, state))
    # Bodies are slow to read, and most entries are alone already.
    return [
        same
        for group in alike
        for same in (_grouped(group, lambda state: _words(app, state)) if group[1:] else [group])
    ]


def _grouped(states: Iterable[EntryState], key: Callable[[EntryState], str]) -> list[list[EntryState]]:
    groups: dict[str, list[EntryState]] = {}
    for state in states:
        groups.setdefault(key(state), []).append(state)
    return list(groups.values())


def _trigger(app: App, state: EntryState) -> str:
    report = app.library.report(state, state.last_good)
    calls = {key: value for key, value in report.when.items() if key != "repo_has"}
    return json.dumps([signature(report.description), calls, report.mistake], sort_keys=True)


def _words(app: App, state: EntryState) -> str:
    content = app.library.content(state, state.last_good)
    return "\n".join(map(signature, [content.document().body, *map(content.text, content.units)]))
