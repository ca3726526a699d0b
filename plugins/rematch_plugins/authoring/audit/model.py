"""Asking a model for a line's hook, and how lessons stand to lines. Dates and counts are ours."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Literal, TypeVar

from rematch_core.api import (
    App,
    Asker,
    BadPattern,
    Json,
    Matcher,
    Prompt,
    RematchError,
    Strict,
    estimate_tokens,
    one_line,
    plain,
)
from rematch_plugins.authoring.audit.lines import Form
from rematch_plugins.authoring.audit.readings import Readings
from rematch_plugins.authoring.audit.sources import Source
from rematch_plugins.authoring.audit.written import Pair, Written
from rematch_plugins.kit.excerpts import without_empty
from rematch_plugins.kit.prompts import read_prompt
from rematch_plugins.modes.enforcement import hook_against, predicates_for
from rematch_plugins.reflection.drafts import Omission, Pattern, Predicates
from rematch_plugins.reflection.lessons.records import Lesson
from rematch_plugins.reflection.reflect.readers import Readers

T = TypeVar("T")
R = TypeVar("R", bound=Strict)

_LINE_LENGTH = 700
_QUOTES = 6
_QUOTE_LENGTH = 200
_CALLS = 4
_LESSONS_A_CALL = 100


class _Hook(Strict):
    line: int
    mistake: Pattern | None = None
    unless: Pattern | None = None
    omission: Omission | None = None


class _Hooks(Strict):
    hooks: list[_Hook]


class _Standing(Strict):
    id: int
    verdict: Literal["stated", "contradicted", "missing", "other"]
    line: int | None = None
    quotes: list[int] = []


class _Standings(Strict):
    lessons: list[_Standing]


class _Soundness(Strict):
    id: int
    sound: bool


class _Checks(Strict):
    rules: list[_Soundness]


HOOKS = read_prompt(__package__, "hooks-1", _Hooks)
COMPARE = read_prompt(__package__, "compare-1", _Standings)
BREACHES = read_prompt(__package__, "breaches-1", _Checks)


class Model:
    def __init__(self, app: App, asker: Asker, before_first_call: Callable[[], None]) -> None:
        self._asker = asker
        self._readers = Readers(app)
        self._readings = Readings(app)
        self._is_named = bool(app.policy.model.runner)
        self._announce: Callable[[], None] | None = before_first_call
        #: What a call has room for, beside its instructions.
        self._room = asker.limits.input_tokens - asker.input_tokens(HOOKS, {})

    def may_read(self, source: Source) -> bool:
        """One host's own files and memories have not been seen by another's provider."""
        return self._is_named or source.host in ("", self._asker.route.runner)

    def write_hooks(self, lines: Sequence[Written]) -> None:
        for part in _parts(lines, _line_data, self._room):
            reply = self._ask(HOOKS, {"files": _files(part)})
            drafted = {answer.line: _hook(answer) for answer in reply.hooks}
            for key, written in enumerate(part):
                written.hook = drafted.get(key) if written.line.form is not Form.CODE else None

    def drop_unsound_hooks(self, lines: Sequence[Written]) -> None:
        """A hook that would have stopped a right call is not suggested, and its count is void."""
        fired = [written for written in lines if self._sample(written)]
        for part in _parts(fired, self._breach_data, self._room):
            rules = [{"id": key, **self._breach_data(one)} for key, one in enumerate(part)]
            sound = {one.id for one in self._ask(BREACHES, {"rules": rules}).rules if one.sound}
            for key, written in enumerate(part):
                if key not in sound:
                    written.hook = None
                    written.breaches = []

    def compare(
        self, lines: Sequence[Written], lessons: Sequence[Lesson]
    ) -> tuple[list[Pair], set[str]]:
        """The pairs, and the ids of the lessons that every part of the files lacks."""
        route = self._asker.route
        shown = [Lesson(one.id, self._readers.sendable(one, route)) for one in lessons]
        shown = [lesson for lesson in shown if lesson.tellings]
        whole = {lesson.id: lesson for lesson in lessons}
        pairs = []
        missing = {lesson.id for lesson in shown}
        for part in list(_parts(lines, _line_data, 2 * self._room // 3)) or [[]]:
            data = {"files": _files(part)}
            room = self._asker.limits.input_tokens - self._asker.input_tokens(COMPARE, data)
            for batch in _parts(shown, _lesson_data, room, _LESSONS_A_CALL):
                asked = [{"id": key, **_lesson_data(one)} for key, one in enumerate(batch)]
                reply = self._ask(COMPARE, data | {"lessons": asked})
                answers = {answer.id: answer for answer in reply.lessons}
                for key, lesson in enumerate(batch):
                    answer = answers.get(key, _Standing(id=key, verdict="other"))
                    if answer.verdict != "missing":
                        missing.discard(lesson.id)
                    is_paired = answer.verdict in ("stated", "contradicted")
                    if is_paired and answer.line is not None and 0 <= answer.line < len(part):
                        quoted = enumerate(lesson.tellings[-_QUOTES:])
                        tellings = [told for at, told in quoted if at in answer.quotes]
                        agrees = answer.verdict == "stated"
                        pairs.append(Pair(part[answer.line], whole[lesson.id], tellings, agrees))
        return pairs, missing

    def _ask(self, prompt: Prompt[R], data: Json) -> R:
        question = (prompt.name, str(self._asker.route), data)
        if (known := self._readings.get(*question)) is not None:
            return prompt.reply.model_validate(known)
        if self._announce:
            self._announce()
            self._announce = None
        reply = self._asker.ask(prompt, data, lambda reply: reply)
        self._readings.put(reply.model_dump(), *question)
        return reply

    def _sample(self, written: Written) -> list[Json]:
        route = self._asker.route
        calls = [call for call in written.breaches if self._readers.may_send(call.session, route)]
        spread = calls[:: max(len(calls) // _CALLS, 1)][:_CALLS]
        return [without_empty({"call": call.what, "earlier": call.earlier}) for call in spread]

    def _breach_data(self, written: Written) -> Json:
        line = written.line
        return {
            "under": f"{line.heading} {line.lead}".strip(),
            "line": one_line(line.text, _LINE_LENGTH),
            "hook": written.hook,
            "calls": self._sample(written),
        }


def _parts(
    items: Sequence[T], data: Callable[[T], object], room: int, most: int | None = None
) -> Iterator[list[T]]:
    """In order, as many at a time as fit in `room` tokens."""
    part: list[T] = []
    used = 0
    for item in items:
        size = estimate_tokens(str(data(item))) + 4
        if part and (used + size > room or len(part) == most):
            yield part
            part = []
            used = 0
        part.append(item)
        used += size
    if part:
        yield part


def _line_data(written: Written) -> str:
    marks = {Form.HEADING: "# ", Form.CODE: "    "}
    return marks.get(written.line.form, "") + one_line(written.line.text, _LINE_LENGTH)


def _files(lines: Sequence[Written]) -> list[Json]:
    by_source: dict[Source, Json] = defaultdict(dict)
    for key, written in enumerate(lines):
        by_source[written.source][str(key)] = _line_data(written)
    return [
        without_empty({"name": one.name or one.path.name, "only_for": one.scope, "lines": keyed})
        for one, keyed in by_source.items()
    ]


def _lesson_data(lesson: Lesson) -> Json:
    quotes = (one_line(told.quote, _QUOTE_LENGTH) for told in lesson.tellings[-_QUOTES:])
    return {"gist": lesson.gist, "quotes": {str(key): quote for key, quote in enumerate(quotes)}}


def _hook(answer: _Hook) -> Json | None:
    """None if a pattern cannot be used, or would stop every call of a tool."""
    predicates = Predicates(mistake=answer.mistake, unless=answer.unless, omission=answer.omission)
    with suppress(BadPattern, RematchError):
        proposal = predicates.proposal("rule", {"description": "A written rule."})
        hook = hook_against({}, plain(proposal.mistake), plain(proposal.omission))
        if hook is None or ("match" in hook and hook["match"].keys() <= {"tool", "unless"}):
            return None
        specs = predicates_for(hook)
        for spec in (specs.get("mistake", {}), *specs.get("omission", {}).values()):
            Matcher(spec)
        return hook
    return None
