"""Telling when entries in different branches are the same lesson."""

import hashlib
import json
from collections.abc import Callable, Iterable

from rematch_core.api import App, EntryState, Json, Report
from rematch_plugins.kit.related import signature

#: The key under `ext` for what a trigger line in the user's own words means, where code understood
#: it whole.
_MEANING = "meaning"


def note_meaning(line: str, meaning: str) -> Json:
    """Notes for `ext`, by which two wordings of one rule are known for the same.

    They lapse if the line is edited.
    """
    return {_MEANING: {digest_of(line): meaning}}


def meaning_of(report: Report) -> str:
    """The trigger line, or what it is known to mean."""
    noted = report.ext.get(_MEANING)
    meaning = noted.get(digest_of(report.description)) if isinstance(noted, dict) else None
    return str(meaning or report.description)


def digest_of(words: str) -> str:
    """A hash of the words, whatever their case and punctuation."""
    return hashlib.sha256(signature(words).encode()).hexdigest()[:16]


def same_lessons(app: App, states: list[EntryState]) -> list[list[EntryState]]:
    """Groups of entries that say and match the same, oldest first, whether they were copied or
    learned apart.
    """
    alike = _grouped(
        sorted(states, key=lambda state: state.created), lambda state: _trigger(app, state)
    )
    # Bodies are slow to read, and most entries are alone already.
    groups = []
    for group in alike:
        if len(group) > 1:
            groups += _grouped(group, lambda state: _words(app, state))
        else:
            groups.append(group)
    return groups


def _grouped(
    states: Iterable[EntryState], key: Callable[[EntryState], str]
) -> list[list[EntryState]]:
    groups: dict[str, list[EntryState]] = {}
    for state in states:
        groups.setdefault(key(state), []).append(state)
    return list(groups.values())


def _trigger(app: App, state: EntryState) -> str:
    report = app.library.report(state, state.last_good)
    calls = {key: value for key, value in report.when.items() if key != "repo_has"}
    return json.dumps([signature(meaning_of(report)), calls, report.mistake], sort_keys=True)


def _words(app: App, state: EntryState) -> str:
    content = app.library.content(state, state.last_good)
    texts = map(signature, [content.document().body, *map(content.text, content.units)])
    # The trigger line has been compared already.
    return "\n".join(texts).replace(signature(content.description), "")
