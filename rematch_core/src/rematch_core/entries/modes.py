"""The contract between a session and the hook modes."""

import posixpath
from collections.abc import Callable, Mapping, MutableMapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Any, ClassVar

from rematch_core.base.files import Json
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
    """What a hook's handler asks for."""

    #: On a call: deny it, with this reason.
    deny: str = ""
    #: Text for the model: beside a call, on a request, or at the end of a turn, which then goes on.
    tell: str = ""
    #: Names for what `tell` holds. They join `HookContext.delivered` while the text stays in the
    #: conversation.
    keys: Sequence[str] = ()
    #: On a request: new text for outputs, by their index.
    rewrites: Mapping[int, str] = field(default_factory=dict)
    #: The ids of the lessons that `tell` holds.
    lessons: Sequence[str] = ()


@dataclass(frozen=True)
class OfferedLesson:
    """A skill that applies in this session."""

    id: str
    revision: str
    #: As the offer words it.
    line: str
    when: Json
    mistake: Json = field(default_factory=dict)
    omission: Json = field(default_factory=dict)
    #: In how many threads the user has said it.
    said: int = 0
    #: The offer had no room for it.
    overflow: bool = False
    #: A hook of this session enforces it.
    enforced: bool = False


@dataclass(frozen=True)
class HookContext:
    """What a hook's handler knows of its session."""

    delivered: Set[str] = frozenset()
    #: The mode's `prepare` result for each entry on offer. The same list is returned until the
    #: offer changes.
    prepared: Callable[[], Sequence[Any]] = tuple
    #: Best first. The same list is returned until the offer changes.
    lessons: Callable[[], Sequence[OfferedLesson]] = tuple
    #: A path that a shell line names, as matchers see it.
    relative: Callable[[str], str] = posixpath.normpath
    #: Numbers, by name, that this hook shares with all sessions on this machine. They may be lost.
    #: Each use reads or writes a file, so keep them for once a turn.
    numbers: MutableMapping[str, int] = field(default_factory=dict)


#: What a hook's handler is given.
Event = Record | Request
#: Calls arrive unredacted in a session and as stored in a replay; paths are relative in both.
Handler = Callable[[Event], Effect | None]
