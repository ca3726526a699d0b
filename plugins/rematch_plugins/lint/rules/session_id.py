"""Rule `session-id`: ids of sessions and of their calls."""

from collections.abc import Iterator

from rematch_core.api import Entry, Finding, LintContext
from rematch_plugins.lint.sources import rule, search

_UUID = r"(?i)(?:^|[^0-9a-f])([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})\b"
_PREFIXED = r"\b(?:ses|sess|session|thread|toolu|call)_[A-Za-z0-9]{16,}\b"
_LABELLED = (
    r"(?i)(?:\b(?:session|conversation|thread)(?:[ _-]?id)?|"
    r"--resume)[ :=#`\"']{1,4}([0-9a-f]{8,})\b"
)


@rule
def check(entry: Entry, _context: LintContext) -> Iterator[Finding]:
    for pattern in (_UUID, _PREFIXED, _LABELLED):
        for hit in search(entry, pattern):
            # An id has digits, unlike a function's name, and many different characters, unlike the
            # nil UUID.
            if any(map(str.isdigit, hit.text)) and len(set(hit.text)) > 4:
                yield hit.finding(
                    "This looks like a session's id. "
                    "Remove it, and state the lesson for any session."
                )
