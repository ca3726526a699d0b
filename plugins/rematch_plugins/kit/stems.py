"""Words as comparable stems, in any script."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

import snowballstemmer

_CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_TOKEN = re.compile(rf"([{_CJK}]+)|[^\W_{_CJK}]+")
_PAIR = re.compile(f"[{_CJK}]")
_CAMEL_HUMP = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])")
_HIRAGANA = re.compile("[\u3040-\u309f]+")
_COMMON = frozenset(
    """a about after all also always am an and any are as at be because been before but by can could
    did do does don for from get had has have he her here him his how i if in instead into is it its
    just let ll make me more my need never no not now of on one only or our out please re s she
    should so some t than that the their them then there these they this those to too up us use used
    uses using ve want was we were what when where which who why will with would yes you
    your""".split()  # noqa: SIM905
)
_stem = lru_cache(maxsize=20_000)(snowballstemmer.stemmer("english").stemWord)


def stems(text: str) -> list[str]:
    """English words are stemmed, and common ones dropped.

    Chinese, Japanese and Korean give pairs of characters.
    """
    found: list[str] = []
    for token in _TOKEN.finditer(_CAMEL_HUMP.sub(" ", unicodedata.normalize("NFKC", text))):
        word = token[0].casefold()
        if token[1]:
            pairs = (word[at : at + 2] for at in range(max(1, len(word) - 1)))
            found += [pair for pair in pairs if not _HIRAGANA.fullmatch(pair)]  # those are grammar
        elif len(word) > 1 and word not in _COMMON:
            found.append(_stem(word) if word.isascii() and len(word) < 30 else word)
    return found


def word_count(found: Iterable[str]) -> float:
    """A word of Chinese, Japanese or Korean gives about two pairs of characters."""
    return sum(0.5 if _PAIR.match(stem) else 1 for stem in found)
