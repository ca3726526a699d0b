"""Commands that a file prescribes, and that keep failing."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile

from rematch_core.api import Session, simple_commands
from rematch_plugins.authoring.audit.lines import Form, Line
from rematch_plugins.authoring.audit.search import Call

_NEGATION = re.compile(r"\b(?:never|not|don't|avoid|instead of|rather than|bad|wrong)\b", re.I)
#: The command itself is at fault. A test that fails is the test doing its job.
_CANNOT_RUN = re.compile(
    r"command.{0,40} not found|: not found|missing script|script not found|no rule to make target"
    r"|no such (?:file|command|option|task)|can't open file|does not contain recipe|no module named"
    r"|(?:unknown|unrecognized|invalid|unexpected) (?:command|option|flag|argument|choice)",
    re.I,
)
_LEAST_SESSIONS = 2


def prescribed(line: Line) -> Iterator[str]:
    """Each span of code that could be a command to run."""
    if _NEGATION.search(f"{line.heading} {line.lead} {line.text}"):
        return
    spans = [line.text] if line.form is Form.CODE else re.findall(r"`([^`]+)`", line.text)
    for code in spans:
        for command in simple_commands(code.removeprefix("$ ")):
            if command.program != "cd" and (len(command.words) > 1 or "/" in command.text):
                yield command.text


def still_failing(runs: Sequence[Call], sessions: Mapping[str, Session]) -> list[Call]:
    """Of a command's runs, latest first, those since it last ran, if they span sessions."""
    failed = list(takewhile(lambda run: _CANNOT_RUN.search(run.error or ""), runs))
    threads = {sessions[run.session].thread for run in failed}
    return failed if len(threads) >= _LEAST_SESSIONS else []
