"""Mode `remind`: a lesson's line beside the call that it concerns."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rematch_core.api import (
    Effect,
    Event,
    Firing,
    HookContext,
    Input,
    Json,
    Matcher,
    MatcherIndex,
    OfferedLesson,
    Predicates,
    Record,
    ToolCall,
    TurnEnd,
    begins_turn,
    file_calls,
)
from rematch_plugins.modes.enforcement import narrowed

_WRONG = "rematch: that call goes against a rule of the user's. Put it right:"
_MISSING = "rematch: the user wants a step before that call, and it was left out:"
_RELEVANT = "rematch: the user's rules for this work:"
_UNFINISHED = "rematch: the user wants this done before you finish. Do it, or say why not:"
#: Bytes beside one call. What does not fit waits for the next call that it concerns.
_ROOM = 4000
#: Bytes of reminders for one agent in one turn. In a real library some twenty lessons concern
#: any edit, and all at once they would only be the offer again. Lessons about a command or about
#: what is written have room of their own, since their moment is rare and comes late in a turn.
_ROOM_FOR_FILES = 200
_ROOM_FOR_MOMENTS = 300
#: How often one agent hears of one lesson's mistake in a turn.
_MISTAKES_A_TURN = 3
#: How many lessons that were left out of the offer, and name no call, one turn brings.
_UNPLACED_A_TURN = 3
_PROMPT_START = 2000


class _Note(NamedTuple):
    heading: str
    lesson: OfferedLesson
    #: The same note is not given again while the agent has it.
    key: str


class _Watch:
    """One lesson, following the session."""

    def __init__(self, lesson: OfferedLesson) -> None:
        self.lesson = lesson
        self.predicates = Predicates(lesson.when, narrowed(lesson.mistake), lesson.omission)
        self.reading = Matcher(_reading(lesson.when))
        self.names_a_moment = any(map(lesson.when.get, ("command", "content", "input")))

    def concerns(self, call: ToolCall) -> bool:
        if self.predicates.comes_up(call):
            return True
        return call.tool == "read" and self.reading.describes_calls and self.reading.matches(call)


def _reading(when: Json) -> Json:
    """Agents read a file before they edit it, which is the time to know the rule."""
    if not when.get("path") or when.get("command"):
        return {}
    unless = when.get("unless") or {}
    if unless.get("path") and not (unless.get("content") or unless.get("input")):
        return {"path": when["path"], "unless": {"path": unless["path"]}}
    return {"path": when["path"]}


class Remind:
    def __init__(self, settings: Json, context: HookContext) -> None:
        self._context = context
        self._lessons: Sequence[OfferedLesson] | None = None
        self._index = MatcherIndex(())
        #: Made when a lesson is first needed, and kept for as long as it is unchanged.
        self._watches: dict[tuple[str, str], _Watch] = {}
        self._with_omission: list[_Watch] = []
        self._unplaced: list[OfferedLesson] = []
        self._prompt = ""
        self._mistakes: dict[tuple[str, str], int] = {}
        #: This turn's bytes, by agent and by whether the lessons name a moment.
        self._spent: Counter[tuple[str, bool]] = Counter()
        #: The latest call's id and what it added to `_spent`, in case it is denied.
        self._latest: tuple[str, Counter[tuple[str, bool]]] = ("", Counter())
        self._has_continued = False
        self._has_called = False

    def __call__(self, event: Event) -> Effect | None:
        if not isinstance(event, Record):
            return None
        if not isinstance(event, Input):  # the first prompt need not wait for the patterns
            self._follow_offer()
        if isinstance(event, ToolCall):
            return self._effect(self._notes(event))
        if isinstance(event, Firing) and event.is_denial and event.denied == self._latest[0]:
            self._spent -= self._latest[1]
            self._latest = ("", Counter())
        if begins_turn(event):
            self._prompt = event.text[:_PROMPT_START] if isinstance(event, Input) else ""
            self._mistakes = {}
            self._spent.clear()
            self._has_continued = False
            self._has_called = False
        due = [watch.lesson for watch in self._with_omission if watch.predicates.falls_due(event)]
        notes = [_Note(_UNFINISHED, lesson, "") for lesson in due if not lesson.enforced]
        if not (isinstance(event, TurnEnd) and notes) or self._has_continued:
            return None
        self._has_continued = True
        return self._effect(notes)

    def _notes(self, call: ToolCall) -> list[_Note]:
        calls = [call, *file_calls(call, self._context.relative)]
        numbers = set().union(*map(self._index.candidates, calls))
        lessons = self._lessons or ()
        urgent: list[_Note] = []
        concerned: list[_Watch] = []
        for watch in (self._watch(lessons[number]) for number in sorted(numbers)):
            lesson = watch.lesson
            key = _key(call.agent, lesson)
            is_due = watch.predicates.falls_due(call)
            if any(map(watch.predicates.is_mistake, calls)) and self._may_object(call, lesson):
                urgent.append(_Note(_WRONG, lesson, key))
            elif is_due:
                urgent.append(_Note(_MISSING, lesson, key))
            elif key not in self._context.delivered and any(map(watch.concerns, calls)):
                concerned.append(watch)
        relevant = self._within_room(call, concerned)
        if not (self._has_called or call.agent):
            self._has_called = True
            relevant += self._from_overflow()
        return urgent + relevant

    def _within_room(self, call: ToolCall, watches: list[_Watch]) -> list[_Note]:
        """A lesson about this very file goes before one about any. The rest wait a turn."""
        notes = []
        added: Counter[tuple[str, bool]] = Counter()
        for watch in sorted(watches, key=lambda watch: "path" not in watch.lesson.when):
            pool = (call.agent, watch.names_a_moment)
            room = _ROOM_FOR_MOMENTS if watch.names_a_moment else _ROOM_FOR_FILES
            if self._spent[pool] + added[pool] < room:
                added[pool] += len(watch.lesson.line.encode())
                notes.append(_Note(_RELEVANT, watch.lesson, _key(call.agent, watch.lesson)))
        self._spent += added
        self._latest = (call.id, added)
        return notes

    def _may_object(self, call: ToolCall, lesson: OfferedLesson) -> bool:
        key = (call.agent, lesson.id)
        self._mistakes[key] = self._mistakes.get(key, 0) + 1
        return self._mistakes[key] <= _MISTAKES_A_TURN

    def _from_overflow(self) -> Iterator[_Note]:
        """No call marks these, so those that share most words with the prompt go first."""
        waiting = [one for one in self._unplaced if _key("", one) not in self._context.delivered]
        if len(waiting) > _UNPLACED_A_TURN:
            from rematch_plugins.kit.stems import stems  # slow to import, and seldom needed

            asked = set(stems(self._prompt))
            waiting.sort(key=lambda lesson: -len(asked.intersection(stems(lesson.line))))
        for lesson in waiting[:_UNPLACED_A_TURN]:
            yield _Note(_RELEVANT, lesson, _key("", lesson))

    def _effect(self, notes: list[_Note]) -> Effect | None:
        lines: list[str] = []
        given: list[_Note] = []
        room = _ROOM
        for note in notes:
            room -= len(note.lesson.line.encode())
            if given and room < 0:
                break
            if note.heading not in lines:
                lines.append(note.heading)
            lines.append(note.lesson.line)
            given.append(note)
        if not given:
            return None
        keys = [note.key for note in given if note.key]
        return Effect(tell="\n".join(lines), keys=keys, lessons=[note.lesson.id for note in given])

    def _watch(self, lesson: OfferedLesson) -> _Watch:
        key = (lesson.id, lesson.revision)
        if key not in self._watches:
            self._watches[key] = _Watch(lesson)
        self._watches[key].lesson = lesson
        return self._watches[key]

    def _follow_offer(self) -> None:
        lessons = self._context.lessons()
        if lessons is self._lessons:
            return
        self._lessons = lessons
        self._index = MatcherIndex(
            (number, spec)
            for number, lesson in enumerate(lessons)
            for spec in (lesson.when, lesson.mistake, *lesson.omission.values())
        )
        self._with_omission = [self._watch(lesson) for lesson in lessons if lesson.omission]
        self._unplaced = [
            lesson
            for lesson in lessons
            if lesson.overflow and not Matcher(lesson.when).describes_calls
        ]


def _key(agent: str, lesson: OfferedLesson) -> str:
    return f"remind/{lesson.id}/{lesson.revision}/{agent}"
