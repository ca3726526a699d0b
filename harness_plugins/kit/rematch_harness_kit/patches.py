"""The `*** Begin Patch` format, which models write in Codex, omp and OpenCode."""

import re

_FILES = re.compile(r"^\*\*\* ((?:Add|Update|Delete|Edit) File|Move to):(.+)", re.MULTILINE)


def patched_files(patch: str) -> list[tuple[str, str]]:
    """Each action, such as "Add File", with its path."""
    return [(action, path.strip()) for action, path in _FILES.findall(patch)]


def added_lines(patch: str) -> list[str]:
    return [line[1:] for line in patch.split("\n") if line.startswith("+")]
