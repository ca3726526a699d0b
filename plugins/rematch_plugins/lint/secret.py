from collections.abc import Iterator

from rematch_core.api import Entry, Finding, LintContext, find_secrets


def check(entry: Entry, _context: LintContext) -> Iterator[Finding]:
    for path in entry.files:
        for kind, line in find_secrets(entry.text(path)):
            yield Finding(f"This looks like a credential ({kind}). Remove it.", path, line)
