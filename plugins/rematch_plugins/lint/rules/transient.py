"""Rule `transient`: a passing fault stated as lasting."""

import re
from collections.abc import Iterator

from rematch_core.api import Entry, Finding, LintContext
from rematch_plugins.lint.prohibition import is_conditional, sentence_around
from rematch_plugins.lint.sources import Hit, rule, search

_NOW = r"(?:currently|temporarily|still|now|always|completely|just)"
_FAULT = (
    rf"(?i)\b(?:is|are|seems?|it's|has\sbeen)\s(?:{_NOW}\s)?"
    r"(?:broken|down|offline|unreachable|unavailable|not\s(?:working|responding)|failing|"
    r"timing\sout|out\sof\sservice)\b"
    r"|\b(?:(?:does|do)(?:\snot|n(?:'|’)t)\swork|(?:is|are)n(?:'|’)t\sworking|never\sworks|"
    r"no\slonger\sworks)\b"
    r"|\b(?:currently|temporarily)\s(?:fails|crashes|hangs|returns\s5\d\d|rate.limited)\b"
    r"|\bkeeps\s(?:failing|crashing|timing\sout)\b|\bis\shaving\s(?:an\soutage|issues|problems)\b"
    r"|\b(?:fails|crashes|hangs|times\sout)\s(?:today|right\snow|at\sthe\smoment|for\snow)\b"
    r"|\bist\s(?:\w+\s)?kaputt|\best\s(?:cassé|en\spanne)|\bestá\s(?:roto|caído|quebrado)|сломан|"
    r"坏了|挂了|壊れてい[るま]"
)
#: "Broken into steps" is no fault, and "does not work with Python 2" is a lasting limit.
_LASTING = re.compile(
    r" (?:into|up|down|out|across|by design|to|with|without|on|in|inside|under|for (?!now)|when|if|"
    r"unless|because"
    r"|as|from|around|like|that way|offline|directly)\b|-|場合|とき|时"
)
_NOT_A_CLAIM = re.compile(
    r"\b(?:assum\w+|say|claim|conclude|report|think|means?|check|sure|what|why|which|that|"
    r"where)\b[^,]*$"
    r"|\b(?:something|whatever|approach|fix) $"
)


@rule
def check(entry: Entry, _context: LintContext) -> Iterator[Finding]:
    for hit in search(entry, _FAULT, ["prose"]):
        if _is_stated(hit):
            yield hit.finding(
                "This states a passing fault as if it would last. "
                "Remove it, or say what to do when it happens: "
                '"If X fails with Y, do Z."'
            )


def _is_stated(hit: Hit) -> bool:
    if hit.in_code_block or hit.span or is_conditional(hit):
        return False
    before, after = sentence_around(hit)
    clause = re.split(r"[.!?;:] ", before)[-1]
    is_quoted = hit.before.removeprefix('description: "').count('"') % 2 == 1
    is_command = not clause.strip() and hit.text.lower().startswith("do")
    still_broken = hit.text.endswith("broken") and re.match(r" (?:on|in|because|with)\b", after)
    is_limit = _LASTING.match(after) and not still_broken
    return not (is_quoted or is_command or is_limit or _NOT_A_CLAIM.search(clause))
