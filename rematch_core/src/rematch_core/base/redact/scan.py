"""Running the rules. One RE2 set says which could match at all, so clean text is read once."""

from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from typing import NamedTuple

import re2

from rematch_core.base.redact import assignments, commands, files, prose, tokens
from rematch_core.base.redact.rule import linear, options

REDACTED = "[REDACTED]"
_MAX_PASSES = 8
_SHORTEST = 6  # Nothing shorter than `.env:x` holds a secret.
#: The names of arguments, paths and stock answers are this short, and recur all through a session.
_RECURRING = 200
#: Where several find one secret, the earliest names its kind.
_RULES = (*tokens.RULES, *assignments.RULES, *commands.RULES, *prose.RULES, *files.RULES)


class _Hit(NamedTuple):
    start: int
    rule: int
    end: int


@cache
def _rules_in() -> Callable[[bytes], list[int] | None]:
    hints = re2.Set.SearchSet(options())
    for rule in _RULES:
        hints.Add((rule.hint or rule.pattern).encode())
    hints.Compile()
    return hints.Match  # type: ignore[no-any-return]


def _hits(data: bytes, index: int) -> Iterator[_Hit]:
    rule = _RULES[index]
    pattern = linear(rule.pattern)
    matches = pattern.finditer(data)
    while match := next(matches, None):
        if span := rule.read(data, *match.span(pattern.groups)):
            yield _Hit(span[0], index, span[1])
            matches = pattern.finditer(data, max(match.end(), span[1]))


def _secrets(data: bytes) -> list[_Hit]:
    """Overlapping hits are joined."""
    hits: list[_Hit] = []
    for index in _rules_in()(data) or ():
        hits += _hits(data, index)
    hits.sort()
    joined: list[_Hit] = []
    for hit in hits:
        if joined and hit.start <= joined[-1].end:
            last = joined.pop()
            joined.append(_Hit(last.start, min(hit.rule, last.rule), max(hit.end, last.end)))
        else:
            joined.append(hit)
    return joined


def redact(text: str) -> str:
    """Replace each secret with "[REDACTED]", and each lone surrogate with U+FFFD."""
    if len(text) <= _RECURRING:
        return _redact_recurring(text)
    return _redact(text)


def _redact(text: str) -> str:
    try:
        data = text.encode()
    except UnicodeEncodeError:
        return redact(text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace"))
    if len(data) < _SHORTEST:
        return text
    # A replacement can give its neighbour the word boundary that it lacked.
    for _ in range(_MAX_PASSES):
        secrets = _secrets(data)
        if not secrets:
            break
        starts = [0, *(secret.end for secret in secrets)]
        ends = [*(secret.start for secret in secrets), len(data)]
        kept = (data[start:end] for start, end in zip(starts, ends, strict=True))
        text = REDACTED.encode().join(kept).decode(errors="replace")
        data = text.encode()
    return text


_redact_recurring = lru_cache(maxsize=256)(_redact)


def find_secrets(text: str) -> list[tuple[str, int]]:
    """Return the kind and the line (from 1) of each secret that `redact` would remove."""
    data = text.encode(errors="replace")
    found = []
    line = 1
    at = 0
    for secret in _secrets(data):
        line += data.count(b"\n", at, secret.start)
        at = secret.start
        found.append((_RULES[secret.rule].kind, line))
    return found
