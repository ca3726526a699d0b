"""Naming a finding by its place in the source, which is where the user would fix it."""

import re
from dataclasses import replace

from rematch_core.api import SKILL, Entry, Finding

#: What importing adds to a line's links.
_ADDED = re.compile(r"\.\.?/|units/|\d+-[\w-]+\.md(?=#)")


def in_source(finding: Finding, entry: Entry, source: Entry) -> Finding:
    """A finding on a line that importing wrote keeps its place in the entry."""
    if finding.file != SKILL:
        # Other files keep their lines, and at most move into units/.
        for path in {finding.file, finding.file.removeprefix("units/")} & source.files.keys():
            return replace(finding, file=path)
    line = "".join(_lines(entry, finding.file)[finding.line - 1 : finding.line])
    original = _lines(source, SKILL)
    return replace(finding, file=SKILL, line=original.index(line) + 1) if line and line in original else finding


def _lines(entry: Entry, path: str) -> list[str]:
    return _ADDED.sub("", entry.text(path)).split("\n")
