"""Reading instruction files against lessons and history."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from rematch_core.api import SHARED, App, Json, RematchError, Session, progress_bar
from rematch_plugins.authoring.audit.costs import library_skills, own_skill, tokens
from rematch_plugins.authoring.audit.failures import prescribed, still_failing
from rematch_plugins.authoring.audit.lines import Form
from rematch_plugins.authoring.audit.model import Model
from rematch_plugins.authoring.audit.readings import Readings
from rematch_plugins.authoring.audit.rows import Rows
from rematch_plugins.authoring.audit.search import Seen, by_record, search
from rematch_plugins.authoring.audit.sources import Source
from rematch_plugins.authoring.audit.sure import (
    is_surely_missing,
    plain_hook,
    plain_pairs,
    stored_pairs,
)
from rematch_plugins.authoring.audit.written import Pair, Written, dated_lines
from rematch_plugins.kit.pool import mapper
from rematch_plugins.reflection.lessons.records import Kind, Lesson
from rematch_plugins.reflection.lessons.store import Lessons

_BATCHES = 16


def examine(
    app: App, sources: Sequence[Source], library_branches: Sequence[str], model: Model | None
) -> Json:
    """The skills and lessons of `library_branches` are counted too."""
    stored = app.sessions.recent()
    local = set(library_branches) - {SHARED}
    scopes = {source.branches for source in sources}
    wanted = local.union(*scopes)
    sessions = {one.key: one for one in stored if () in scopes or one.branch in wanted}
    lessons = [
        lesson
        for lesson in Lessons(app).listed()
        if lesson.is_typed
        and lesson.kind is not Kind.ROUTINE
        and any(telling.session in sessions for telling in lesson.tellings)
    ]
    lines = [line for source in sources if not source.skill for line in dated_lines(source)]
    audit = _Audit(app, lines, lessons, sessions)
    try:
        seen, pairs, missing = audit.read(model)
    except RematchError as error:
        if model is None:
            raise
        app.warn(f"{error}\nOnly what is sure without a model is shown.")
        model = None
        seen, pairs, missing = audit.read(None)
    within = {
        scope: [one for one in seen if not scope or sessions[one.session].branch in scope]
        for scope in scopes
    }
    skills = [own_skill(one, within[one.branches], sessions) for one in sources if one.skill]
    if library_branches:
        skills += library_skills(app, library_branches, seen, sessions)
    files = [_file(one, len(within[one.branches])) for one in sources if not one.skill]
    rows = Rows(app, sessions)
    return {
        "sessions": len(sessions),
        "stored_sessions": len(stored),
        "lessons": len(lessons),
        "model": model is not None,
        "rules": rows.rules(lines, pairs),
        "contradicted": rows.contradicted(pairs),
        "failing": list(audit.failing(seen, rows)),
        "missing": rows.missing(missing, local),
        "skills": sorted(skills, key=lambda skill: (bool(skill["opened"]), -skill["tokens"])),
        "files": sorted(files, key=lambda file: -file["tokens"]),
    }


@dataclass
class _Audit:
    app: App
    lines: list[Written]
    lessons: list[Lesson]
    sessions: dict[str, Session]

    def read(self, model: Model | None) -> tuple[list[Seen], list[Pair], list[Lesson]]:
        """Give each line its hook and breaches, and find the pairs and the missing lessons."""
        shown = [line for line in self.lines if model and model.may_read(line.source)]
        unshown = [line for line in self.lines if not (model and model.may_read(line.source))]
        for line in unshown:
            line.hook = plain_hook(line)
        if model:
            model.write_hooks(shown)
        seen = self._search()
        pairs = list(plain_pairs(unshown, self.lessons))
        pairs += stored_pairs(self.app, unshown, self.lessons)
        if model:
            model.drop_unsound_hooks(shown)
            paired, absent = model.compare(shown, self.lessons)
            pairs += paired
        else:
            absent = {one.id for one in self.lessons if is_surely_missing(one, self.lines)}
        readings = Readings(self.app)
        for line in self.lines:
            if line.hook:
                readings.put(line.hook, line.source.path.resolve(), line.line.text)
        absent -= {pair.lesson.id for pair in pairs}
        return seen, pairs, [lesson for lesson in self.lessons if lesson.id in absent]

    def failing(self, seen: Sequence[Seen], rows: Rows) -> Iterator[Json]:
        run = {command for one in seen for command in one.runs}
        for line in self.lines:
            for command in sorted(run.intersection(prescribed(line.line))):
                later = (one for one in seen if line.was_in(self.sessions[one.session]))
                runs = by_record(call for one in later for call in one.runs.get(command, ()))
                if failures := still_failing(runs, self.sessions):
                    yield rows.failing(line, command, failures)

    def _search(self) -> list[Seen]:
        hooked = [line for line in self.lines if line.hook]
        hooks = [line.hook for line in self.lines if line.hook]
        commands = frozenset(one for line in self.lines for one in prescribed(line.line))
        keys = list(self.sessions)
        batches = [keys[start::_BATCHES] for start in range(min(_BATCHES, len(keys)))]
        size = sum(session.size for session in self.sessions.values())
        seen: list[Seen] = []
        with mapper(len(batches), size) as each, progress_bar("Searching", len(keys)) as advance:
            for batch in each(partial(search, self.app.traces, hooks, commands), batches):
                seen += batch
                advance(len(batch))
        for line in self.lines:
            line.breaches = []
        for number, line in enumerate(hooked):
            later = (one for one in seen if line.was_in(self.sessions[one.session]))
            line.breaches = by_record(c for one in later for c in one.breaches.get(number, ()))
        return seen


def _file(source: Source, sessions: int) -> Json:
    return {
        "path": str(source.path),
        "tokens": tokens(source.text),
        "rules": sum(line.form is Form.PROSE for line in source.lines),
        "only_for": source.scope,
        "sessions": sessions,
    }
