from collections.abc import Iterator

from rematch_core.api import SPEC, BadPattern, Entry, Finding, LintContext, compile_pattern, patterns_in, plain


def check(entry: Entry, _context: LintContext) -> Iterator[Finding]:
    when, mistake = plain(entry.spec.when), plain(entry.spec.mistake)
    if not any(when.values()):
        yield Finding("There is no predicate. Add `when`.", SPEC)
    elif when == mistake:
        yield Finding("`when` equals `mistake`. Widen `when`.", SPEC)
    if entry.spec.kind != "hook" and not entry.description:
        yield Finding("There is no trigger line. Add `description`.")
    for _, pattern in (*patterns_in(when), *patterns_in(mistake)):
        try:
            compile_pattern(pattern)
        except BadPattern as error:
            yield Finding(str(error), SPEC, waivable=False)
