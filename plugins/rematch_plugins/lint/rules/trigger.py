"""Rule `trigger`: an entry that could never be offered, found or counted."""

from collections.abc import Iterator

from rematch_core.api import (
    AGENT,
    SKILL,
    SPEC,
    BadPattern,
    Entry,
    Finding,
    LintContext,
    compile_pattern,
    plain,
)
from rematch_plugins.lint.sources import rule
from rematch_plugins.lint.spec_strings import key_line, spec_strings

_OFFER_KEYS = ("always", "repo_has", "harness", "model", "os")


@rule
def check(entry: Entry, _context: LintContext) -> Iterator[Finding]:
    # First, so that the limit on findings cannot leave only those that can be waived.
    for string in spec_strings(entry):
        try:
            if string.is_pattern:
                compile_pattern(string.value)
        except BadPattern as error:
            yield Finding(f"Fix `{string.name}`: {error}.", SPEC, string.line, waivable=False)
    yield from _predicate(entry)
    yield from _trigger_lines(entry)


def _predicate(entry: Entry) -> Iterator[Finding]:
    when, mistake = (
        {key: value for key, value in plain(part).items() if value}
        for part in (entry.spec.when, entry.spec.mistake)
    )
    line = key_line(entry.text(SPEC), "when")
    if not when:
        example = '{"command": "^npm "}, {"repo_has": ["pnpm-lock.yaml"]} or {"always": true}'
        yield Finding(
            f"There is no predicate. Set `when` to the situation, such as {example}.", SPEC, line
        )
    elif (
        entry.spec.kind == "skill"
        and mistake
        and mistake == {k: v for k, v in when.items() if k not in _OFFER_KEYS}
    ):
        message = (
            "`when` matches the same calls as `mistake`, so no session could count as clean. "
            "Widen `when` to cover the right way too."
        )
        yield Finding(message, SPEC, line)


def _trigger_lines(entry: Entry) -> Iterator[Finding]:
    for path in (SKILL, AGENT):
        needed = path in entry.files and (path == AGENT or entry.spec.kind == "skill")
        if needed and not entry.document(path).text_field("description"):
            message = (
                "There is no trigger line. "
                "Add a `description` to the frontmatter that says when and what."
            )
            yield Finding(message, path, key_line(entry.text(path), "description"))
