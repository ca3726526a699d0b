"""Words by which a written rule holds only in some cases. A hook cannot tell those cases."""

import re

from rematch_plugins.reflection.embedded.statements import QUALIFIER

_CONDITION = re.compile(
    r"\b(?:unless|except|excluding|apart from|other than|besides|without|if|when|once|until|while"
    r"|outside|during|only|optional(?:ly)?|fine|ok|okay|allowed)\b|^(?:in|for) ",
    re.I,
)
_PART_OF_A_PROJECT = re.compile(
    r"\w/(?:\W|$)|\b(?:(?:apps|packages|services|src)/|(?:front|back)[ -]?end|web|api|server|client"
    r"|mobile|ci|docker\w*|production|staging|legacy|windows|macos|linux)\b",
    re.I,
)
_REASON = re.compile(
    r"(?:,? because|, since|, as) (?:(?!\. | but | though | - )[^,;(—–])*", re.IGNORECASE
)
_OCCASION = re.compile(r"^(?:before|after|on|at|inside|under)\b", re.I)
_PERMISSION = re.compile(
    r"\b(?:may|you can|can (?:be|call|do|edit|run|use)|free|yours|exempt|permitted|acceptable)\b",
    re.I,
)
#: "To rebuild it" and "it leads to" say how or why, and not where.
_NO_LIMIT = re.compile(
    r"\b(?:to|with|(?:in|for) (?:this|our|the) (?:repo\w*|project|codebase))\b", re.I
)


def has_condition(rule: str) -> bool:
    return bool(_CONDITION.search(_outside_backticks(rule)))


def confines(title: str) -> bool:
    """Whether a heading or a label limits the rules under it, as "Backend" does."""
    return any(form.search(title) for form in (_CONDITION, _PART_OF_A_PROJECT, _OCCASION))


def may_narrow(remark: str) -> bool:
    """Whether words beside a rule could be an exception to it, or say where it holds."""
    words = _NO_LIMIT.sub(" ", _outside_backticks(remark))
    return bool(QUALIFIER.search(words) or _PERMISSION.search(words))


def without_reason(rule: str) -> str:
    return _REASON.sub(lambda reason: reason[0] if has_condition(reason[0]) else "", rule)


def _outside_backticks(text: str) -> str:
    return re.sub(r"`[^`]*`", "", text)
