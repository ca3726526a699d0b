"""Reading an explicit rule out of a prompt. Anything hedged, passing or asked is no rule."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from rematch_core.api import is_question

#: A longer prompt is a task or a paste, whatever it happens to contain.
LONGEST_PROMPT = 400

_STOP = (
    "not|never|instead|rather|over|here|in|for|on|at|to|from|with|when|because|since|as|and|but|or|"
    "so|please|pls|anymore"
    "|again|ever|always|only|directly|like|if|then|use|is|it|this|that|the|a|an|my|your|our|any|no|"
    "now|yet|going|thanks"
    "|pas|nicht|statt|anstatt|anstelle|hier|en|em|ici|au|plutôt|aquí|aqui|não|ao|y|e|et|und|bitte|"
    "por|siempre|sempre"
)
_WORD = rf"(?!(?:{_STOP})(?!\w|[./-]\w))[a-z0-9_./@:=+-]*[a-z0-9_+/]"
_NAME = rf"""`[^`\n]{{1,80}}`|"[^"\n]{{1,80}}"|'[^'\n]{{1,80}}'|{_WORD}(?: {_WORD}){{0,3}}"""
_GOOD = rf"(?P<good>{_NAME})"
_BAD = rf"(?P<bad>{_NAME})"
_USE = (
    "(?:use|uses|using|run|prefer|switch to|stick (?:to|with)|go with|go "
    "through|call|with|via|should be|it's|is on"
    "|are on|usa|usamos|utiliza|utilise|utilisez|nutze|benutze|verwende|nimm|используй(?:те)?)"
)
_NOT = (
    "(?:(?:and |but )?(?:not|never)(?: use| run| with)?|instead of|rather than|over|in place of"
    "|(?:don't|do not) (?:use|run)|(?:y |e |et |und |а )?(?:no|não|pas|nicht|не)|en "
    "(?:vez|lugar) de|em vez de"
    "|ao invés de|au lieu de|plutôt que|statt|anstatt|anstelle von|вместо)"
)
_AVOID = (
    "(?:(?:don't|dont|do not|never|shouldn't|should not|must not)(?: ever)? (?:use|run|call)"
    "|stop (?:using|running)|avoid(?: using)?)"
)
_SUBJECT = "(?:(?:we|just|always|please|only|you should|this (?:repo|repository|project)) )*"
#: Words that leave a rule as wide as the repository. "In the Dockerfile" or "for this file" would
#: not.
_GENERAL = (
    r"(?: (?:here|instead|please|pls|again|anymore|ever|always|only|directly|everywhere|"
    r"from now on|going forward"
    r"|(?:in|for) (?:this|our|the) (?:repo|repository|project|codebase)"
    r"|(?:for|to)(?: (?!this|that|these|those)\w+){1,3}?"
    r"|thanks|hier|bitte|ici|aquí|aqui|siempre|sempre|por favor))*"
)
_FILLER = rf"{_GENERAL}[\s,.;:!(—–-]+"
_CLAUSE = rf"(?:^|[,.;:!—–-] )(?:(?:no|and|but|so|again|i said|i told you to) )*{_SUBJECT}"
_CLAUSE_END = rf"(?={_GENERAL}(?:$|[,.;:!)]| [—–(-]| (?:because|since|as|and|like)\b))"
#: What may come before a rule in its clause. Anything else makes it someone else's, or part of a
#: task.
_LEAD = (
    r"(?:^|[,.;:!—–-] )(?:(?:no|nope|and|but|so|again|wait|stop|hey|ok|actually|also|remember|i|"
    r"said|told|you|to|we"
    r"|just|always|please|pls|only|should|be|must|need|have|here|in|this|our|the|repo|repository|"
    r"project|codebase"
    r"|team|from|now|on|run|tests|install|packages|dependencies|it|them|build"
    r"|hier|bitte|wir|ici|aquí|aqui|siempre|sempre) )*"
)
_CJK_NAME = r"[a-z][a-z0-9_.-]*(?: [a-z0-9_.-]+){0,2}"
_CJK_GOOD = rf" ?`?(?P<good>{_CJK_NAME})`? ?"
_CJK_BAD = rf" ?`?(?P<bad>{_CJK_NAME})`? ?"

_FORMS = [
    re.compile(form, re.IGNORECASE)
    for form in (
        rf"{_LEAD}(?:{_AVOID}|no|not|instead of|rather than) {_BAD}{_FILLER}{_SUBJECT}{_USE} "
        rf"{_GOOD}{_CLAUSE_END}",
        rf"{_LEAD}{_USE} {_GOOD}{_FILLER}(?:we )?{_NOT} {_BAD}{_CLAUSE_END}",
        rf"(?:^|[,.!] ){_GOOD}(?: here| please)?,? (?:not|instead of) {_BAD}{_CLAUSE_END}",
        rf"{_LEAD}(?:switch from|replace) {_BAD} (?:to|with) {_GOOD}{_CLAUSE_END}",
        rf"{_CJK_BAD}(?:ではなく|じゃなく|の代わりに|は使わず|を使わず|말고|대신)[^a-z]{{0,"
        rf"4}}{_CJK_GOOD}",
        rf"(?:不要|别|不)(?:使)?用{_CJK_BAD}[^a-z]{{0,5}}用{_CJK_GOOD}",
        rf"用{_CJK_GOOD}[^a-z]{{0,3}}(?:不要|别|而不是|不是|代替)(?:使)?用?{_CJK_BAD}",
        # With only one side named, the rule must be the whole clause.
        rf"{_CLAUSE}(?:{_AVOID}|never) {_BAD}{_CLAUSE_END}",
        rf"{_CLAUSE}(?:use|uses|prefer|switch to|stick (?:to|with)) {_GOOD}{_CLAUSE_END}",
    )
]
_PASSING = re.compile(
    r"\b(?:for now|this time|this once|just once|right now|yet|until|today|temporar\w+|one-off"
    r"|for this (?:one|task|run|test|step)|maybe|perhaps|might|could|try|not sure|i think|i wonder"
    r"|if|unless|used to|either)\b|[?？]|今回|とりあえず|这次|暂时|이번",
    re.IGNORECASE,
)
_LASTING = re.compile(
    r"\b(?:always|never|ever|from now on|in (?:the )?future|we (?:don't |do not |only )?use|"
    r"stop using"
    r"|(?:this|our|the) (?:repo|repository|project|codebase))\b",
    re.IGNORECASE,
)
#: What comes just before a rule that is being denied, reported or described instead of given.
_NOT_GIVEN = re.compile(
    r"(?:n't|dont|\b(?:not|never|avoid|no need to|without|says?|how to|whether|why|"
    r"mentions?))(?: \w+)? ?$"
    r"|\b(?:other|another|their|upstream|readme|docs)\b[^.!]*$",
    re.IGNORECASE,
)
#: Words that limit a rule, or make an exception to it.
QUALIFIER = re.compile(
    r"\b(?:except\w*|unless|but|however|though|although|only|if|when\w*|while|where\w*|until|"
    r"before|after|during"
    r"|for|in|on|at|to|with|without|inside|outside|under|apart|aside|besides|other\w*|else\w*|"
    r"still|different"
    r"|fine|ok|okay|allowed|some\w*|most\w*|usually)\b",
    re.IGNORECASE,
)
#: Words that change nothing about what a rule asks, or where.
_HARMLESS = (
    r"(?:in |for )?(?:this|our|the) (?:repo|repository|project|codebase)|from now on|going forward|"
    r"i told you(?: to)?"
    r"|i said|thank you|por favor|no|nope|and|but|so|again|wait|stop|hey|ok|actually|also|remember|"
    r"we|you|should|be"
    r"|must|just|always|only|please|pls|thanks|here|instead|anymore|ever|directly|everywhere"
    r"|hier|bitte|wir|ici|aquí|aqui|siempre|sempre"
)
_CJK_HARMLESS = "を使(?:って|う|用して)(?:ください)?|请|[을를]? ?(?:써|사용해)(?:줘|요| ?주세요)?"
_CJK_GRAMMAR = (
    "ではなくて?|じゃなくて?|の代わりに|は使わず|を使わず|말고|대신|不要|别|而不是|不是|代替|不|"
    "使?用"
)
_AROUND = re.compile(rf"\b(?:{_HARMLESS})\b|{_CJK_HARMLESS}", re.IGNORECASE)
_WITHIN = re.compile(
    rf"\b(?:{_AVOID}|{_NOT}|{_USE}|switch from|replace|to|{_HARMLESS})\b|{_CJK_GRAMMAR}|"
    rf"{_CJK_HARMLESS}",
    re.IGNORECASE,
)
_REASON = re.compile(
    r"\b(?:because|since) [^,.;:!?]*"
    r"|\b(?:it|that)(?:'s| is) (?:much |way |too )?(?:faster|better|safer|slow(?:er)?|broken|"
    r"deprecated|wrong)\b",
    re.IGNORECASE,
)
#: No condition on a test runner, which does nothing else.
_TESTS = re.compile(r"\b(?:for )?(?:the )?(?:tests|testing)\b", re.IGNORECASE)
_TEST_RUNNERS = ("pytest", "unittest", "jest", "vitest", "mocha")


@dataclass(frozen=True)
class Statement:
    """Use `good`, not `bad`. Either may be missing."""

    good: str
    bad: str
    #: `good` was in quotes or backticks, so it is known where it ends.
    exact: bool
    #: The user said that it holds beyond this task.
    lasting: bool
    #: It was worded as an order to run something, which is often only the task's next step.
    order: bool
    #: Every other word of the text is known to leave the rule as it is.
    whole: bool


def statements(prompt: str) -> Iterator[Statement]:
    """Each way of reading the prompt as a rule, the fullest first.

    The trace decides between them.
    """
    text = " ".join(prompt.replace("’", "'").split()) if len(prompt) <= LONGEST_PROMPT else ""
    # "Why did you use npm? Use pnpm." is a rule, so a question rules out only its own sentence.
    plain = " ".join(part for part in re.split(r"(?<=[.!?？]) ", text) if not is_question(part))
    if _PASSING.search(re.sub(r"`[^`]*`", "", plain)):
        return
    lasting = is_lasting(plain)
    for form in _FORMS:
        for found in form.finditer(plain):
            good = found.groupdict().get("good", "")
            bad = found.groupdict().get("bad", "")
            if not _NOT_GIVEN.search(plain[: found.start()]):
                order = bool(
                    re.search(
                        r"\brun ", re.sub(r"`[^`]*`", "", found[0]).replace(good or "`", ""), re.I
                    )
                )
                exact = good[:1] in ("`", '"', "'")
                whole = plain == text and _is_whole(found)
                yield Statement(_unquoted(good), _unquoted(bad), exact, lasting, order, whole)


def is_lasting(text: str) -> bool:
    return bool(_LASTING.search(text))


def is_harmless(text: str) -> bool:
    """Whether it is only courtesy, emphasis or a reason."""
    rest = _REASON.sub(lambda reason: reason[0] if QUALIFIER.search(reason[0]) else " ", text)
    return not re.search(r"\w", _AROUND.sub(" ", rest))


def _is_whole(found: re.Match[str]) -> bool:
    text = found.string
    names = {position for side in found.groupdict() for position in range(*found.span(side))}
    within = "".join(
        " " if position in names else text[position] for position in range(*found.span())
    )
    if _unquoted(found.groupdict().get("bad", "")) in _TEST_RUNNERS:
        within = _TESTS.sub(" ", within)
    if re.search(r"\w", _WITHIN.sub(" ", within)):
        return False
    return is_harmless(text[: found.start()]) and is_harmless(text[found.end() :])


def _unquoted(name: str) -> str:
    return " ".join((name[1:-1] if name[:1] in ("`", '"', "'") else name).split())
