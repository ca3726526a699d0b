"""Mode `review`: a second look at a turn's changes, with the lessons that were hard to teach."""

from collections.abc import Sequence
from pathlib import PureWindowsPath

from rematch_core.api import (
    Abort,
    Effect,
    Event,
    Firing,
    HookContext,
    Json,
    Matcher,
    MatcherIndex,
    OfferedLesson,
    ToolCall,
    TurnEnd,
    begins_turn,
    file_calls,
    one_line,
)

_HEADING = (
    "rematch: the user has had to repeat these rules. Check your changes against them once, "
    "and fix what breaks one. If nothing does, say so in a few words."
)
#: A review costs the user a wait. They start with this many in hand, and earn one back in every
#: `_TURNS_A_REVIEW` turns. All sessions share them, or each short one would be reviewed.
_REVIEWS_IN_HAND = 3
_TURNS_A_REVIEW = 6
#: The number of turns that it takes to earn back the reviews that were made.
_DEBT = "debt"
_FILES_SHOWN = 5
_PATH_LENGTH = 150


class Review:
    def __init__(self, settings: Json, context: HookContext) -> None:
        self._most = settings["lessons"]
        self._said = settings["said"]
        self._context = context
        self._offered: Sequence[OfferedLesson] | None = None
        self._repeated: list[tuple[OfferedLesson, Matcher]] = []
        self._index = MatcherIndex(())
        #: For each lesson's id, the files of this turn that it concerns. Subagents' count too.
        self._files: dict[str, dict[str, None]] = {}
        #: The latest call's id and what it added to `_files`, in case it is denied.
        self._latest: tuple[str, list[tuple[str, str]]] = ("", [])
        self._is_over = False
        self._has_ended = False

    def __call__(self, event: Event) -> Effect | None:
        if isinstance(event, ToolCall):
            self._note_writes(event)
        elif isinstance(event, Firing):
            if event.is_denial and event.denied == self._latest[0]:
                for lesson_id, path in self._latest[1]:
                    self._files.get(lesson_id, {}).pop(path, None)
        elif begins_turn(event):
            self._files = {}
            self._is_over = False
            self._has_ended = False
        elif isinstance(event, Abort):
            self._is_over = True
        elif isinstance(event, TurnEnd) and not (event.agent or self._is_over):
            if not self._has_ended:
                self._has_ended = True
                self._is_over = not self._earn()
            return None if self._is_over else self._review()
        return None

    def _earn(self) -> bool:
        """Counts a turn. Returns whether a review is in hand."""
        debt = self._context.numbers.get(_DEBT, 0)
        if debt:
            debt -= 1
            self._context.numbers[_DEBT] = debt
        return debt <= (_REVIEWS_IN_HAND - 1) * _TURNS_A_REVIEW

    def _note_writes(self, call: ToolCall) -> None:
        self._follow_offer()
        self._latest = (call.id, [])
        if self._is_over or not self._repeated:
            return
        for write in _writes([call, *file_calls(call, self._context.relative)]):
            for number in self._index.candidates(write):
                lesson, when = self._repeated[number]
                files = self._files.setdefault(lesson.id, {})
                if write.paths[0] not in files and when.matches(write):
                    files[write.paths[0]] = None
                    self._latest[1].append((lesson.id, write.paths[0]))

    def _review(self) -> Effect | None:
        self._follow_offer()
        lessons = [lesson for lesson, _ in self._repeated if self._files.get(lesson.id)]
        del lessons[self._most :]
        if not lessons:
            return None
        self._is_over = True
        self._context.numbers[_DEBT] = self._context.numbers.get(_DEBT, 0) + _TURNS_A_REVIEW
        lines_by_files: dict[str, list[str]] = {}
        for lesson in lessons:
            files = _listed(list(self._files[lesson.id]))
            lines_by_files.setdefault(files, []).append(lesson.line)
        lines = [_HEADING]
        for files, rules in lines_by_files.items():
            lines += [f"For {files}:", *rules]
        return Effect(tell="\n".join(lines), lessons=[lesson.id for lesson in lessons])

    def _follow_offer(self) -> None:
        offered = self._context.lessons()
        if offered is self._offered:
            return
        self._offered = offered
        repeated = [lesson for lesson in offered if lesson.said >= self._said]
        self._repeated = [(lesson, Matcher(lesson.when)) for lesson in repeated]
        self._index = MatcherIndex(enumerate(lesson.when for lesson in repeated))


def _writes(calls: list[ToolCall]) -> list[ToolCall]:
    """One call for each file. Scratch files outside the project are no part of a change."""
    return [
        ToolCall(tool=call.tool, paths=[path], content=text, input=call.input)
        for call in calls
        if call.tool in ("edit", "write")
        for path, text in call.files()
        if not (PureWindowsPath(path).anchor or path.startswith("~") or "://" in path)
    ]


def _listed(files: list[str]) -> str:
    shown = ", ".join(one_line(path, _PATH_LENGTH) for path in files[:_FILES_SHOWN])
    if len(files) > _FILES_SHOWN:
        return f"{shown} and {len(files) - _FILES_SHOWN} more"
    return shown
