"""What the index knows about one session."""

import time
from dataclasses import dataclass

from rematch_core.traces.files import Traces, session_key
from rematch_core.traces.records import (
    Abort,
    Delivery,
    End,
    Gap,
    Input,
    Record,
    Start,
    ToolCall,
    ToolResult,
    TurnEnd,
    UserCommand,
)

#: A session that never ended is finished after this much silence.
SILENCE_SECONDS = 24 * 3600
COUNTS = ("prompts", "tool_calls", "tool_errors", "aborts")


@dataclass
class Session:
    """A summary of one trace, folded from its records."""

    key: str
    harness: str
    branch: str = ""
    cwd: str = ""
    transcript: str = ""
    #: Shared by a session and its forks.
    thread: str = ""
    provider: str = ""
    model: str = ""
    started: float = 0.0
    last: float = 0.0
    ended: bool = False
    #: Traced as it ran, and not only imported.
    live: bool = False
    offered: bool = False
    gap: bool = False
    prompts: int = 0
    tool_calls: int = 0
    tool_errors: int = 0
    aborts: int = 0
    commands: int = 0
    size: int = 0
    #: As in its last `TurnEnd` that names a provider.
    relayed: bool = False

    @property
    def finished(self) -> bool:
        return self.ended or time.time() - self.last > SILENCE_SECONDS

    def add(self, record: Record) -> None:
        self.started = self.started or record.at
        self.last = max(self.last, record.at)
        if isinstance(record, ToolCall):
            self.tool_calls += 1
        elif isinstance(record, ToolResult):
            self.tool_errors += record.error and not record.unmarked
        elif isinstance(record, Input):
            self.prompts += record.is_prompt and record.human is not False
            # Votes are stored under a thread's name, so the kinds of input that can give it are
            # fixed.
            if record.is_prompt or record.how == "rejection":
                self.thread = self.thread or record.id
            self.ended = False
        elif isinstance(record, TurnEnd):
            if record.provider:
                self.provider = record.provider
                self.relayed = record.relayed
            self.model = record.model or self.model
        elif isinstance(record, Start):
            self._start(record)
        else:
            self.aborts += isinstance(record, Abort)
            self.commands += isinstance(record, UserCommand)
            self.gap = self.gap or isinstance(record, Gap)
            self.offered = self.offered or (isinstance(record, Delivery) and bool(record.offered))
            self.ended = self.ended or isinstance(record, End)

    def _start(self, start: Start) -> None:
        self.cwd = self.cwd or start.cwd
        self.branch = self.branch or start.branch
        self.transcript = start.transcript or self.transcript
        self.model = start.model or self.model
        self.offered = self.offered or bool(start.offered)
        # An imported start has an id, and says nothing about whether the session is running now.
        self.ended = self.ended and bool(start.id)
        if start.parent and not self.thread:
            self.thread = session_key(self.harness, start.parent)


def summarise(traces: Traces, key: str) -> Session:
    """Work out a `Session` from its trace."""
    session = Session(
        key, key.partition("/")[0], size=traces.size(key), live=traces.part(key).exists()
    )
    for record in traces.read(key):
        session.add(record)
    return session
