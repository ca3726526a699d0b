"""Group: a model joins lessons that were found apart, and names those that contradict
each other.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from rematch_core.api import (
    ACTIVE,
    SHARED,
    App,
    Asker,
    EntryState,
    Origin,
    Route,
    Strict,
    one_line,
)
from rematch_plugins.kit.prompts import read_prompt
from rematch_plugins.kit.related import related
from rematch_plugins.reflection.lessons.records import Lesson
from rematch_plugins.reflection.lessons.store import Lessons
from rematch_plugins.reflection.reflect.calls import Calls, Job
from rematch_plugins.reflection.reflect.rivals import retire_twins

VERSION = "group-1"
_NEW = 250
_LONG_LIST = 60
#: The tokens that one gist takes at most, and that the instructions take.
_GIST_TOKENS = 40
_ROOM = 800
_GIST = 200
#: Entries that are one short rule. An imported skill is not a lesson.
_RULES = (Origin.MODEL, Origin.EMBEDDED, Origin.REVIEW, Origin.CREATE)


class Same(Strict):
    ids: list[int]
    gist: str | None = None


class Reply(Strict):
    same: list[Same]
    opposite: list[list[int]] = []


PROMPT = read_prompt("rematch_plugins.reflection", VERSION, Reply)


@dataclass(frozen=True)
class Item:
    """A lesson, or an entry that nobody has told on this machine."""

    gist: str
    is_new: bool
    #: A session of the route that may see it.
    session: str
    lesson: Lesson | None = None
    entry: str = ""

    @property
    def subject(self) -> str:
        return f"group:{self.lesson.id if self.lesson else self.entry}"


class Grouper:
    def __init__(self, app: App, calls: Calls) -> None:
        self._app = app
        self._calls = calls
        self._readers = calls.readers
        self._lessons = Lessons(app)

    def group(self, *, urgent: bool, patient: bool) -> bool:
        """Returns whether any lesson waited for it.

        With `patient`, a few lessons from live sessions wait longer: their reader saw the
        likeliest matches.
        """
        routes = self._routes(patient=patient)
        for route in routes:
            compared = self._group_all(route, urgent=urgent)
            if len(compared) >= _LONG_LIST:
                self._look_again(route, compared, urgent=urgent)
        return bool(routes)

    def waiting(self) -> Iterator[tuple[Lesson, Route, str]]:
        """The lessons that are yet to be grouped, each with its route and a session there."""
        for lesson in self._lessons.ungrouped():
            # Its latest session may have no model, as in an excluded folder.
            for told in reversed(lesson.tellings):
                route = self._readers.route_of(told.session)
                if route and self._readers.gist(lesson, route):
                    yield lesson, route, told.session
                    break

    def _group_all(self, route: Route, *, urgent: bool) -> set[str]:
        """Returns the ids of the new lessons that were compared."""
        compared: set[str] = set()
        while new := self._group_some(route, urgent=urgent):
            compared.update(item.lesson.id for item in new if item.lesson)
        return compared

    def _look_again(self, route: Route, compared: set[str], *, urgent: bool) -> None:
        """In a long list a model misses some pairs. What is left alone now meets a shorter one."""
        with self._app.store.transaction():
            for lesson in self._lessons.all():
                if lesson.id in compared and lesson.sessions == 1 and not lesson.entries:
                    self._lessons.note(lesson.id, "grouped", False)
        self._group_all(route, urgent=urgent)

    def _routes(self, *, patient: bool) -> list[Route]:
        waiting: dict[Route, list[bool]] = defaultdict(list)
        for _, route, session in self.waiting():
            waiting[route].append(self._readers.is_live(session))
        for state, session in self._untold_entries():
            if self._is_foreign(state) and (theirs := self._readers.route_of(session)):
                waiting[theirs].append(False)
        return [
            route
            for route, live in waiting.items()
            if not (patient and all(live) and len(live) < _NEW // 25)
        ]

    def _group_some(self, route: Route, *, urgent: bool) -> list[Item]:
        """Returns the new items that a model compared. While there are any, there may be more."""
        items = list(self._items(route))
        room = (self._readers.models.limits(route).input_tokens - _ROOM) // _GIST_TOKENS
        new = [item for item in items if item.is_new and self._calls.is_due(item.subject, route)]
        new = new[: max(min(_NEW, room * 2 // 3), 1)]
        if not new:
            return []
        new = self._alike_together(new)
        shown = new + self._closest(
            new, [item for item in items if not item.is_new], room - len(new)
        )
        if len(shown) == 1:
            self._store(route, shown, Reply(same=[]))
            return []
        job = Job(shown, {item.subject: item.session for item in new}, partial(_ask, shown))
        compared = []
        for _, reply in self._calls.make(route, [job], urgent=urgent):
            self._store(route, shown, reply)
            compared = new
        return compared

    def _alike_together(self, items: list[Item]) -> list[Item]:
        """Each is followed by the one most like it that is left. Neighbours are seldom missed."""
        gists = [item.gist for item in items]
        alike = related(self._app, gists, gists)
        order: dict[int, None] = {}
        for start in range(len(items)):
            position: int | None = start
            while position is not None and position not in order:
                order[position] = None
                position = next((at for at in alike[position][:8] if at not in order), None)
        return [items[position] for position in order]

    def _items(self, route: Route) -> Iterator[Item]:
        for lesson in self._lessons.all():
            if gist := self._readers.gist(lesson, route):
                session = self._readers.sendable(lesson, route)[-1].session
                yield Item(gist, not lesson.grouped, session, lesson)
        linked = self._lessons.by_entry()
        routes = self._readers.models.routes
        for state, session in self._untold_entries(with_linked=True):
            if self._readers.may_send(session, route) and routes.may_show(state, route):
                line = self._app.library.report(state, state.last_good).description
                is_new = state.id not in linked and self._is_foreign(state)
                yield Item(line, is_new, session, entry=state.id)

    def _untold_entries(self, *, with_linked: bool = False) -> Iterator[tuple[EntryState, str]]:
        """Each with the latest session of its repository, whose model is the one to ask."""
        skipped = set(self._lessons.by_entry())
        if with_linked:
            told = self._lessons.with_entries()
            skipped = {state.id for lesson in told for state in lesson.entries}
        latest: dict[str, list[str]] = {}
        for state in self._app.library.entries():
            if state.id in skipped or not _is_a_rule(state):
                continue
            if state.branch not in latest:
                branch = None if state.branch == SHARED else state.branch
                latest[state.branch] = [one.key for one in self._app.sessions.recent(branch, 1)]
            for session in latest[state.branch]:
                yield state, session

    def _is_foreign(self, state: EntryState) -> bool:
        """It came from another machine, where nothing could compare it with this one's lessons."""
        return not any(self._app.sessions.get(item.session) for item in state.evidence[:3])

    def _closest(self, new: list[Item], known: list[Item], room: int) -> list[Item]:
        if len(known) <= room:
            return known
        found = related(self._app, [item.gist for item in new], [item.gist for item in known])
        alike = [position for positions in found for position in positions[:3]]
        chosen = dict.fromkeys([*alike, *range(len(known))])
        return [known[position] for position in list(chosen)[: max(room, 0)]]

    def _store(self, route: Route, shown: list[Item], reply: Reply) -> None:
        items = dict(enumerate(shown, 1))
        with self._app.store.transaction():
            for item in shown:
                if item.is_new:
                    self._lessons.note(self._id(item), "grouped", True)
            for pair in reply.opposite:
                if len(pair) == 2 and all(number in items for number in pair):
                    self._lessons.oppose(*(self._id(items[number]) for number in pair))
            opposite = {frozenset(pair) for pair in self._lessons.opposites()}
            for same in reply.same:
                members = [items.pop(number) for number in same.ids if number in items]
                ids = set(map(self._id, members))
                if len(ids) > 1 and not any(pair <= ids for pair in opposite):
                    self._join(route, members, one_line(same.gist or "", _GIST))

    def _join(self, route: Route, members: list[Item], gist: str) -> None:
        first, *others = sorted(members, key=_seniority)
        into = self._id(first)
        for other in others:
            self._lessons.merge(self._id(other), into)
        lesson = self._lessons.get(into)
        if lesson is None:
            return
        self._lessons.reword(self._readers.sendable(lesson, route), gist or first.gist)
        added = [item.lesson for item in others if item.is_new and item.lesson]
        # A set of new lessons always gets a gist, which is no reason to reword the user's own rule.
        is_a_change = gist and gist != first.gist and not (first.is_new and lesson.is_verbatim)
        if is_a_change and lesson.entries and added:
            self._lessons.note(into, "changed", added[0].branches[0])
        retire_twins(self._app, lesson)

    def _id(self, item: Item) -> str:
        return item.lesson.id if item.lesson else self._lessons.of_entry(item.entry)


def _is_a_rule(state: EntryState) -> bool:
    is_live_text = state.kind == "skill" and state.standing in ACTIVE and bool(state.last_good)
    return is_live_text and state.made_by in _RULES


def _seniority(item: Item) -> tuple[bool, bool, int]:
    """The lesson that is kept is the one that the user or an editor has already dealt with."""
    if item.lesson is None:
        return False, item.is_new, 0
    return not item.lesson.entries, item.is_new, -item.lesson.sessions


def _ask(shown: list[Item], asker: Asker) -> Reply:
    data: dict[str, dict[int, str]] = {"known": {}, "new": {}}
    for number, item in enumerate(shown, 1):
        data["new" if item.is_new else "known"][number] = one_line(item.gist, _GIST)
    return asker.ask(PROMPT, data, lambda reply: reply)
