"""What an edit adds, and the `*** Begin Patch` format of Codex, omp and OpenCode."""

import re
from collections import Counter

#: At a line's start. With `^` first, `re` would try every position and not look for the stars.
_FILES = re.compile(r"\*\*\* (?<![^\n].{4})((?:Add|Update|Delete|Edit) File|Move to):(.+)")


def patched_files(patch: str) -> list[tuple[str, str]]:
    """Each action, such as "Add File", with its path."""
    return [(action, path.strip()) for action, path in _FILES.findall(patch)]


def added_lines(patch: str) -> list[str]:
    """The lines that a patch adds."""
    return [line[1:] for line in patch.split("\n") if line.startswith("+")]


def added_by_file(patch: str) -> list[tuple[str, str]]:
    """Each path with the text that is added to it. A moved file's text goes to its new path."""
    parts = _FILES.split(patch)
    sections = zip(parts[2::3], parts[3::3], strict=True)
    return [(path.strip(), "\n".join(added_lines(body))) for path, body in sections]


def added_text(old: object, new: object) -> str:
    """The lines of a replacement that were not there before. The rest only show where it goes."""
    if not old:
        return str(new)
    kept = Counter(str(old).split("\n"))
    added = []
    for line in str(new).split("\n"):
        kept[line] -= 1
        if kept[line] < 0:
            added.append(line)
    return "\n".join(added)
