"""Separates what a person wrote from what they pasted, and splits it into tokens."""

import re
import unicodedata

# characters examined at each end of a prompt; people write before or after a paste
HEAD, TAIL = 2000, 600
PROSE_HEAD = 500
PROSE_TAIL = 200
FENCE = "```"
PLACEHOLDER = " 0 "  # stands for quoted text, so that the words around it keep their places

_QUOTED = re.compile(
    r"`[^`\n]*`|\"[^\"]{0,300}\"|“[^”]{0,300}[”“]|„[^“\n]*“|«[^»\n]*»|「[^」\n]*」|"
    r"(?<!\w)'[^'\n]*'(?![a-z])|https?://\S+"
)
_MACHINE_LINE = re.compile(
    r"\s*(?:[>$#{}|+│├└➜✗⎿]|</?[a-z]|//|/\*|\[[^\]]*\d|\d{4}-\d\d|\d\d:\d\d|at \S+ \(|File \"|"
    r"Traceback"
    r"|npm (?:ERR|WARN)"
    r"|\[?(?:ERROR|WARN|INFO|DEBUG|FAIL)|"
    r"(?:[\w.]*(?:rror|xception|arning)|fatal|hint|panic)(?:\[\w+\])?:|\S+:\d+:)"
    r"|    (?![\s*-]*[*-] )|\t|.*(?:[{}]|\);)\s*$"
)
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


def own_words(text: str) -> str:
    """Return a bounded part of the prompt, without code blocks, log lines and quotations."""
    if len(text) <= HEAD + TAIL:
        blocks = text.strip().split(FENCE)[::2]
    else:
        tail = text[-TAIL:].partition("\n")[2]
        blocks = text[:HEAD].strip().split(FENCE)[::2] + tail.split(FENCE)[::-2][::-1]
    lines = [
        line for block in blocks for line in block.splitlines() if not _MACHINE_LINE.match(line)
    ]
    prose = _ERROR_REPORT.sub(" error ", _QUOTED.sub(PLACEHOLDER, "\n".join(lines))).strip()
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
