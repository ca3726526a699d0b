"""A line in its file, since when it has stood there, and what history holds against it."""

import re
from dataclasses import dataclass, field

from rematch_core.api import Json, Session
from rematch_plugins.authoring.audit.lines import Line
from rematch_plugins.authoring.audit.search import Call
from rematch_plugins.authoring.audit.sources import Source
from rematch_plugins.kit.git import Git
from rematch_plugins.reflection.lessons.records import Lesson, Telling

_BLAMED = re.compile(r"^([0-9a-f]{40,64}) \d+ (\d+)(?s:.*?)^committer-time (\d+)$", re.MULTILINE)


@dataclass(eq=False)
class Written:
    source: Source
    line: Line
    #: It has read as it does now since then, at the latest.
    since: float
    hook: Json | None = None
    breaches: list[Call] = field(default_factory=list)

    def was_in(self, session: Session) -> bool:
        """Hosts read the file as a session starts, so one that was under way never saw the line."""
        branches = self.source.branches
        return session.started > self.since and (not branches or session.branch in branches)


@dataclass(frozen=True)
class Pair:
    """A lesson that a line states or contradicts."""

    written: Written
    lesson: Lesson
    #: Those of its tellings that show it.
    tellings: list[Telling]
    agrees: bool


def dated_lines(source: Source) -> list[Written]:
    """By git: when each line reached this branch. Where git does not know, the file's own date."""
    real = source.path.resolve()
    options = ("--line-porcelain", "--first-parent", "--no-textconv", "-w", "-M")
    blame = Git(real.parent).maybe("blame", *options, "--", real.name) or ""
    dates = {int(line): float(at) for commit, line, at in _BLAMED.findall(blame) if int(commit, 16)}
    saved = real.stat().st_mtime
    return [
        Written(source, line, max(dates.get(n, saved) for n in range(line.number, line.last + 1)))
        for line in source.lines
    ]
