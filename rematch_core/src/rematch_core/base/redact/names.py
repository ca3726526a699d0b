"""Names made from words. A name goes into git branches, the profile and the lake."""

from rematch_core.base.redact.prose import PASSWORD, TOKEN
from rematch_core.base.redact.rule import linear, regex
from rematch_core.base.redact.scan import REDACTED, redact
from rematch_core.base.redact.values import is_term, looks_random

_NOUN = (
    rf"({PASSWORD}|(?i:\b(?:credentials?|creds)\b))|({TOKEN}|(?i:\b(?:pass|login)))(?: is\b"
    r"| ?[:=])"
)


def name_from(text: str, most: int = 6) -> str:
    """Return the first words of `text` that are fit for a name, separated by spaces.

    This is stricter than redaction, since a shorter name loses nothing: it ends where a secret
    could follow, and leaves out addresses, long numbers and whatever looks random.
    """
    data = redact(text).partition(REDACTED)[0].encode()
    if noun := linear(_NOUN).search(data):
        data = data[: max(noun.end(1), noun.end(2))]
    words = [
        word for word in data.split() if _is_plain(word.strip(b"\"'`(").rstrip(b"\"'`.,:;!?)"))
    ]
    return b" ".join(words[:most]).decode(errors="ignore")


def _is_plain(word: bytes) -> bool:
    if regex(rb"[@=]|://|\d{4}|^[~/]").search(word):
        return False
    return len(word) < 6 or is_term(word) or not looks_random(word)
