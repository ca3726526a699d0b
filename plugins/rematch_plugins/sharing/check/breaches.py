"""Where added lines break a rule. The matcher is the one that hooks use."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from rematch_core.api import Json, Matcher, ToolCall, compile_pattern
from rematch_plugins.sharing.check.changes import Change, Lines
from rematch_plugins.sharing.team.block import is_marked
from rematch_plugins.sharing.team.rules import FOLDER

_WRITING_TOOLS = ("edit", "write")
#: A pattern that spans lines is tried on this many at a time.
_WINDOW = 200


class Breach(NamedTuple):
    file: str
    line: int
    rule: str
    message: str
    #: The offending text; empty if the path is the mistake.
    text: str = ""


def is_about_files(mistake: Json) -> bool:
    if mistake.get("command") or mistake.get("input"):
        return False
    return bool(mistake.get("path") or mistake.get("content"))


class Mistake:
    def __init__(self, rule: str, message: str, spec: Json) -> None:
        self.rule = rule
        self._message = message
        self._matcher = Matcher(spec)
        self._place = Matcher({key: spec.get(key) for key in ("tool", "path")})
        self._content = compile_pattern(f"(?m){spec['content']}") if spec.get("content") else None
        self._has_exception = bool(spec.get("unless"))
        self._allowed = re.compile(rf"rematch: allow {re.escape(rule)}(?![\w-])")

    def in_added(self, change: Change) -> Iterator[Breach]:
        if change.is_deleted or self._is_own_file(change.path):
            return
        if self._content:
            yield from self._in_lines(change.path, change.added)
        elif change.is_new or change.added:
            # "Write no new scripts" and "edit no migration" differ only in their tool.
            tool = "write" if change.is_new else "edit"
            added = "\n".join(lines.text for lines in change.added)
            call = ToolCall(tool=tool, paths=[change.path], content=added)
            if self._matcher.matches(call) and not self._allowed.search(added):
                first = change.added[0].first if change.added else 1
                yield Breach(change.path, first, self.rule, self._message)

    def in_removed(self, change: Change) -> Iterator[Breach]:
        return self._in_lines(change.old_path, change.removed)

    def _is_own_file(self, path: str) -> bool:
        """A rule has to name what it forbids."""
        return path.startswith(f"{FOLDER}/") or f"/skills/{self.rule}/" in path

    def _in_lines(self, path: str, runs: Sequence[Lines]) -> Iterator[Breach]:
        tools = [
            tool
            for tool in _WRITING_TOOLS
            if self._place.matches(ToolCall(tool=tool, paths=[path]))
        ]
        if not (tools and self._content):
            return
        for run in runs:
            if not self._content(run.text.encode(errors="replace")):
                continue
            rows = run.text.split("\n")
            for start, end in self._spans(tools[0], path, rows):
                text = "\n".join(rows[start:end])
                if not (self._allowed.search(text) or is_marked(text) or self._message in text):
                    yield Breach(path, run.first + start, self.rule, self._message, text)

    def _spans(self, tool: str, path: str, rows: list[str]) -> Iterator[tuple[int, int]]:
        """Each line that matches, then the shortest runs of the other lines that do."""

        def matches(start: int, end: int) -> bool:
            text = "\n".join(rows[start:end])
            return self._matcher.matches(ToolCall(tool=tool, paths=[path], content=text))

        assert self._content
        alone = [at for at, row in enumerate(rows) if self._content(row.encode(errors="replace"))]
        yield from ((at, at + 1) for at in alone if not self._has_exception or matches(at, at + 1))
        for before, stop in zip([-1, *alone], [*alone, len(rows)], strict=True):
            start = before + 1
            while stop - start > 1:
                limit = min(stop, start + _WINDOW)
                if not matches(start, limit):
                    start = stop if limit == stop else limit - _WINDOW // 4
                    continue
                ends = range(start + 1, limit + 1)
                end = ends[bisect_left(ends, True, key=lambda end: matches(start, end))]
                start = next(at for at in reversed(range(start, end)) if matches(at, end))
                yield start, end
                start = end


def find_breaches(mistakes: Sequence[Mistake], changes: Iterable[Change]) -> list[Breach]:
    """A line that was only moved or indented anew was there before."""
    found: dict[tuple[str, int, str], Breach] = {}
    removed: dict[tuple[int, int, str], Breach] = {}
    for number, change in enumerate(changes):
        for mistake in mistakes:
            for breach in mistake.in_added(change):
                found.setdefault((breach.file, breach.line, breach.rule), breach)
            for at, breach in enumerate(mistake.in_removed(change)):
                removed[number, at, breach.rule] = breach
    old = Counter(map(_words, removed.values()))
    new = []
    for breach in sorted(found.values()):
        if breach.text and old[_words(breach)]:
            old[_words(breach)] -= 1
        else:
            new.append(breach)
    return new


def _words(breach: Breach) -> tuple[str, str]:
    return breach.rule, "".join(breach.text.split())
