"""One running session: guard, hooks, redact, append."""

import os
import time
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from rematch_core.base.project import SHARED, find_project, is_excluded, is_inside
from rematch_core.declarations import load_target
from rematch_core.entries.modes import Effect, Event, Request
from rematch_core.session.allowance import Allowance, hooks_named
from rematch_core.session.digest import Digest
from rematch_core.session.guard import Guard
from rematch_core.session.hooks import Hooks
from rematch_core.session.notices import Notices
from rematch_core.session.offer import (
    Selection,
    draw,
    lessons_of,
    offer_text,
    select,
    withdrawal_text,
)
from rematch_core.session.recorder import Recorder
from rematch_core.session.snapshot import Offered, Snapshot
from rematch_core.session.watched import changed_files
from rematch_core.traces.files import session_key
from rematch_core.traces.records import (
    Abort,
    Delivery,
    End,
    Firing,
    Input,
    Record,
    Reply,
    Start,
    ToolCall,
    TurnEnd,
)
from rematch_core.traces.scrub import Scrubber
from rematch_core.traces.typed import unwrap
from rematch_core.traces.unrecorded import Unrecorded

if TYPE_CHECKING:
    from rematch_core.session.views import RuntimeView

#: The capability of a host where added text stays in the conversation.
PERSISTENT_CONTEXT = "persistent-context"
#: The capability of a host that keeps text beside a call. Elsewhere it waits for the next request.
CALL_CONTEXT = "call-context"
FLAG_THRESHOLD = 0.5


@dataclass
class Answer:
    """What the adapter should do about an event. The empty answer means: carry on."""

    #: Deny the call, with this reason.
    deny: str = ""
    #: The call only reads an offered skill, so it needs no permission prompt.
    allow: bool = False
    #: Changes to the offer. A host that rebuilds its prompt for each request uses
    #: `LiveSession.briefing` instead.
    offer: str = ""
    #: Text from hooks for the model. On a call it goes beside that call's result, and at the end of
    #: a turn it makes the turn go on.
    context: list[str] = field(default_factory=list)
    #: New text for the request's outputs, by index.
    rewrites: dict[int, str] = field(default_factory=dict)


