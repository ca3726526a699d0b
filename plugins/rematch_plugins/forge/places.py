"""Naming a finding by its place in the source, which is where the user would fix it."""

import re
from collections.abc import Sequence
from dataclasses import replace

from rematch_core.api import SKILL, Entry, Finding

#: What importing adds to a line's links.
_ADDED = re.compile(r"\.\.?/|units/|\d+-[\w-]+\.md(?=#)")


def in_source(findings: Sequence[Finding], entry: Entry, source: Entry) -> list[Finding]:
    """A finding on a line that importing wrote keeps its place in the entry."""
    places: dict[str, tuple[str, int]] = {}
    for path in (SKILL, *(path for path in source.files if path.endswith(".md"))):
        for number, line in enumerate(source.text(path).split("\n"), 1):
            places.setdefault(_ADDED.sub("", line), (path, number))

    def moved(finding: Finding) -> Finding:
        line = "".join(entry.text(finding.file).split("\n")[finding.line - 1 : finding.line])
        place = places.get(_ADDED.sub("", line)) if finding.file.endswith(".md") and line.strip() else None
        return replace(finding, file=place[0], line=place[1]) if place else finding

    return [moved(finding) for finding in findings]
