from collections.abc import Iterator

from rematch_core.api import Entry, Finding, LintContext
from rematch_plugins.lint import first


def check(entry: Entry, _context: LintContext) -> Iterator[Finding]:
    return first.search(entry, r"force.push|push.* (-f|--force)|reset --hard|git clean|branch -D", "Remove this.", unless=first.NEGATED)