class LiveSession:
    """A running session. Give its events to `handle`."""

    def __init__(self, runtime: "RuntimeView", session_id: str, cwd: str, transcript: str) -> None:
        self.key = session_key(runtime.harness, session_id)
        self.cwd = cwd
        self.transcript = transcript
        #: Set it whenever the host names the model: entries can depend on it.
        self.model = ""
        #: Set it if every prompt that no person typed comes with `human=False`. Otherwise an
        #: `allow:` counts only once the transcript shows it as typed.
        self.marks_untyped = False
        self._opened_in = cwd
        self._unrecorded = Unrecorded(runtime.root, self.key)
        self._on_disk = find_project(cwd)
        self.project = runtime.snapshot.names.resolve(self._on_disk)
        self._runtime = runtime
        self._root = runtime.root
        self._recorder = Recorder(runtime.root, self.key, Scrubber(self.project))
        self._hooks = Hooks(
            runtime.root, self._recorder.delivered, self._relative, strict=runtime.strict
        )
        #: For each agent, text that waits for its next request.
        self._held: dict[str, list[str]] = {}
        self._guard = Guard(runtime.root)
        self.digest = Digest(runtime, self)
        self.notices = Notices(runtime, self)
        self._allowance = Allowance(runtime, self, self.notices.tell)
        self._hidden: dict[str, str] | None = None
        self._loaded_for: tuple[Snapshot | None, str] = (None, "")
        self._loaded_off = runtime.switched_off
        self._changed_files: dict[str, str] = {}
        self._entries: list[Offered] = []
        self._active = False
        self._trials: dict[str, bool] = {}
        self._names: dict[str, str] = {}
        self._prev = ""
        self._interrupted = False
        self._flagged = False

    @property
    def active(self) -> bool:
        """False when rematch is off, or the folder is excluded. Only the guard runs then."""
        self._load()
        return self._active

    @property
    def entries(self) -> list[Offered]:
        self._load()
        return self._entries

    def briefing(self, *, main: bool = True, listed: list[str] | None = None) -> str:
        """The whole offer.

        Fragments are for the main agent only. Give `listed` if the host shows what it lists.
        """
        return offer_text(
            self._root,
            self.entries,
            self._runtime.listed if listed is None else listed,
            fragments=main,
        )

    def handle(self, *events: Event) -> Answer:
        """Never raises. A denial stands even if the event cannot be recorded."""
        answer = Answer()
        for event in events:
            try:
                self._handle(event, answer)
            except Exception as error:
                self._root.log_crash(f"{self._runtime.harness} {event.kind}", error)
                if self._runtime.strict:
                    raise
        return answer

    def _handle(self, event: Event, answer: Answer) -> None:
        if isinstance(event, ToolCall) and not self._runtime.switched_off:
            answer.deny = self._guard.objection(event, self.cwd, self._runtime.snapshot.user_only)
        if isinstance(event, End):
            self._hidden = self._hidden or {}  # an ending session has no time to look for edits
        elif isinstance(event, Start):
            self._hidden = None
        missed = self._recorder.catch_up()
        self._hooks.recall(missed)
        self._allowance.follow(missed)
        if self._runtime.switched_off and isinstance(event, Start | Input | TurnEnd | Abort | End):
            self._unrecorded.note_off(self.transcript)
        if not self.active:
            if isinstance(event, Input) and (event.rule or event.forgets):
                self.notices.tell("not done, because rematch is off here.")
            return
        if isinstance(event, Start | Input):
            self._unrecorded.note_on()
        self._recorder.scrubber.exclusion.cwd = self.cwd
        if isinstance(event, Input):
            unwrap(event)
            if self._runtime.nested:
                event.human = False
        self._allowance.follow([event])
        now = time.time()
        records: list[Record] = []
        if not self._recorder.started and not isinstance(event, Start | End):
            records.append(self._start(Start(source="resume"), answer))
        elif isinstance(event, Input | Request) and not event.agent:
            records += self._update_offer(answer)
        if isinstance(event, Start):
            self._start(event, answer)
        if isinstance(event, Record):
            records.append(event)
        records += self._run_hooks(event, answer)
        for record in records:
            record.at = record.at or now
        if records:
            self._recorder.write(records)
        if not event.agent:
            self._consider_reflecting(event)

    def _load(self) -> None:
        if self._hidden is None or self._loaded_off != self._runtime.switched_off:
            self._loaded_off = self._runtime.switched_off
            self._hidden = {} if self._loaded_off else self._take_in_edits()
            self._loaded_for = (None, "")
        snapshot = self._runtime.snapshot
        model = self.model or self._recorder.model
        if self._loaded_for[0] is snapshot and self._loaded_for[1] == model:
            return
        self._loaded_for = (snapshot, model)
        excluded = is_excluded(self._opened_in, snapshot.excluded)
        self.project = snapshot.names.resolve(self._on_disk)
        refused = excluded or self._runtime.switched_off or self.key in snapshot.forgotten
        self._active = snapshot.enabled and not refused
        self._recorder.scrubber.exclusion.folders = tuple(snapshot.excluded)
        arguments = (self._root, snapshot, self.project, self._runtime.harness, model, self._hidden)
        selection = select(*arguments) if self._active else Selection([], [])
        self._trials = draw(selection.offered, self.key)
        selection = Selection(*(self._not_withheld(entries) for entries in selection))
        self._entries = selection.offered
        self._names |= {entry.id: entry.name for entry in self._entries if not entry.hook}
        self._hooks.load(snapshot, self._entries, lessons_of(self._root, selection))

    def _take_in_edits(self) -> dict[str, str]:
        """Returns the entries to hide, as `Runtime.edited` does."""
        snapshot = self._runtime.snapshot
        is_followed = snapshot.enabled and not is_excluded(self._opened_in, snapshot.excluded)
        if is_followed and self._has_new_files():
            self._runtime.set_up_in(self.project.top)
        return self._runtime.edited([*self.project.branches, SHARED])

    def _has_new_files(self) -> bool:
        """Once for each change, since another checkout of the project may differ for good."""
        before = self._changed_files
        self._changed_files = changed_files(self._root, self.project)
        return bool(self._changed_files) and self._changed_files != before

    def _not_withheld(self, entries: list[Offered]) -> list[Offered]:
        given = draw(entries, self.key)
        return [entry for entry in entries if given.get(entry.trial, True)]

    def _relative(self, path: str) -> str:
        return self.project.relative(path, self.cwd)

    def _start(self, start: Start, answer: Answer) -> Start:
        if start.source != "resume":
            self._recorder.forget_context()
        self._update_offer(answer)
        start.cwd = self.cwd
        start.branch = self.project.branch
        start.commit = self.project.commit()
        start.transcript = self.transcript
        start.model = start.model or self.model
        start.offered = {entry.id: entry.revision for entry in self._entries}
        start.trials = self._trials
        return start

    def _update_offer(self, answer: Answer) -> list[Record]:
        told = self._recorder.told
        now = {entry.id: entry.revision for entry in self._entries}
        if told == now:
            return []
        new = [entry for entry in self._entries if told.get(entry.id) != entry.revision]
        gone = [entry_id for entry_id in told if entry_id not in now]
        names = dict(self._names)
        for folders in self._runtime.snapshot.folders.values():
            names |= {entry_id: name for name, (entry_id, _) in folders.items()}
        texts = [
            offer_text(self._root, new, self._runtime.listed),
            withdrawal_text(names[entry_id] for entry_id in gone if entry_id in names),
        ]
        answer.offer = "\n\n".join(filter(None, texts))
        return [Delivery(offered={entry.id: entry.revision for entry in new}, withdrawn=gone)]

    def _run_hooks(self, event: Event, answer: Answer) -> list[Record]:
        if isinstance(event, ToolCall):
            return self._run_on_call(event, answer)
        if isinstance(event, Request):
            answer.context += self._held.pop(event.agent, ())
        records: list[Record] = []
        for entry, effect in self._effects(event):
            records += self._record_effect(entry, effect, event)
            if effect.tell:
                answer.context.append(effect.tell)
            answer.rewrites |= effect.rewrites
        return records

    def _effects(self, event: Event) -> list[tuple[Offered, Effect]]:
        return [
            (hook, effect)
            for hook, effect in list(self._hooks.run(event))
            if not self._allowance.lifts(hook, effect)
        ]

    def _run_on_call(self, call: ToolCall, answer: Answer) -> list[Record]:
        seen = replace(call, paths=list(map(self._relative, call.paths)))
        effects = self._effects(seen)
        denials = [(entry, effect) for entry, effect in effects if effect.deny]
        if denials and not answer.deny:
            entry, effect = denials[0]
            answer.deny = f"{effect.deny} (rematch: {entry.name})"
            self._allowance.point_out(entry)
        if answer.deny:
            # The call does not happen, so hooks take it back, and what they would add can wait.
            list(self._hooks.run(Firing(entry="", agent=call.agent, denied=call.id, act="deny")))
            effects = denials
        else:
            answer.allow = self._reads_offered_skill(call)
        texts = [effect.tell for _, effect in effects if effect.tell]
        if CALL_CONTEXT in self._runtime.capabilities:
            answer.context += texts
        elif texts:
            self._held.setdefault(call.agent, []).extend(texts)
        return [record for pair in effects for record in self._record_effect(*pair, call)]

    def _record_effect(self, hook: Offered, effect: Effect, event: Event) -> list[Record]:
        firing = Firing(entry=hook.id, agent=event.agent, mode=hook.hook["mode"], act="rewrite")
        firing.size = len(f"{effect.deny}{effect.tell}".encode(errors="replace"))
        firing.lessons = tuple(effect.lessons)
        if effect.deny and isinstance(event, ToolCall):
            firing.act = "deny"
            firing.denied = event.id
        elif effect.tell:
            firing.act = "continue" if isinstance(event, TurnEnd) else "tell"
        if effect.keys and PERSISTENT_CONTEXT in self._runtime.capabilities:
            return [firing, Delivery(keys=list(effect.keys))]
        if isinstance(event, ToolCall):
            # Such a host's adapter keeps the text beside the call for as long as its process lives.
            self._recorder.delivered.update(effect.keys)
        return [firing]

    def _reads_offered_skill(self, call: ToolCall) -> bool:
        if (
            call.tool != "read"
            or len(call.paths) != 1
            or not call.paths[0].startswith(str(self._root.offered))
        ):
            return False
        path = os.path.realpath(call.paths[0])
        return any(
            entry.folder and is_inside(path, str(entry.skill_folder(self._root)))
            for entry in self._entries
        )

    def _consider_reflecting(self, event: Event) -> None:
        """Wake the worker after a flagged turn, when the session ends and, for
        leftovers, when one starts.
        """
        if isinstance(event, Reply):
            self._prev = event.text
        elif isinstance(event, Input) and event.human is not False:
            before = {"interrupted": self._interrupted, "rejected": event.how == "rejection"}
            self._interrupted = False
            flagger = self._runtime.snapshot.flagger
            try:
                score = load_target(flagger)(event.text, self._prev, **before) if flagger else 0
            except ModuleNotFoundError:
                # An upgrade moved it, or it was removed. The worker will write a new snapshot.
                score = FLAG_THRESHOLD
            self._flagged = self._flagged or score >= FLAG_THRESHOLD
            self._take_request(event)
            if self._has_new_files():
                self._wake()
        elif isinstance(event, Start | End) or (
            self._flagged and isinstance(event, TurnEnd | Abort)
        ):
            if self._flagged:
                self.notices.expect()
            self._flagged = False
            self._wake()
        self._interrupted = self._interrupted or isinstance(event, Abort)

    def _take_request(self, typed: Input) -> None:
        """`remember:`, `forget:` and `allow:`. All but lifting a hook is the worker's to do."""
        if typed.starts_turn and typed.counted:
            self.notices.settle()
        hooks = hooks_named(typed.allowed, self._entries) if typed.allowed else []
        if hooks:
            names = ", ".join(hook.name for hook in hooks)
            self.notices.tell(f"lifted {names} until your next prompt.")
            self._allowance.confirm()
        elif typed.rule:
            # The calls of its turn can show what a rule is about, so it is stored after them.
            self._flagged = True
            self.notices.owe_answer(typed.text)
        elif typed.forgets or typed.allowed:
            self._flagged = True
            self.notices.owe_answer(typed.text)
            self._wake()

    def _wake(self) -> None:
        from rematch_core.session.wake import wake

        # In omp 19.9.4, a worker that a nested session starts dies as the hosts exit, and its
        # request holds off the next one. The outer session asks for a pass when it ends.
        if not self._runtime.nested:
            wake(self._root)
