"""Rule `secret`: credentials."""

from collections.abc import Iterator

from rematch_core.api import SPEC, Entry, Finding, LintContext, find_secrets
from rematch_plugins.kit.imported import secrets_in
from rematch_plugins.lint.sources import rule, sources


@rule
def check(entry: Entry, _context: LintContext) -> Iterator[Finding]:
    patterns = {source.first_line for source in sources(entry) if source.kind == "pattern"}
    for source in sources(entry):
        for kind, line in secrets_in(entry, source.text):
            # A hook that keeps passwords out of files has a pattern such as `password=\S+`.
            if not (
                source.kind == "pattern"
                and _is_named_value(kind)
                and set(source.text) & set("\\[*+")
            ):
                yield Finding(
                    _message(kind),
                    source.file,
                    source.first_line + (0 if source.decoded else line - 1),
                )
    # Only the file as a whole shows a value together with the key that makes it a secret.
    for kind, line in find_secrets(entry.text(SPEC)):
        if line not in patterns:
            yield Finding(_message(kind), SPEC, line)


def _is_named_value(kind: str) -> bool:
    return kind in ("password", "secret", "token", "key", "password in a URL")


def _message(kind: str) -> str:
    return (
        f"This looks like a credential ({kind}). "
        "Remove it, and name the environment variable that holds it."
    )
