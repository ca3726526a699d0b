"""The harness-neutral records of a trace.

Plain dataclasses, because the session child cannot afford pydantic.
"""

import re
from collections.abc import Sequence
from dataclasses import MISSING, dataclass, field, fields
from itertools import islice
from typing import ClassVar, Literal

from rematch_core.base.files import Json

_REMEMBER = re.compile(r"remember\s*[:\uff1a]\s*", re.IGNORECASE)
_FORGET = re.compile(r"\s*forget\s*[:\uff1a]\s*(\S.{0,300})", re.IGNORECASE)
_ALLOW = re.compile(r"\s*allow\s*[:\uff1a]\s*[`'\"]?(\w(?:[\w-]{0,100}\w)?)", re.IGNORECASE)
#: A blank line, unless the text before it announces more. What follows is usually the task.
_PARAGRAPH_END = re.compile(r"(?<![:\s])[ \t]*\r?\n[ \t]*\r?\n")


@dataclass(kw_only=True)
class Record:
    """One event in a trace."""

    kind: ClassVar[str]
    #: Stable across re-imports and forks, where the host has such an id. A result has its call's
    #: id.
    id: str = ""
    #: Seconds since the epoch.
    at: float = 0.0
    #: The subagent that this happened in; empty for the main agent.
    agent: str = ""


@dataclass(kw_only=True)
class Start(Record):
    """A session starts, resumes or is compacted."""

    kind = "start"
    #: "startup", "resume", or "compact" when the host has dropped its earlier context.
    source: str = "startup"
    version: str = ""
    cwd: str = ""
    #: The remote that the host recorded; it names the branch when the folder is gone.
    remote: str = ""
    branch: str = ""
    commit: str = ""
    transcript: str = ""
    #: The host's id of the session that this one was forked from.
    parent: str = ""
    model: str = ""
    #: Entry id to revision.
    offered: dict[str, str] = field(default_factory=dict)
    #: The entries under trial that applied, by the trial's secret, and whether this session was
    #: given each.
    trials: dict[str, bool] = field(default_factory=dict)


@dataclass(kw_only=True)
class Input(Record):
    """A prompt."""

    kind = "input"
    text: str
    #: As a prompt, as one while the agent worked, as a slash command (the text is
    #: `/name arguments`), or into a dialog: the reason for a rejection, a note with an approval, a
    #: free-text answer to a question.
    how: Literal["typed", "busy", "command", "rejection", "approval", "answer"] = "typed"
    #: Only True is evidence. None when the host does not say (for a live event, its transcript then
    #: decides), or when it takes for a person's what reads as a program's.
    human: bool | None = True
    #: It did not come from the host's own prompt box, but from a script, or from an app that drives
    #: the host.
    piped: bool = False
    #: False where another record stands for the same submission in the totals, such as its
    #: `UserCommand`.
    counted: bool = True

    @property
    def is_prompt(self) -> bool:
        return self.counted and self.how in ("typed", "busy", "command")

    @property
    def starts_turn(self) -> bool:
        return self.how in ("typed", "command")

    @property
    def forgets(self) -> str:
        """The rest of the line after an opening `forget:`; else empty."""
        found = _FORGET.match(self.text)
        return found[1].strip() if found else ""

    @property
    def allowed(self) -> str:
        """The name after an opening `allow:`; else empty."""
        found = _ALLOW.match(self.text)
        return found[1].lower() if found else ""

    @property
    def rule(self) -> str:
        """The paragraph after a `remember:` that opens the user's own words; else empty."""
        if not _REMEMBER.search(self.text):
            return ""
        from rematch_core.traces.pastes import passages, without_command_name

        parts = passages(without_command_name(self.text))
        first = next(
            (n for n, part in enumerate(parts) if not part.pasted and part.text.strip()), None
        )
        found = None if first is None else _REMEMBER.match(parts[first].text.lstrip())
        if first is None or found is None:
            return ""
        rule = parts[first].text.lstrip()[found.end() :]
        for part in parts[first + 1 :]:
            # A paste is part of the rule only where the rule announces it, or goes on in the same
            # line.
            if part.pasted and rule.endswith("\n") and not rule.rstrip().endswith((":", "\uff1a")):
                break
            rule += part.text
        return _PARAGRAPH_END.split(rule, maxsplit=1)[0].strip()


@dataclass(kw_only=True)
class UserCommand(Record):
    """A slash command or shell escape."""

    kind = "command"
    text: str


