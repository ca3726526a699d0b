"""Commands that failed with one error, and that the agent then put right."""

import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from rematch_core.api import Record, ToolCall, ToolResult, one_line, redact_again
from rematch_plugins.reflection.lessons.records import Kind, Source, Telling
from rematch_plugins.reflection.lessons.store import lesson_id

#: A fix comes within this many commands of the failure.
_REACH = 3
#: The share of the shorter command's words that both have.
_ALIKE = 0.6
#: A program that refuses its arguments says so at once. Later lines are the output of a build or a
#: test.
_FIRST_LINES = 4
_EXCERPT = 200
_ERROR = re.compile(
    r"not found|no matches|unknown|unrecogni[sz]ed|unsupported|invalid|illegal|denied|ignored by"
    r"|not (?:recognized|permitted|support|allowed|a valid)|cannot|can't|requires?\b|missing"
    r"|no module named|bad (?:option|substitution|flag)|^usage:|^(?:\S+ )?(?:error|fatal)\b",
    re.IGNORECASE,
)
#: These come of looking around or of a refusal, and teach nothing.
_PASSING = re.compile(r"no such file|did not match any|hook|tool_use_error|permission to use", re.I)
#: What differs from one time to the next: paths, globs, numbers and ids.
_PARTICULAR = re.compile(r"\S*(?:[/\\*\[\]\d]|\w\.\w)\S*")
_WORD = re.compile(r"[^\s'\"\\]+")


class Fix(NamedTuple):
    failed: ToolCall
    output: str
    worked: ToolCall

    def excerpt(self) -> "Fix":
        """Of long commands, the part in which they begin to differ."""
        pairs = enumerate(zip(self.failed.command, self.worked.command, strict=False))
        same = next((at for at, (old, new) in pairs if old != new), len(self.failed.command))
        start = max(same - _EXCERPT // 3, 0) if len(self.failed.command) > _EXCERPT else 0
        failed, worked = (
            replace(call, command=call.command[start : start + _EXCERPT])
            for call in (self.failed, self.worked)
        )
        return Fix(failed, self.output, worked)


class FixFinder:
    """A fix's `output` is the error's line.

    If a file was written in between, that may have been the fix.
    """

    def __init__(self) -> None:
        self.fixes: list[Fix] = []
        self._calls: dict[str, ToolCall] = {}
        #: By agent, its last commands, each with its error if it had one.
        self._latest: dict[str, deque[tuple[ToolCall, str]]] = defaultdict(
            lambda: deque(maxlen=_REACH)
        )

    def watch(self, records: Iterable[Record]) -> Iterator[Record]:
        """Takes the calls' results for itself, and passes on the other records."""
        for record in records:
            if isinstance(record, ToolResult):
                call = self._calls.pop(record.id, None)
                if call and call.command and not call.sealed:
                    self._note(call, record)
                continue
            if isinstance(record, ToolCall):
                self._calls[record.id] = record
                if record.tool in ("edit", "write"):
                    self._latest.clear()
            yield record

    def _note(self, call: ToolCall, result: ToolResult) -> None:
        earlier = self._latest[call.agent]
        if not result.error and (fix := _fix(earlier, call)):
            earlier.clear()
            redact_again([fix.worked])
            self.fixes.append(fix)
        error = _error_line(result.output) if result.error else ""
        if error:
            # The trace may have been stored under fewer rules.
            redact_again([call, result])
            error = _error_line(result.output)
        earlier.append((call, error))


def find_fixes(records: Iterable[Record]) -> list[Fix]:
    finder = FixFinder()
    for _ in finder.watch(records):
        pass
    return finder.fixes


def fix_telling(session: str, fix: Fix) -> Telling:
    """The same error is one lesson, whichever file it was about."""
    general = " ".join(_PARTICULAR.sub("…", fix.output).split())
    general = re.sub(r"(?:… ?)+", "… ", general).strip()
    gist = one_line(f"Avoid the error: {general}", 160)
    quote = one_line(fix.output, 160)
    where = (fix.failed.id, session, fix.failed.at)
    return Telling(lesson_id(general), *where, Kind.FAILURE, Source.ERROR, quote, gist)


def _fix(earlier: deque[tuple[ToolCall, str]], worked: ToolCall) -> Fix | None:
    for failed, error in reversed(earlier):
        if error and _is_a_change(failed.command, worked.command):
            return Fix(failed, error, worked)
    return None


def _error_line(output: str) -> str:
    lines = [line.strip() for line in output[:2000].splitlines() if line.strip()]
    found = next((line for line in lines[:_FIRST_LINES] if _ERROR.search(line)), "")
    return "" if _PASSING.search(found) else found[:300]


def _is_a_change(failed: str, worked: str) -> bool:
    """The same command again shows only that the trouble has passed."""
    before = set(_WORD.findall(failed))
    after = set(_WORD.findall(worked))
    return failed != worked and len(before & after) >= _ALIKE * min(len(before), len(after), 20)
