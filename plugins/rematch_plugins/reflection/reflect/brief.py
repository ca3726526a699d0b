"""What the editor is told about a lesson, the library and the repository."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

from rematch_core.api import (
    ACTIVE,
    DETAILS_POINTER,
    SHARED,
    App,
    Brief,
    EntryState,
    Exchange,
    Json,
    Models,
    Route,
    ToolCall,
    exchanges,
    one_line,
)
from rematch_plugins.kit.excerpts import without_empty
from rematch_plugins.kit.related import related, signature
from rematch_plugins.reflection.facets import checkout
from rematch_plugins.reflection.instructions import Lines, instruction_files
from rematch_plugins.reflection.lessons.records import Kind, Lesson, Source, Telling, is_superseded
from rematch_plugins.reflection.reflect.fixes import Fix, find_fixes
from rematch_plugins.reflection.reflect.readers import Readers

_TEXT_LIMIT = 2000
_QUOTES = 3
_FIXES = 3
_TRACES_KEPT = 64
#: A line of a body that a proposal can state again. Anything else is the user's own prose, which
#: amending would lose.
_RESTATABLE = re.compile(rf"|## (Laws|Facts|Lessons)|- .*|{re.escape(DETAILS_POINTER)}")


class Background:
    """Those of a branch's entries that a route may see, and the files of its repository if that
    is still there.
    """

    def __init__(
        self, app: App, models: Models, route: Route, branch: str, top: Path | None
    ) -> None:
        self._app = app
        self._files: list[str] = []
        self._texts: dict[str, str] = {}
        if top and os.access(top, os.R_OK):
            self._files = sorted(_listed(path) for path in top.iterdir() if path.name != ".git")
            self._texts = instruction_files(top)
        self._lines = Lines(self._texts)
        # A superseded entry is left out, since the user may come back to it.
        states = [
            state
            for state in app.library.entries(branch, SHARED)
            if state.kind == "skill" and not is_superseded(state)
        ]
        states = [state for state in states if models.routes.may_show(state, route)]
        states.sort(key=lambda state: (-state.changed, state.name))
        self._entries = [_entry(app, state) for state in states]

    def brief(self, subject: str, current: str = "") -> Brief:
        lines = [entry.get("description", "") for entry in self._entries]
        own = [at for at, entry in enumerate(self._entries) if entry["id"] == current]
        closest = related(self._app, [subject], lines)[0]
        order = dict.fromkeys([*own, *closest, *range(len(lines))])
        return Brief(
            entries=[self._entries[position] for position in order],
            instructions="\n".join(self._texts.values()),
            written=self._lines.bearing_on(subject),
            files=self._files,
            current=current if own else "",
        )


@dataclass(frozen=True)
class Request:
    """One lesson, ready for the editor."""

    lesson: Lesson
    branch: str
    brief: Brief
    #: The telling whose calls the editor is shown.
    first: Telling
    top: Path | None = None
    calls: Mapping[str, ToolCall] = field(default_factory=dict)


class Briefs:
    def __init__(self, app: App, readers: Readers, route: Route, branch: str) -> None:
        self._app = app
        self._readers = readers
        self._route = route
        self._branch = branch
        self._top = checkout(app, branch)
        self._background = Background(app, readers.models, route, branch, self._top)
        self._said = lru_cache(_TRACES_KEPT)(self._read_exchanges)

    def request(self, lesson: Lesson) -> Request | None:
        """None if the traces no longer hold any of its tellings."""
        tellings = self._readers.sendable(lesson, self._route)
        tellings = [told for told in tellings if told.source is not Source.WORDS]
        here = [told for told in tellings if told.branch == self._branch]
        if not here:
            return None
        state = lesson.entry_in(self._branch)
        gist = self._readers.gist(lesson, self._route) or here[-1].gist
        brief = self._background.brief(gist, state.id if state else "")
        brief = replace(brief, gist=gist, sessions=lesson.sessions)
        if lesson.is_typed:
            return self._of_words(lesson, brief, _most_telling(here, tellings))
        return self._of_fixes(lesson, brief, _one_for_each_session(here[-1], tellings))

    def _of_words(self, lesson: Lesson, brief: Brief, tellings: list[Telling]) -> Request | None:
        found = [told for told in tellings if told.record in self._said(told.session)]
        if not found:
            return None
        said = [self._said(told.session)[told.record] for told in found]
        quotes = {told.record: told.quote for told in found}
        verbatim = lesson.is_verbatim and not lesson.written
        brief = replace(brief, said=said, quotes=quotes, verbatim=verbatim)
        calls = {call.id: call for call in (*said[0].before, *said[0].after)}
        return Request(lesson, self._branch, brief, found[0], self._top, calls)

    def _of_fixes(self, lesson: Lesson, brief: Brief, tellings: list[Telling]) -> Request | None:
        fixes: dict[Telling, Fix] = {}
        for told in tellings:
            for fix in find_fixes(self._app.trace_to_send(told.session)):
                if fix.failed.id == told.record:
                    fixes[told] = fix
        if not fixes:
            return None
        first, fix = next(iter(fixes.items()))
        calls = {fix.failed.id: fix.failed, fix.worked.id: fix.worked}
        brief = replace(brief, fixes=[one.excerpt() for one in fixes.values()])
        return Request(lesson, self._branch, brief, first, self._top, calls)

    def _read_exchanges(self, session: str) -> dict[str, Exchange]:
        return {one.input.id: one for one in exchanges(self._app.trace_to_send(session))}


def _most_telling(here: list[Telling], tellings: list[Telling]) -> list[Telling]:
    """A correction in this branch, whose calls show what went wrong; the latest; then
    the fullest others.
    """

    def rank(told: Telling) -> tuple[bool, bool, float]:
        return told.source is Source.REMEMBER, told.kind is Kind.CORRECTION, told.at

    fullest = sorted(tellings, key=lambda told: (not told.durable, -len(told.quote), told.record))
    chosen: dict[str, Telling] = {}
    for told in (max(here, key=rank), tellings[-1], *fullest):
        chosen.setdefault(signature(told.quote), told)
    return list(chosen.values())[:_QUOTES]


def _one_for_each_session(first: Telling, tellings: list[Telling]) -> list[Telling]:
    chosen: dict[str, Telling] = {}
    for told in (first, *reversed(tellings)):
        chosen.setdefault(told.thread, told)
    return list(chosen.values())[:_FIXES]


def _listed(path: Path) -> str:
    return f"{path.name}/" if path.is_dir() else path.name


def _entry(app: App, state: EntryState) -> Json:
    report = app.library.report(state)
    body = app.library.content(state).document().body.strip()
    active = state.standing in ACTIVE
    restatable = len(body) <= _TEXT_LIMIT and all(map(_RESTATABLE.fullmatch, body.split("\n")))
    shown = without_empty(
        {
            "id": state.id,
            "description": one_line(report.description, 400),
            "withdrawn": not active,
        }
    )
    if active and restatable:
        predicates = {"when": report.when, "mistake": report.mistake, "omission": report.omission}
        shown["text"] = without_empty({"body": body} | predicates)
    return shown
