"""The contract between a session and the hook modes."""

from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Any, ClassVar

from rematch_core.traces.records import Record


@dataclass(frozen=True)
class Output:
    """A tool output in an outgoing request."""

    text: str
    #: How many user turns had begun when it was produced.
    turn: int


@dataclass(frozen=True)
class Request:
    """The host is about to call the model. Not recorded."""

    kind: ClassVar[str] = "request"
    agent: str = ""
    #: Only on hosts that let a request be rewritten.
    outputs: Sequence[Output] = ()
    turn: int = 0


@dataclass(frozen=True)
class Effect:
    #: On a call: deny it, with this reason.
    deny: str = ""
    #: On a request, or at the end of a turn (which then goes on): text for the model.
    tell: str = ""
    #: Names for what `tell` holds. They join `HookContext.delivered` while the text stays in the
    #: conversation.
    keys: Sequence[str] = ()
    #: On a request: new text for outputs, by their index.
    rewrites: Mapping[int, str] = field(default_factory=dict)


@dataclass(frozen=True)
class HookContext:
    delivered: Set[str] = frozenset()
    #: The mode's `prepare` result for each entry on offer. The same list is returned until the
    #: offer changes.
    prepared: Callable[[], Sequence[Any]] = tuple


Event = Record | Request
#: Calls arrive unredacted in a session and as stored in a replay; paths are relative in both.
Handler = Callable[[Event], Effect | None]
