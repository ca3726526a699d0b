"""A host's own command line as a model runner."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from rematch_core.api import (
    OFF_VARIABLE,
    Json,
    ModelCall,
    ModelReply,
    NoAnswer,
    Policy,
    find_program,
    no_answer,
    one_line,
    redact,
    run_bounded,
)


class CommandRunner:
    """Subclasses name the `program` and implement `converse`."""

    program: str

    def __init__(self, policy: Policy) -> None:
        self.policy = policy

    def available(self) -> bool:
        return find_program(self.program) is not None

    def ask(self, call: ModelCall) -> ModelReply:
        # Hosts read instructions from the current folder, and some attach files that the prompt
        # names.
        with tempfile.TemporaryDirectory(prefix="rematch-", ignore_cleanup_errors=True) as scratch:
            return self.converse(call, Path(scratch))

    def converse(self, call: ModelCall, scratch: Path) -> ModelReply:
        """`scratch` is an empty folder that is deleted afterwards."""
        raise NotImplementedError

    def run(
        self,
        arguments: Sequence[str],
        call: ModelCall,
        cwd: Path,
        env: Mapping[str, str] | None = None,
        *,
        inherit: bool = True,
    ) -> subprocess.CompletedProcess[str]:
        """Run the program with the prompt on its standard input, and rematch switched
        off inside it.
        """
        command = [find_program(self.program) or self.program, *arguments]
        inherited = dict(os.environ) if inherit else {}
        variables = {**inherited, **(env or {}), "PWD": str(cwd), OFF_VARIABLE: "1"}
        return run_bounded(command, stdin=call.prompt, cwd=cwd, env=variables, seconds=call.seconds)

    def failure(
        self, detail: object, *, status: int | None = None, tokens: int | None = None
    ) -> NoAnswer:
        """`status` is the provider's HTTP status and `tokens` the call's usage, where
        the host reports them.
        """
        reason = one_line(redact(str(detail)), 300) or "it said nothing"
        return no_answer(f"{self.program} gave no answer: {reason}", status=status, tokens=tokens)


def json_lines(output: str) -> Iterator[Json]:
    """The objects among a program's lines of output."""
    for line in output.split("\n"):
        try:
            value = json.loads(line)
        except ValueError:
            continue
        if isinstance(value, dict):
            yield value
