"""Words by which a written rule holds only in some cases. A hook cannot tell those cases."""

import re

from rematch_plugins.reflection.embedded.statements import QUALIFIER

_CONDITION = re.compile(
    r"\b(?:unless|except|excluding|apart from|other than|besides|without|if|when|once|until|while"
    r"|outside|during|only|optional(?:ly)?|fine|ok|okay|allowed)\b|^(?:in|for) ",
    re.I,
)
#: The words of titles that say what rules are about, and not where or whether they hold.
_NEUTRAL = frozenset(
    """agent agents ai always and assistant best build claude code coding commands common
    conventions core critical dependencies dependency dev development environment essential general
    generated files git golden guardrails guide guidelines hard here important instructions key
    management manager mandatory must note notes package practices preferences principles project
    reminder repo repository required rule rules safety setup stack standards style team tech the
    this tooling tools workflow workflows working""".split()  # noqa: SIM905
)
#: How a sentence opens that makes an exception to the one before it.
EXCEPTION = r"(?:except\w*|unless|but|however|apart from|excluding|other than)\b"
_REASON = re.compile(
    r"(?:,? because|, since|, as) (?:(?!\. | but | though | - )[^,;(—–])*", re.IGNORECASE
)
_NEGATION = re.compile(r"n['’]ts?\b|\b(?:not|never|avoid|stop|donts?)\b", re.I)
_PERMISSION = re.compile(
    r"\b(?:may|you can|can (?:be|call|do|edit|run|use)|free|yours|exempt|permitted|acceptable)\b",
    re.I,
)
_THIS_PROJECT = re.compile(r"\b(?:in|for) (?:this|our|the) (?:repo\w*|project|codebase)\b", re.I)
#: "To rebuild it" says why, and "with the edit tool" how. Neither says where.
_PURPOSE = re.compile(r"\b(?:to|with)\b", re.I)


def has_condition(rule: str) -> bool:
    return bool(_CONDITION.search(_outside_backticks(rule)))


def turns_or_limits(lead: str) -> bool:
    """Whether what follows surely means something else without these words."""
    return bool(_NEGATION.search(lead)) or has_condition(lead)


def confines(title: str) -> bool:
    """Whether a heading or a label may limit what follows, as "Backend" does, or turn it round."""
    words = re.findall(r"[^\W\d_]+/?", _THIS_PROJECT.sub("", title).casefold())
    return not _NEUTRAL.issuperset(words)


def may_narrow(remark: str) -> bool:
    """Whether words beside a rule could be an exception to it, or say where it holds."""
    words = _PURPOSE.sub(" ", _THIS_PROJECT.sub(" ", _outside_backticks(remark)))
    return bool(QUALIFIER.search(words) or _PERMISSION.search(words))


def without_reason(rule: str) -> str:
    return _REASON.sub(lambda reason: reason[0] if has_condition(reason[0]) else "", rule)


def _outside_backticks(text: str) -> str:
    return re.sub(r"`[^`]*`", "", text)
