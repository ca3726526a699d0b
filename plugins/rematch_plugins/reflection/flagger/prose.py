"""Takes the part of a prompt that is searched for cues, and splits it into tokens."""

import re
import unicodedata

# characters examined at each end of a prompt; people write before or after a paste
from rematch_core.api import own_words

# characters examined at each end of a prompt; people write before or after a paste
HEAD = 2000
TAIL = 600
PROSE_HEAD = 500
PROSE_TAIL = 200
FENCE = "```"
# stands for a name or a quotation, so that the words around it keep their places
PLACEHOLDER = " 0 "

_NAME = re.compile(r"`[^`\n]*`|\"[^\"\n]*\"|“[^”\n]*”|«[^»\n]*»|「[^」\n]*」|https?://\S+|\u2026")
_ERROR_REPORT = re.compile(r"(?:Error|Exception|error|fatal): .*")
_ACCENT = re.compile("[\u0300-\u036f'\u2019]")
_ENGLISH_NOT = re.compile(r"\b(do|does|did|is|are|was|were|should|would|could|have|has|must) not\b")
# Paths and dotted names are one token. Scripts that are written without spaces, or with suffixes,
# go by character.
_TOKEN = re.compile(
    r"[a-z0-9_\u0430-\u044f]+(?:[-./][a-z0-9_]+)*|\w|[.,;:!?\n\u3001\u3002\u2013\u2014]| - "
)
_PUNCTUATION = {
    **dict.fromkeys(".!\n\u3002", "."),
    **dict.fromkeys([*",;:\u3001\u2013\u2014", " - "], ","),
}


def prose_of(text: str) -> str:
    """Return a bounded part of the user's own words, without the names in them."""
    if len(text) <= HEAD + TAIL:
        words = own_words(text)
    else:
        # The tail may begin inside a fence.
        tail = text[-TAIL:].partition("\n")[2]
        outside = tail.partition(FENCE)[2] if tail.count(FENCE) % 2 else tail
        words = f"{own_words(text[:HEAD])}\n{own_words(outside)}"
    prose = _ERROR_REPORT.sub(" error ", _NAME.sub(PLACEHOLDER, words)).strip()
    if len(prose) > PROSE_HEAD + PROSE_TAIL:
        return f"{prose[:PROSE_HEAD]} {PLACEHOLDER} {prose[-PROSE_TAIL:]}"
    return prose


def fold(text: str) -> str:
    """Drop case, accents and apostrophes, which people type inconsistently."""
    bare = _ACCENT.sub("", unicodedata.normalize("NFKD", text.casefold()))
    return _ENGLISH_NOT.sub(r"\1nt", unicodedata.normalize("NFC", bare))


def split(folded: str) -> list[str]:
    """Return words and punctuation, the latter reduced to comma, full stop and question mark."""
    return [_PUNCTUATION.get(token, token) for token in _TOKEN.findall(folded)]
