"""When a rule was written. People often add one because they had to say it, and that is no repeat."""

import re
from pathlib import Path

from rematch_plugins.kit.git import Git


def last_changed(path: Path, line: int) -> float | None:
    """When the line was committed. None if git does not know, as for a line that is not committed yet."""
    real = path.resolve()
    blame = Git(real.parent).maybe("blame", "--porcelain", "--no-textconv", "-w", f"-L{line},{line}", "--", real.name)
    found = re.match(r"(?!0{40})(?s:.*?)^author-time (\d+)$", blame or "", re.MULTILINE)
    return float(found[1]) if found else None
