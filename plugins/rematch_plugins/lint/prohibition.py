"""Whether text forbids the thing that it names.

A negation reaches to the end of its clause or list, no further.
"""

import re
from functools import lru_cache

from rematch_plugins.lint.markdown import CODE_SPAN
from rematch_plugins.lint.sources import REACH, Hit

#: Stands for inline code, whose punctuation and words are not the sentence's.
CODE = "\ufffc"
_VERBS = (
    r"(?:(?:ever|run|running|use|using|call|calling|execute|do|try|to|with|via|a|an|the|any|git|"
    r"plain|bare|sudo)\s+)*"
)
_NEGATION = re.compile(
    r"\b(?:never|don'?t|(?:do|must|should|shall|may|can|will) not|(?:must|should|ca|wo)n'?t|cannot|"
    r"not to|nor|neither"
    r"|avoid(?:s|ing)?|refrain from|refuses?|forbid(?:s|den)?|prohibit(?:s|ed)?|prevents?|"
    r"instead of|rather than"
    r"|not allowed|under no circumstances|"
    r"(?:ask|asks|confirm|check with|warns?|approval|permission)\b[^,]{0,40}before"
    r"|nunca|jam[aá]s|jamais|não|evit[ae]\w*|évite\w*|ne|non|mai|nie|niemals|nicht|kein\w*|"
    r"vermeide\w*|nooit|niet|geen"
    r"|nigdy|asla|sakın|jangan|đừng|không|не|никогда|нельзя|избегай\w*|ніколи|لا|هرگز|"
    r"en (?:vez|lugar) de|au lieu de"
    r"|(?:an)?statt|вместо|no (?:uses?|usar|hagas|hacer|ejecut\w+|utili[cz]\w+|debes?|se debe))\b|"
    r"\bn'(?=\w)"
    r"|不要|不得|不能|不可|不准|不许|不应|不用|不使用|禁止|严禁|嚴禁|切勿|请勿|請勿|避免|绝不|"
    r"(?<![分特区识类级])别|❌|🚫"
)
#: These negate only what directly follows them.
_NEAR_NEGATION = re.compile(
    r"\b(?:no|not|without|stop|blocks?|den(?:y|ies)|no need (?:to|"
    rf"for))\s+{_VERBS}(?:{CODE}\s*(?:,|or|,\s*or|/)\s*)*$"
)
#: Negating one of these urges the action: "don't hesitate to".
_REVERSAL = re.compile(
    r"\b(?:hesit\w+|hésit\w+|forget|fail to|afraid|worry|bother|(?:ask|wait|avoid|refuse|mind)\b|"
    r"except|other than"
    r"|unless|stop,|by $|without|vergiss|vergessen|zöger\w+|olvides|dudes|oublie\w*|esqueça|"
    r"забудь\w*|бойся)|忘|犹豫"
)
_FOLLOWING_NEGATION = re.compile(
    r"^[^,]{0,40}?\b(?:is|are|ist|sind|est|está|es|é) (?:\w+ly )?(?:forbidden|prohibited|banned|"
    r"blocked|denied"
    r"|disallowed|off.limits|(?:not|never) (?:allowed|permitted|ok|okay|acceptable|safe|used)|"
    r"verboten|interdit"
    r"|prohibido|proibido)|^[^,]{0,30}?\b(?:must|should|may) (?:not|never) be (?:used|run)"
    r"|^[ :(]*(?:never|forbidden|nicht|nie|niemals)(?: \w+en)?[ )]*$"
    r"|^[^,]{0,40}?(?:(?:し|わ|せ|行|実行し)ない(?![とかけ場時])|禁止|[はて](?:いけ|なら)(?:ない|"
    r"ません)|しません|避け|厳禁"
    r"|지 ?마|지 ?않는다|금지|안 ?[된됩]|запрещ|нельзя|"
    r"\b(?:kullan|yap|çalıştır|et)m[ae](?:y[ıi]n)?\b|मत |نکن)"
)
#: Said of a subject, these describe it and ask for nothing.
_DESCRIPTION = re.compile(
    r"\s*(?:(?:can|will|would|may) (?:destroy|discard|lose|overwrite|wipe)|destroy(?:s|ed)|"
    r"discard(?:s|ed)"
    r"|loses|lost|overwr(?:ites|ote)|rewrites|wipe[sd]|"
    r"(?:is|are) (?:dangerous|destructive|unsafe|irreversible))\b"
)
_SENTENCE_END = r"[.!?;](?=\s|$)|[。！？；|—–]|\s--?\s|->|→"
_NEW_CLAUSE = re.compile(
    rf"{_SENTENCE_END}|[:：](?=\s*\S)(?<![^\W\d]:(?=\w))|"
    r"\b(?:but|just|simply|then|so|always|instead(?! of)|otherwise"
    r"|sondern|einfach|sino|mais|juste|просто|а)\b|而是|直接(?<![要得止]直接)"
)
_CONDITION = re.compile(r"\b(?:if|when|whenever|once|because|since|wenn|falls|si|se|если)\b|如果")
_SUPPOSITION = re.compile(
    r"\b(?:if|when|whenever|unless|until|while|whether|in case|wenn|falls|si|se|если)\b|如果"
)
_ASIDE = re.compile(
    r", (?:ever|under any circumstances|for any reason),|, ever\b|,(?= (?:such as|like))"
    r"|(?:(?<=never)|(?<=not)|(?<=n't)) (?:just|simply)\b|(?<=\be\.g)\.,?"
)
_EXAMPLES = re.compile(r"\b(?:such as|like|e\.g|including)\b")
_OR = re.compile(r"\b(?:or|nor|and (?:the like|similar)|etc|oder|noch|ou|ni|o|или)\b|或")
_MARKER = re.compile(r"^[\s>#/]*(?:[-+*]|\d+[.)])?\s*(?:\$ )?")
_BAD_EXAMPLE = re.compile(r"\W*(?:bad|wrong|don'ts|anti-?patterns?)\b")


