"""An entry's state, as a pure fold of its journal rows, whichever machines wrote them."""

from collections.abc import Set
from copy import copy
from dataclasses import dataclass, field
from itertools import filterfalse, takewhile
from typing import Literal, NamedTuple, Self

from rematch_core.base.files import Json
from rematch_core.base.pseudonyms import pseudonym
from rematch_core.entries.origin import Origin, Reason, read_cause, read_origin

Actor = Literal["user", "rematch"]
#: `failed` is retirement by the counters. It shows as `retired`, but a replaced vote can reverse
#: it.
Standing = Literal["provisional", "kept", "stale", "disabled", "retired", "failed"]
ACTIVE: frozenset[Standing] = frozenset({"provisional", "kept", "stale"})

#: A change of standing that the gate can be asked for.
Action = Literal["keep", "probation", "drift", "fail", "retire", "disable", "enable", "revive"]

#: For each action: the standings that it starts from, and where it leads. None is the standing held
#: before.
TRANSITIONS: dict[Action, tuple[frozenset[Standing], Standing | None]] = {
    "keep": (frozenset({"provisional", "stale", "failed"}), "kept"),
    "probation": (frozenset({"kept", "failed"}), "provisional"),
    "drift": (frozenset({"kept"}), "stale"),
    "fail": (ACTIVE, "failed"),
    "retire": (ACTIVE | {"disabled", "failed"}, "retired"),
    "disable": (ACTIVE, "disabled"),
    "enable": (frozenset({"disabled"}), None),
    "revive": (frozenset({"disabled", "retired", "failed"}), "provisional"),
}


class Evidence(NamedTuple):
    """A reference to a record in a trace. It holds no text, so that a session can be forgotten."""

    session: str
    record: str
    #: The ids of the call that went wrong and of the one that put it right, where they are known.
    offending: str = ""
    corrected: str = ""
    #: The gate fills these in from the trace.
    thread: str = ""
    at: float = 0.0
    human: bool = False


class Revision(NamedTuple):
    """What the gate found about one content hash."""

    hash: str
    kind: str
    parts: list[str]
    #: The rule id of each finding.
    findings: list[str]
    #: False if a finding cannot be waived or the receipt failed.
    sound: bool
    #: A human's words stand behind the text.
    quoted: bool
    always_on: int


class Live(NamedTuple):
    """The content that sessions get."""

    revision: str
    parts: list[str]


class Row(NamedTuple):
    """A row of the journal."""

    seq: int
    at: float
    entry: str
    event: str
    actor: Actor
    cause: str
    data: Json
    #: Its place in the fold: its time, or just after every row of the entry that its machine had
    #: seen, if later.
    clock: float = 0.0
    id: str = ""
    machine: str = ""

    @property
    def reason(self) -> Reason:
        return read_cause(self.cause).reason

    @property
    def successor(self) -> str:
        """The id of the entry that this row's entry gave way to; empty if there is none."""
        return read_cause(self.cause).entry

    @property
    def public_cause(self) -> str:
        """The cause as it may leave this machine: its reason's fixed phrase, or else
        the name of the event.
        """
        return read_cause(self.cause).phrase or self.event


