"""A host's own command line as a solver."""

from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Protocol

from rematch_core.api import (
    Attempt,
    Json,
    Record,
    RematchError,
    Spent,
    TimedOut,
    find_program,
    follow_bounded,
    one_line,
    redact,
)
from rematch_harness_kit.runner import json_lines


class Stream(Protocol):
    """Reads one run's JSON lines."""

    #: Whether the agent ended its turn. A host's exit status does not always say.
    finished: bool
    #: What the host last said was wrong, until the model answers again.
    problem: str

    def feed(self, line: Json) -> Iterable[Record | Spent]: ...


class CommandSolver:
    """Subclasses name the `program`, and implement `solve` by calling `follow`."""

    program: str

    def available(self) -> bool:
        return find_program(self.program) is not None

    def follow(
        self,
        attempt: Attempt,
        arguments: Sequence[str],
        stream: Stream,
        env: Mapping[str, str] | None = None,
    ) -> Generator[Record | Spent, None, None]:
        lines = follow_bounded(
            [find_program(self.program) or self.program, *arguments],
            stdin=attempt.prompt,
            cwd=attempt.worktree,
            env={**attempt.env, **(env or {})},
            seconds=attempt.seconds,
            log=attempt.scratch / "output.jsonl",
        )
        with closing(lines):
            try:
                while True:
                    for line in json_lines(next(lines)):
                        yield from stream.feed(line)
            except StopIteration as end:
                stderr = end.value.stderr
            except TimedOut:
                # A host that spends its time retrying a provider has not failed the task.
                if not stream.problem:
                    raise
                stream.finished = False
                stderr = ""
        if not stream.finished:
            detail = one_line(redact(stream.problem or stderr)[-2000:], 300) or "it said nothing"
            raise RematchError(f"{self.program} did not finish the task: {detail}")


def offer_file(attempt: Attempt) -> Path:
    """Write an attempt's offer to a file, for a host that reads it from one."""
    path = attempt.scratch / "offer.md"
    path.write_text(attempt.offer + "\n", encoding="utf-8", errors="replace")
    return path


def model_option(attempt: Attempt) -> list[str]:
    """For hosts that name a model as `provider/model`."""
    if not attempt.model:
        return []
    return ["--model", "/".join(filter(None, [attempt.provider, attempt.model]))]