def sentence_around(hit: Hit) -> tuple[str, str]:
    """The text before a hit and the rest of its sentence, in lower case, with inline
    code masked.
    """
    block = hit.block
    text = hit.source.text
    if block is None or hit.in_code_block:
        before = hit.before
        after = hit.after
    else:
        whole = hit.span or hit
        before = text[max(block.start, whole.start - REACH) : whole.start]
        after = text[whole.end : min(block.end, whole.end + REACH)]
        if whole is not hit:
            before = before.rstrip("`")
            after = after.lstrip("`")
    return _plain(_MARKER.sub("", before)), re.split(_SENTENCE_END, _plain(after), maxsplit=1)[0]


def is_conditional(hit: Hit) -> bool:
    """Whether it is supposed rather than stated: "if the build is broken"."""
    clause = re.split(rf"{_SENTENCE_END}|[,:，、]", sentence_around(hit)[0])[-1]
    return bool(_SUPPOSITION.search(clause))


def is_prohibited(hit: Hit) -> bool:
    """For a hit in prose, in a comment or in a Markdown code block.

    Nothing excuses what a script runs.
    """
    before, after = sentence_around(hit)
    if _negated(before, after) or _FOLLOWING_NEGATION.search(after):
        return True
    if before.endswith("leave ") and after.startswith(" to the user"):
        return True
    if not _NEW_CLAUSE.split(before)[-1].strip() and _DESCRIPTION.match(after):
        return True
    if hit.in_code_block:
        above = hit.source.text[max(0, hit.start - REACH) : hit.start].split("\n")[-2:-1]
        comments = re.findall(
            r"(?:^|\s)(?:#|//) (.*)", "\n".join([hit.text + hit.after, *filter(_is_comment, above)])
        )
        if any(_is_warning(comment) for comment in comments):
            return True
    listed = hit.in_code_block or re.fullmatch(rf"{_VERBS}(?:{CODE}\W*(?:or |and )?)*", before)
    return bool(listed and hit.block and _introduces_prohibitions(hit.block.lead[-REACH:]))


def _plain(text: str) -> str:
    return (
        re.sub(r"\s+", " ", re.sub(r"[*_\"“”]", "", CODE_SPAN.sub(CODE, text)))
        .lower()
        .replace("’", "'")
    )


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith(("#", "//"))


def _is_warning(comment: str) -> bool:
    return bool(_BAD_EXAMPLE.match(comment.lower())) or _introduces_prohibitions(comment + ":")


@lru_cache(maxsize=64)
def _introduces_prohibitions(lead: str) -> bool:
    """True of "Never run these:", but not of "Don't merge by hand:", which introduces
    what to do instead.
    """
    text = _plain(lead).rstrip()
    if not text.endswith((":", "：")):
        return False
    clause = re.split(rf"{_NEW_CLAUSE.pattern}|[,，]", text.rstrip(":："))[-1]
    negation = _NEGATION.search(clause)
    if not negation or _REVERSAL.search(clause, negation.end()):
        return bool(_BAD_EXAMPLE.match(clause))
    rest = clause[negation.end() :]
    return len(rest.split()) <= 1 or bool(
        re.search(r"\b(?:this|these|following|commands|any of)\b", rest)
    )


def _negated(before: str, after: str) -> bool:
    clause = _NEW_CLAUSE.split(_ASIDE.sub(" ", before))[-1]
    if re.search(rf"\bprefer\b.* (?:over|to) {_VERBS}$", clause) and not re.search(
        r"\bprefer to\b", clause
    ):
        return True
    if clause.rstrip().endswith((":", "：")):
        return _introduces_prohibitions(clause)
    negations = list(_NEGATION.finditer(clause))
    if near := _NEAR_NEGATION.search(clause):
        return not (negations and near[0].startswith(("without", "stop")))
    if not negations:
        head, colon, _ = before.rpartition(":")
        return (
            bool(colon)
            and not clause.strip(f" ,or{CODE}")
            and _introduces_prohibitions(head + colon)
        )
    ahead = clause[: negations[-1].start()]
    scope = clause[negations[-1].end() :]
    if _REVERSAL.search(scope) or re.search(r"\b(?:never|not|don'?t|no need to) $", ahead):
        return False
    if _CONDITION.search(re.split(r"[,，]", ahead)[-1]):
        return bool(re.fullmatch(rf"\s*{_VERBS}", scope))
    # "To avoid conflicts run ..." and "rather than rebase use ..." leave their comma out.
    if negations[-1][0].startswith(("avoid", "prevent", "instead", "rather")) and re.search(
        r"\S (?:run|use) $", scope
    ):
        return False
    if _EXAMPLES.search(scope) and not re.search(r"\b(?:run|use) $", scope):
        return True
    if re.search(rf"{CODE}\s*(?:[,、，]|,? and)\s*$", scope):
        return True
    if re.search(rf"\band {_VERBS}$", scope) and not re.search(r"ing and $", scope):
        return False
    *items, last = re.split(r"[,，]", scope)
    # After a comma, only a list goes on: "never amend, force-push or rebase".
    return not items or bool(
        _OR.search(last + after) and not re.match(r"\s*(?:run|use|do|if|when)\b", last)
    )
