"""A skill that the user imported is a manual: it cites documentation and gives examples.

Lint lets it do so. A lesson that a model writes has no need to, and is held to the plain rules.
"""

import re
from collections import Counter

from rematch_core.api import Entry, RematchError, find_secrets, redact

#: The key under `ext` that says what an entry was imported from.
NOTES = "forge"
_STOCK_VALUE = re.compile(
    r"(?i)(?:(?:my|your|example|sample|dummy|fake|test|dev|super|user|owner)[-_]?)*"
    r"(?:pass(?:word)?|secret|token|key|changeme|postgres|mysql|root|admin|test|guest|abc|xyz)"
    r"(?:123)?|(?:[a-z]{2,4}[-_])*x{3,}"
)
_PIECE = re.compile(r"""[^\s=:"'`@/,;()]+""")
#: A word that the text uses this often in the open is its subject, as `temporal` may be.
_COMMON = 3


def is_imported(entry: Entry) -> bool:
    """Whether `import --forge` took it in from a skill that the user already had."""
    try:
        return NOTES in entry.spec.ext
    except RematchError:
        return False


def secrets_in(entry: Entry, text: str) -> list[tuple[str, int]]:
    """The kind and line of each. `POSTGRES_PASSWORD: postgres` in a manual is none."""
    found = list(find_secrets(text))
    if not (found and is_imported(entry)):
        return found
    lines = text.split("\n")
    in_the_open = Counter(re.findall(r"[a-z]+", redact(text).lower()))

    def is_example(line: str) -> bool:
        hidden = Counter(_PIECE.findall(line)) - Counter(_PIECE.findall(redact(line)))
        return bool(hidden) and all(
            _STOCK_VALUE.fullmatch(value) or in_the_open[value.lower()] >= _COMMON
            for value in hidden
        )

    return [(kind, number) for kind, number in found if not is_example(lines[number - 1])]
