"""Line-by-line search of an entry's files."""

import re
from collections.abc import Iterator

from rematch_core.api import SPEC, Entry, Finding


def search(entry: Entry, pattern: str, message: str, *, unless: str = "") -> Iterator[Finding]:
    for path in entry.files:
        for number, line in enumerate(entry.text(path).split("\n") if path != SPEC else (), 1):
            if re.search(pattern, line) and not (unless and re.search(unless, line)):
                yield Finding(message, path, number)


NEGATED = r"(?i)\b(never|not|don't|avoid|no)\b"
