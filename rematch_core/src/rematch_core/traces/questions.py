"""Tells a question from a statement, with or without its question mark."""

import re
from functools import cache

#: A longer sentence is judged by this many characters at each end.
_EXAMINED = 400
_FILLER = (
    r"(?:(?:and|but|so|or|also|then|ok|okay|well|hmm+|hey|wait|no|btw|please|y|pero|entonces|e"
    r"|mas|então|et|mais|alors|donc|du coup|und|aber|а|и|но|ну)[ ,]+)*"
)
_SUBJECT = r"(?:i|we|you|u|he|she|they)"
_THING = r"(?:it|this|that|there|these|those|the|a|an|my|our|your|any\w*)"
_AUXILIARY = (
    r"(?:is|are|was|were|do|does|did|has|have|can|could|should|would|will|shall|must)(?:n'?t)?"
)
#: How a question begins, by language. A word that also begins a condition needs its verb next.
_OPENINGS = {
    "en": (
        rf"why|how come|(?:what|how) (?:about|if)|(?:what|where|who|how)'s|whats"
        r"|any (?:reason|idea|chance)"
        rf"|i(?: was|'m| am)? wonder(?:ing)?|what happens|how to"
        rf"|(?:what|where|when|who|how) {_AUXILIARY}"
        rf"|(?:what|which|whose|how)(?: (?!{_SUBJECT}\b|{_THING}\b)[\w-]+){{1,3}} {_AUXILIARY}"
        rf"|(?:do|don'?t|have|haven'?t|must|may|am) {_SUBJECT}"
        r"|(?:is|are|was|were|does|did|has|could|should|would|shall)(?:n'?t)? "
        r"(?!(?:not|be|have|never|always|only|use|also|prefer|like|rather|too)\b)\S+"
        rf"|(?:can|can'?t|will|won'?t) (?:{_SUBJECT}|{_THING})"
    ),
    "es": (
        r"por ?qué|por que|qué|cómo|cuál(?:es)?|cuándo|dónde|quién|cuánt[oa]s?|puedes|podrías"
        r"|podemos|deber[ií]amos|deber[ií]a (?:yo|usar)|no (?:deber[ií]a\w*|sería)|"
        r"es (?:mejor|posible)"
    ),
    "pt": (
        r"por ?quê|o que (?:é|acha|você|vc)|qual|quais|cadê|será que"
        r"|como (?:é|eu|faço|posso|funciona)"
        r"|posso|devo|(?:você|vc) (?:pode|consegue|acha)|não (?:seria|dever[ií]a\w*)|tem como"
    ),
    "fr": (
        r"pourquoi|(?:qu')?est[- ]ce|comment (?:on|je|tu|faire|ça)|combien|quel(?:le)?s?|c'est quoi"
        r"|à quoi|y a[- ]t[- ]il"
        r"|(?:(?:où|que|quand|comment|ne) )?(?:\w+-(?:tu|il|je|elle|ils)"
        r"|(?:\w+-t|peut|doit|\w+ait)-(?:on|il|elle))"
        r"|(?:pouvez|devons|pouvons)-[nv]ous|(?:tu|on) (?:peux|pourrais) (?:me|m'\w+)"
    ),
    "de": (
        r"warum|wieso|weshalb|wozu|welche[rsnm]?"
        r"|(?:was|wie|wo|wann|wer) (?:ist|sind|soll\w*|kann|geht|machst|hast)"
        r"|(?:soll\w*|kann\w*|könn\w+|muss|müssen|darf|wollen|haben|hast|bist|ist|sind|gibt"
        r"|wäre|\w+[ezmn]st) (?:ich|wir|du|man|es|das)"
    ),
    "ru": (
        r"почему|зачем|разве|неужели|сколько|как(?:ой|ая|ие|ую)|что (?:такое|если|лучше)"
        r"|(?:не )?\w+ ли|как \w+ть"
    ),
}
_ENDINGS = r"\bor not|, (?:right|no|n[ée]|oder|verdad|non)|n'est-ce pas|ou (?:pas|quoi|não)|или нет"
#: These languages mark a question inside it, or with its last syllables.
_MARKERS = (
    r"为什么|為什麼|为啥|為啥|为何|為何|难道|難道|是不是|要不要|能不能|可不可以|会不会|會不會"
    r"|该不该|該不該|^是否|^如何|^[请請][问問]"
    r"|怎么办|怎麼辦|^怎[么麼]|^(?:なぜ|なんで|どうして)|(?:^|\s)왜\s"
    r"|(?:[吗嗎呢]|什[么麼]|如何|怎[么麼][样樣]|(?:です|ます|ません|でしょう|の|ない|べき)か"
    r"|かな|っけ"
    r"|나요|까요?|[인은는한]가요?|[습합입됩]니까|[냐]|는지요?)$"
)


def is_question(sentence: str) -> bool:
    """Whether one sentence asks rather than tells. A polite request ("can you ...") asks."""
    if len(sentence) > 2 * _EXAMINED:
        sentence = f"{sentence[:_EXAMINED]} {sentence[-_EXAMINED:]}"
    text = re.sub(r"`[^`]*`|https?://\S*[^\s?]", "x", sentence.casefold().replace("\u2019", "'"))
    text = " ".join(text.split()).lstrip("-*\u2022 ")
    if re.search(r"[?\uff1f](?:\W|$)|\u00bf", text):
        return True
    return bool(_pattern().search(text.rstrip(".!\u3002\uff01\u2026 ")))


def sentences(text: str) -> list[str]:
    """Split text into sentences."""
    parts = re.split(r"(?<=[.!?])\s+|(?<=[\u3002\uff01\uff1f])|\n", text)
    return [part.strip() for part in parts if part.strip()]


@cache
def _pattern() -> re.Pattern[str]:
    openings = "|".join(_OPENINGS.values())
    return re.compile(
        rf"(?:^|[,;:] ){_FILLER}(?<!, (?=which ))(?:{openings})(?![\w'])|(?:{_ENDINGS})$|{_MARKERS}"
    )
