"""A repository's instruction files, and the lines in them that bear on a lesson."""

import math
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from rematch_core.api import redact
from rematch_plugins.kit.stems import stems

NAMES = ("AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md")
_GLOBS = (
    ".claude/CLAUDE.md",
    ".claude/rules/**/*.md",
    ".github/copilot-instructions.md",
    ".github/instructions/**/*.md",
)
_IMPORT = re.compile(r"(?<!\S)@(\S+\.md)\b")
_NOT_SOURCE = frozenset({"node_modules", "vendor", "venv", "target", "dist", "build"})
_DEPTH = 3
_MOST_FOLDERS = 2000
_FILE_BYTES = 200_000
_LINE_LENGTH = 220
_LINES = 3
#: The share of a gist's weight that a line must have.
_BEARING = 0.3


def instruction_files(top: Path) -> dict[str, str]:
    """The text of each, by its path from `top`: those of nested folders and those that
    they import too.
    """
    top = top.resolve()
    found: dict[Path, str] = {}
    waiting = [*_nested(top), *(path for glob in _GLOBS for path in sorted(top.glob(glob)))]
    for path in waiting:
        real = Path(os.path.realpath(path))
        # The repository may be a stranger's, and its link may lead to any file of the user's.
        if real in found or not real.is_relative_to(top) or real.suffix != ".md":
            continue
        with suppress(OSError):
            if real.is_file():
                with real.open(encoding="utf-8-sig", errors="replace") as file:
                    found[real] = "".join(file.readlines(_FILE_BYTES))
                waiting += [real.parent / name for name in _IMPORT.findall(found[real])]
    return {path.relative_to(top).as_posix(): text for path, text in found.items()}


def _nested(top: Path) -> Iterator[Path]:
    for count, (folder, below, files) in enumerate(os.walk(top)):
        yield from (Path(folder, name) for name in NAMES if name in files)
        if len(Path(folder).relative_to(top).parts) >= _DEPTH or count > _MOST_FOLDERS:
            below.clear()
        below[:] = sorted(name for name in below if name[0] != "." and name not in _NOT_SOURCE)


class Lines:
    """Shared words only find candidates. An editor decides whether a line states the lesson."""

    def __init__(self, files: dict[str, str]) -> None:
        self._lines = [
            (name, line.strip()[:_LINE_LENGTH])
            for name, text in files.items()
            for line in redact(text).splitlines()
            if len(line.split()) > 2 or not line.isascii()
        ]
        self._holding = defaultdict(list)
        for position, (_, line) in enumerate(self._lines):
            for stem in set(stems(line)):
                self._holding[stem].append(position)

    def bearing_on(self, gist: str) -> list[tuple[str, str]]:
        """Each with its file, the closest first."""
        scores: Counter[int] = Counter()
        whole = 0
        for stem in set(stems(gist)):
            holding = self._holding.get(stem, [])
            weight = round(100 * math.log(1 + len(self._lines) / max(len(holding), 2)))
            whole += weight
            scores.update(dict.fromkeys(holding, weight))
        closest = sorted(scores, key=lambda position: (-scores[position], position))[:_LINES]
        return [self._lines[at] for at in closest if scores[at] >= _BEARING * whole]