@dataclass(kw_only=True)
class Reply(Record):
    """What the model said to the user. Only its end is stored."""

    kind = "reply"
    text: str


@dataclass(kw_only=True)
class ToolCall(Record):
    """The agent calls a tool."""

    kind = "call"
    #: `shell`, `read`, `edit`, `write`, `search`, `fetch`, `task`, else the host's own name.
    tool: str
    command: str = ""
    #: Relative to the repository's top folder when inside it.
    paths: Sequence[str] = ()
    #: The text that the call adds.
    content: str = ""
    #: Every other argument, under the host's name for it.
    input: Json = field(default_factory=dict)
    #: The call touches a credential file or an excluded folder, so its content and output are not
    #: stored.
    sealed: bool = False
    #: For a patch of several files: how many lines of `content` go to each of `paths`.
    lines: Sequence[int] = ()

    def files(self) -> list[tuple[str, str]]:
        """Each path with the text that is added to it, or with all of `content` if unknown."""
        rows = self.content.split("\n") if self.lines and self.content else []
        if len(self.lines) != len(self.paths) or sum(self.lines) != len(rows):
            return [(path, self.content) for path in self.paths]
        rest = iter(rows)
        texts = ("\n".join(islice(rest, count)) for count in self.lines)
        return list(zip(self.paths, texts, strict=True))

    def set_files(self, files: Sequence[tuple[str, str]]) -> None:
        """The reverse of `files`."""
        self.paths = [path for path, _ in files]
        self.content = "\n".join(text for _, text in files if text)
        self.lines = ()
        if len(files) > 1 and self.content:
            self.lines = [text.count("\n") + 1 if text else 0 for _, text in files]


@dataclass(kw_only=True)
class ToolResult(Record):
    """The result of the call that has the same id."""

    kind = "result"
    output: str = ""
    #: Failed, other than by the user's abort or rejection.
    error: bool = False
    #: A failure that the host stores as a success, such as a non-zero exit. It is an error, but not
    #: in the totals.
    unmarked: bool = False


@dataclass(kw_only=True)
class TurnEnd(Record):
    """The end of a turn, with the provider and model that answered."""

    kind = "turn_end"
    provider: str = ""
    model: str = ""
    #: The reply lacks the marks of that provider's own server, so a gateway may have given it.
    relayed: bool = False


@dataclass(kw_only=True)
class Abort(Record):
    """The user stopped the agent, by interrupt or by rejecting a call. One stop is one record."""

    kind = "abort"


@dataclass(kw_only=True)
class Delivery(Record):
    """Something that rematch gave a running session."""

    kind = "delivery"
    offered: dict[str, str] = field(default_factory=dict)
    withdrawn: Sequence[str] = ()
    #: Names for pieces of text that are not to be sent twice.
    keys: Sequence[str] = ()


@dataclass(kw_only=True)
class Firing(Record):
    """A hook acted."""

    kind = "firing"
    entry: str
    #: The call that it denied, if it did.
    denied: str = ""
    #: The hook's mode. Format 1 began without this and the fields below it.
    mode: str = ""
    #: `tell` adds text beside a call or to a request; `continue` makes a turn go on.
    act: Literal["", "deny", "tell", "continue", "rewrite"] = ""
    #: The bytes of text that it gave the model.
    size: int = 0
    #: The ids of the lessons that it put before the agent.
    lessons: Sequence[str] = ()

    @property
    def is_denial(self) -> bool:
        """A call may have no id."""
        return self.act == "deny" or bool(self.denied)


@dataclass(kw_only=True)
class Gap(Record):
    """Part of the session is missing here."""

    kind = "gap"


@dataclass(kw_only=True)
class End(Record):
    """The end of a session."""

    kind = "end"


_CLASSES = {cls.kind: cls for cls in Record.__subclasses__()}
_DEFAULTS = {
    kind: {
        f.name: f.default if f.default_factory is MISSING else f.default_factory()
        for f in fields(cls)
    }
    for kind, cls in _CLASSES.items()
}


def to_row(record: Record) -> Json:
    defaults = _DEFAULTS[record.kind]
    row = {name: value for name, value in vars(record).items() if value != defaults[name]}
    row["t"] = record.kind
    return row


def from_row(row: Json) -> Record:
    """Consumes `row`. Raises KeyError or TypeError for one that is not a record."""
    return _CLASSES[row.pop("t")](**row)