@dataclass
class EntryState:
    """What the journal's rows make of an entry."""

    id: str
    name: str
    branch: str
    #: As stored, for people. Decisions read `made_by` and `source`.
    origin: str
    created: float
    current: Revision
    evidence: list[Evidence]
    #: The threads that it was born from, which never vote on it.
    born_from: list[str]
    #: Sessions before this time do not vote.
    since: float = 0.0
    standing: Standing = "provisional"
    #: Why it has that standing, for people, and what it had before. Decisions read `reason`.
    cause: str = ""
    earlier: Standing = "provisional"
    approvals: list[str] = field(default_factory=list)
    #: What stays live while an amendment waits.
    fallback: Live | None = None
    pinned: bool = False
    #: While a trial runs, the secret that decides which sessions go without it.
    trial: str = ""
    #: The latest revision that was fit to be live. Sessions are counted by its predicates.
    last_good: str = ""
    #: When its standing or content last changed.
    changed: float = 0.0
    #: Revisions that lost to a change which another machine made without having seen them. They are
    #: still stored.
    overtaken: list[str] = field(default_factory=list)
    #: The records among other machines' evidence that the user did not type, such as failed calls.
    untyped: list[str] = field(default_factory=list)

    def allows(self, action: Action, actor: Actor) -> bool:
        """A pinned entry can still earn `kept`, and only the user brings back what the
        user withdrew.
        """
        brings_back = action in ("enable", "revive") and self.reason is not Reason.TEAM_REMOVED
        permitted = actor == "user" or action == "keep" or not (self.pinned or brings_back)
        return permitted and self.standing in TRANSITIONS[action][0]

    def rests_only_on(self, forgotten: Set[str]) -> bool:
        """Whether all its evidence is from sessions or threads that have these pseudonyms."""
        return bool(self.evidence) and all(
            pseudonym(item.session) in forgotten or pseudonym(item.thread) in forgotten
            for item in self.evidence
        )

    @property
    def users_words(self) -> list[Evidence]:
        """The evidence that the user typed, here or on another of their machines.

        What arrives is under pseudonyms and never marked as typed, so `quoted` speaks for it.
        """
        return [item for item in self.evidence if item.human or self._was_typed_elsewhere(item)]

    def _was_typed_elsewhere(self, item: Evidence) -> bool:
        has_arrived = pseudonym(item.session) == item.session
        return has_arrived and self.current.quoted and item.record not in self.untyped

    @property
    def tellings(self) -> list[Evidence]:
        """The times that the user said it.

        Once a session is among its evidence, what a command is given only rewords it, or asks for
        something about it.
        """
        from rematch_core.traces.files import OWN_HARNESS  # quick commands read no traces

        def is_command(item: Evidence) -> bool:
            return item.session.startswith(f"{OWN_HARNESS}/")

        typed = [item for item in self.evidence if item.human]
        return [*takewhile(is_command, typed), *filterfalse(is_command, typed)]

    @property
    def times_said(self) -> int:
        """In how many sessions the user said it, on any machine.

        A session and its forks count once.
        """
        elsewhere = filter(self._was_typed_elsewhere, self.evidence)
        return len({pseudonym(item.thread) for item in (*self.tellings, *elsewhere)})

    @property
    def made_by(self) -> Origin:
        return read_origin(self.origin)[0]

    @property
    def source(self) -> str:
        """The entry, task or built-in that it was made from; empty if there is none."""
        return read_origin(self.origin)[1]

    def made_from(self, origin: Origin, source: str) -> bool:
        return read_origin(self.origin) == (origin, source)

    @property
    def reason(self) -> Reason:
        return read_cause(self.cause).reason

    @property
    def successor(self) -> str:
        """The id of the entry that it gave way to; empty if there is none."""
        return read_cause(self.cause).entry

    @property
    def kind(self) -> str:
        return self.current.kind

    @property
    def approved(self) -> bool:
        return self.current.sound and self.current.hash in self.approvals

    @property
    def content_live(self) -> Live | None:
        """What would be live if the entry is active."""
        now = self.current
        if self.approved:
            return Live(now.hash, now.parts)
        if self.fallback:
            return self.fallback
        if "text" in now.parts and now.quoted and not now.findings:
            return Live(now.hash, ["text"])
        return None

    @property
    def live(self) -> Live | None:
        return self.content_live if self.standing in ACTIVE else None

    @property
    def pending(self) -> list[str]:
        """The parts that wait for the user."""
        now = self.current
        if self.standing not in ACTIVE or self.approved or not now.sound:
            return []
        return [
            part
            for part in now.parts
            if part != "text" or now.findings or not now.quoted or self.fallback
        ]

    @property
    def status(self) -> str:
        if self.standing not in ACTIVE:
            return "retired" if self.standing == "failed" else self.standing
        if self.live:
            return self.standing
        return "refused" if self.current.findings else "pending"

    @classmethod
    def from_json(cls, data: Json) -> Self:
        state = cls(**data)
        state.current = Revision(*data["current"])
        state.evidence = [Evidence(*item) for item in data["evidence"]]
        state.fallback = data["fallback"] and Live(*data["fallback"])
        return state


def apply_row(state: EntryState | None, row: Row) -> EntryState | None:
    """The state after `row`; `state` is changed in place. None before staging and after erasure."""
    data = row.data
    evidence = [Evidence(**item) for item in data.get("evidence", ())]
    if row.event == "staged":
        born_from = sorted({item.thread for item in evidence})
        revision = Revision(**data["revision"])
        state = EntryState(
            row.entry, data["name"], data["branch"], data["origin"], row.at, revision, [], born_from
        )
    if state is None or row.event == "erased":
        return None
    if evidence:
        known = {pseudonym(item.record) for item in state.evidence}
        state.evidence += [item for item in evidence if pseudonym(item.record) not in known]
        state.untyped += data.get("untyped", ())
    if _overruled(state, row):
        if row.event == "amended":
            _overtake(state, data["revision"]["hash"], data.get("parent"))
        return state
    if "revision" in data:
        _revise(state, row.event, Revision(**data["revision"]), data.get("parent"))
    if row.event == "approved":
        state.approvals.append(data["hash"])
        state.fallback = None
    if "revoked" in data:
        state.approvals = [approved for approved in state.approvals if approved != data["revoked"]]
        state.fallback = None
    if "standing" in data:
        if state.standing != data["standing"]:
            state.earlier = state.standing
        state.standing = data["standing"]
        state.cause = row.cause
        if data["standing"] == "retired" and row.actor == "user":
            state.approvals = []
            state.fallback = None
    if data.get("recount"):
        state.since = max(row.at, row.clock)
    for key in ("name", "branch", "pinned", "approvals", "trial"):
        if key in data:
            setattr(state, key, copy(data[key]))
    if data.get("approvals") == [] or data.get("withdraws"):
        state.fallback = None
    if live := state.content_live:
        state.last_good = live.revision
    if "revision" in data or "standing" in data:
        state.changed = row.at
    return state


def _overruled(state: EntryState, row: Row) -> bool:
    """Whether the gate would have refused `row` had it known of the rows before it, which came from
    other machines.
    """
    if row.event in TRANSITIONS:
        return not state.allows(row.event, row.actor)
    if row.event == "examined":
        return bool(row.data["revision"]["hash"] != state.current.hash)
    return state.pinned and row.actor != "user" and row.event in ("amended", "moved")


def _overtake(state: EntryState, loser: str, continued: str | None) -> None:
    """A revision that another was made from is not lost, and nor is the current one."""
    candidates = dict.fromkeys([*state.overtaken, loser])
    state.overtaken = [
        revision for revision in candidates if revision not in (continued, state.current.hash)
    ]


def _revise(state: EntryState, event: str, revision: Revision, parent: str | None) -> None:
    before = state.content_live
    replaced = state.current.hash
    state.current = revision
    if event == "examined":
        return
    _overtake(state, replaced, parent or replaced)
    state.fallback = None
    # An amendment takes over by itself only if that withdraws nothing that was live.
    if (
        event == "amended"
        and before
        and not state.approved
        and (before.parts != ["text"] or not state.content_live)
    ):
        state.fallback = before
