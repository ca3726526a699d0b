"""A repository's instruction files, and the lines in them that bear on a lesson."""

import math
import os
import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from rematch_core.api import RematchError, parse_object, redact
from rematch_plugins.kit.stems import stems
from rematch_plugins.reflection.embedded.conditions import EXCEPTION

NAMES = ("AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md")
_GLOBS = (
    ".agents/AGENTS.md",
    ".agents/rules/**/*.md",
    ".claude/CLAUDE.md",
    ".claude/rules/**/*.md",
    ".cursor/rules/**/*.mdc",
    ".github/copilot-instructions.md",
    ".github/instructions/**/*.md",
    ".omp/AGENTS.md",
    ".omp/RULES.md",
    ".omp/APPEND_SYSTEM.md",
    ".omp/rules/**/*.md",
    ".pi/APPEND_SYSTEM.md",
)
_IMPORT = re.compile(r"(?<!\S)@(\S+\.md)\b")
_CODE = re.compile(r"^ *```.*?^ *```|`[^`\n]+`", re.MULTILINE | re.DOTALL)
#: A row, and the start of a deeper one that makes an exception to it.
_EXCEPTION_BELOW = re.compile(
    r"^(?P<row>(?P<indent>[ \t]*)\S[^\r\n]*)\r?\n(?P=indent)[ \t]+(?:[-*+] +)?"
    rf"(?=[(*_]*{EXCEPTION})",
    re.MULTILINE | re.IGNORECASE,
)
_NOT_SOURCE = frozenset({"node_modules", "vendor", "venv", "target", "dist", "build"})
_MOST_FOLDERS = 2000
_FILE_BYTES = 200_000
LINE_LENGTH = 220
_LINES = 3
#: The share of a gist's weight that a line must have.
_BEARING = 0.3


def instruction_files(top: Path) -> dict[str, str]:
    """The text of each, by its path from `top`: those of nested folders and those that
    they import too.
    """
    top = top.resolve()
    in_host_folders = (path for glob in _GLOBS for path in sorted(top.glob(glob)))
    # The repository may be a stranger's, and its link may lead to any file of the user's.
    found = with_imports([*_nested(top), *in_host_folders, *_of_opencode(top)], within=top)
    return {path.relative_to(top).as_posix(): text for path, text in found.items()}


def with_imports(paths: Iterable[Path], within: Path | None = None) -> dict[Path, str]:
    """The text of these files and of those that `@docs/rules.md` brings in, by real path."""
    found: dict[Path, str] = {}
    waiting = list(paths)
    for path in waiting:
        real = Path(os.path.realpath(path))
        is_outside = within and not real.is_relative_to(within)
        if real in found or is_outside or real.suffix not in (".md", ".mdc"):
            continue
        with suppress(OSError):
            if real.is_file():
                with real.open(encoding="utf-8-sig", errors="replace") as file:
                    found[real] = "".join(file.readlines(_FILE_BYTES))
                names = _IMPORT.findall(_CODE.sub("", found[real]))
                waiting += [real.parent / os.path.expanduser(name) for name in names]
    return found


def join_exceptions(text: str, joint: str = " ") -> str:
    """An exception on the row below a rule is a part of that rule."""
    return _EXCEPTION_BELOW.sub(lambda found: found["row"] + joint, text)


def _nested(top: Path) -> Iterator[Path]:
    """The shallow ones first, since the search of a huge repository is cut short."""
    waiting = deque([top])
    for _ in range(_MOST_FOLDERS):
        if not waiting:
            return
        folder = waiting.popleft()
        _, below, files = next(os.walk(folder), ("", [], []))
        yield from (folder / name for name in NAMES if name in files)
        sources = (folder / n for n in sorted(below) if n[0] != "." and n not in _NOT_SOURCE)
        waiting += [source for source in sources if not source.is_symlink()]


def _of_opencode(top: Path) -> Iterator[Path]:
    """The files that OpenCode's `instructions` setting names."""
    settings = top / "opencode.json"
    with suppress(OSError, RematchError, ValueError, TypeError, KeyError, NotImplementedError):
        if settings.is_file() and settings.stat().st_size < _FILE_BYTES:
            for glob in parse_object(settings.read_bytes(), settings)["instructions"]:
                yield from sorted(top.glob(glob))


class Lines:
    """Shared words only find candidates. An editor decides whether a line states the lesson."""

    def __init__(self, files: dict[str, str]) -> None:
        self._lines = [
            (name, line.strip()[:LINE_LENGTH])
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
