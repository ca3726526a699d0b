from collections.abc import Iterator

from rematch_core.api import Entry, Finding, LintContext
from rematch_plugins.lint import first


def check(entry: Entry, _context: LintContext) -> Iterator[Finding]:
    return first.search(entry, r"(^|[\s`(])(~/|/(home|Users|tmp|var|root|opt|work)/)", "Use a relative path.")
