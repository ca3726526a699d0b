"""Secrets that a sentence gives away, in each language that the flagger reads.

A value that looks random is a secret wherever it follows the noun. A plain word is one only after
"password is" and the like, where it ends the clause and does not describe the password, or where
the sentence says to log in with it.
"""

import re

from rematch_core.base.redact.rule import Rule, Span, regex
from rematch_core.base.redact.values import is_literal, is_term, looks_random, random

#: RE2 reads bytes here, so it cannot fold the case of letters outside ASCII.
PASSWORD = (
    r"(?i:pass ?(?:word|phrase|code)|passwd|\bpwd?\b|passwort|kennwort|contrase(?:ñ|Ñ|n)a|\bclave\b"
    r"|mot de passe|\bmdp\b|\bsenha|palavra-passe|api[ -]?key|(?:access|secret|license) key"
    r"|client secret)|\bPIN\b|(?:п|П)ароль|(?:п|"
    r"П)аролем|ПАРОЛЬ|密码|密碼|口令|パスワード|パスフレーズ"
    r"|暗証番号|비밀번호|비밀 번호|패스워드|비번|암호"
)
TOKEN = (
    r"(?i:\b(?:token|secret[oa]?|key|segredo|chave|llave|jeton|geheimnis|clef)\b|\bclé|schlüssel"
    r"|zugangstoken)|(?:т|Т)окен|(?:к|К)люч|(?:с|"
    r"С)екрет|密钥|密鑰|金鑰|秘钥|令牌|權杖|トークン|キー"
    r"|シークレット|秘密鍵|토큰|시크릿|키"
)
_WINDOW = 320
_OWNER = (
    r"(?: (?:for|of|to|on|in|at|für|vom|von|des|der|zum|zur|de|del|para|du|pour|do|da|для|от|к|на)"
    r"(?: [\w.@'’/-]+){1,4}?| d['’]\w+| \([^()\n]{1,40}\)| (?:api|admin|root|wi-?fi|secr[eè]t[ea]?"
    r"|actuel|actual|atual|[а-яё]+))"
)
_IS = (
    r"(?:'s|’s| (?:is|was|will be|should be|ist|lautet|war|es|era|será|est|était|c['’]est|é|это"
    r"|будет|такой))(?: (?:now|still|just|simply|currently|actually|jetzt|ahora|maintenant|agora))?"
    r"(?: ?[:：]\s*| +)|\s*(?:就是|是|为|為|[改设設换換][为為成]|[设設]置[为為成]|は|"
    r"は、)\s*[:：]?\s*"
    r"|(?:는|은|가|이)\s+| (?:[–—]|->|→) "
)
_COLON = r"\**[ \u00a0\u202f]?[:：＝]\**[ \t\u00a0\u3000]*"
_LOOSE = r" (?:to|auf|a|en|para|на|[-=]) |\s*[をが]\s*|[를을] |[:：]\s+(?:```\w*\s+)?|[ \t\u3000]?"
_VALUE = (
    r"(?:(?:\*\*|\\?[\"'`“‘„«「『]) ?(?P<quoted>[^\n\"'`“”’»」』*\\]{3,80}?) ?(?:\*\*|"
    r"\\?[\"'`“”’»」』])"
    r"|(?P<bare>[!#-&(-+\--:<-\[\]-_a-~À-ž]{4,}+))"
)
_STATEMENT = rf"(?i){_OWNER}{{0,2}}?(?:(?P<says>{_IS})|(?P<colon>{_COLON})){_VALUE}"
#: Tried second, or `staging` would be the value in "password for staging is ...".
_MENTION = rf"(?i){_OWNER}{{0,2}}?(?:{_LOOSE}){_VALUE}"
_CLAUSE_END = (
    r"(?i)[.!)]*(?:\s*$|\s*\n|\\n|[,;] |[.!] |\s*[^\0-\u024f]| [-(]| (?:and|but|so|for|on|if|now"
    r"|please|btw|use|then|und|aber|für|y|pero|para|et|mais|pour|e|mas)\b)"
)
#: What people say of a password, in the languages whose words could be taken for one.
_DESCRIPTION = (
    r"(?i)(?:anonymous@|\w{2,}(?:ed|ing|ly|ble|ive|ous|ful|less|ional|ent|ant|ary|ory|ic"
    r"|tion|ig|lich|iert"
    r"|isch|age|case|dad|ción|[ai]d[ao]s?|ée?s?|oire|ori[ao]|óri[ao]|[áí]vel)|ge\w{3,}(?:t|en)"
    r"|(?:ver|ab|un)\w{3,}(?:t|en)"
    r"|(?:in|un)?(?:correct[aoe]?|corret[ao]|valid[aeo]?|safe|secure|set|known|used|seen|kept|sent)"
    r"|wrong|right|empty|blank|weak|strong|long|short|fine|good|okay|same|different|private|public"
    r"|plain|plaintext|cleartext|random|hidden|shown|given|taken|written|broken|gone|lost"
    r"|stale|here"
    r"|there|this|that|these|what|which|where|mine|yours|ours|also|only|never|always|still|just|too"
    r"|very|already|part|from|with|inside|under|below|above|somewhere|nowhere|elsewhere|ready|done"
    r"|default|unique|simple|complex|easy|hard|real|fake|dummy|live|free|dead|null|enough"
    r"|false|true"
    r"|bcrypt|scrypt|hash|hex|ascii|unicode|json|vault|keychain|bitwarden|lastpass|keepass"
    r"|input|field"
    r"|auth|authentication|login|manager|policy|hashes|prompt|only|then|none|nothing"
    r"|something|anything|whatever|please|enter|type|must|should|will|check|reset"
    r"|change|test|error|undefined|admin-only|read-only|case-sensitive|case-insensitive|one-time"
    r"|falsch|leer|kurz|lang|sicher|schwach|stark|geheim|korrekt|nicht|noch|hier|immer|gleich|weg"
    r"|pflicht|débil|fuerte|corta|larga|vacía|secreta|segura|insegura|errónea|nula|igual|otra|esta"
    r"|opcional|diferente|faux|vide|faible|fort|court|requis|bon|mauvais|facultatif|optionnel|trop"
    r"|identique|inconnu|fraca|forte|curta|longa|vazia|essa|outra)$"
)
_SETTING = rb"(?i)pass(?:word|wd)|pwd?|api-?key"
_CODE = r"[\w.-]+[(\[\]<]|[a-z_]+(?:\.[A-Za-z_]\w*)+$|[A-Z]+(?:_[A-Z0-9]+)+$|[-(\[{<=/.]|@\w+/"


def _stated(data: bytes, noun: int, at: int, *, words: bool) -> Span | None:
    text = data[at : at + _WINDOW].decode(errors="ignore")
    found = regex(_STATEMENT).match(text) or regex(_MENTION).match(text)
    if not found:
        return None
    group = found.lastgroup or "bare"
    value = found[group]
    if group == "bare":
        value = value.rstrip(".:?)")
    position = found.start(group)
    if position == 0 and data[at - 1 : at].isalpha():  # more of the same word
        return None
    if not _is_unlike_a_word(value, words=words):
        if not words or not _gives_value(data, noun, at, found):
            return None
        if regex(_DESCRIPTION).match(value) or (is_term(value.encode()) and value.count("-") < 2):
            return None
        if group == "bare" and not _ends_clause(value, text[position + len(value) :]):
            return None
    if not is_literal(value.encode()) or regex(_CODE).match(value):
        return None
    start = at + len(text[:position].encode())
    end = start + len(value.encode())
    if group == "bare" and end >= at + _WINDOW and (rest := regex(rb"[!-~]*").match(data, end)):
        end = rest.end()
    return start, end


def _is_unlike_a_word(value: str, *, words: bool) -> bool:
    """`words` is for passwords, which are shorter than tokens and may be all digits."""
    if words and regex(r"\d{6,}$").match(value):
        return True
    if len(value) < (6 if words else 10):
        return False
    if not words and regex(r"[a-z]*\d{0,2}(?:[-_/.][a-z]*+\d{0,4})+$|[A-Za-z]+:").match(value):
        return False
    return looks_random(value.encode())


def _ends_clause(value: str, rest: str) -> bool:
    return not regex(r"\w*(?:[a-z][A-Z]|_)\w*(?:Pass|Key|pass|key)").match(value) and bool(
        regex(_CLAUSE_END).match(rest)
    )


def _gives_value(data: bytes, noun: int, at: int, found: re.Match[str]) -> bool:
    """Whether the sentence is so built that even a plain word would be the password."""
    before = data[max(0, noun - 48) : noun]
    if found.re is regex(_MENTION):
        if found[0].startswith(" to "):
            return bool(
                regex(rb"(?i)\b(?:changed?|(?:re)?set|updated?) (?:\S+ ){0,3}$").search(before)
            )
        if found[0].startswith(" = "):
            return bool(regex(rb"(?i)\b(?:the|my|our) (?:\w+ )?$").search(before))
        # A Latin word stands out in another script.
        foreign = not data[noun : noun + 1].isascii()
        return foreign or bool(
            regex(rb"(?i)\b(?:user(?:name)?:? (?!and |or )\S+(?: and)?|with) $").search(before)
        )
    colon = found["colon"]
    if not colon or not colon.isascii() or not regex(_SETTING).fullmatch(data, noun, at):
        return True
    # `password: word` by itself is configuration or code, which other rules read.
    return bool(regex(rb"[A-Za-z\x80-\xff] $").search(before))


def _password(data: bytes, noun: int, at: int) -> Span | None:
    return _stated(data, noun, at, words=True)


def _token(data: bytes, noun: int, at: int) -> Span | None:
    return _stated(data, noun, at, words=False)


_BEFORE_NOUN = (
    r" (?:is|as|als|ist|como|comme|es|est) (?:the |my |our |das |la |le |a )?(?:[\w-]+ )?"
)
_PAIR = (
    r"(?i:log ?in|sign ?in|credentials|creds|zugangsdaten|credenciales|identifiants"
    r"|credenciais)"
)


def _distant(data: bytes, start: int, end: int) -> Span | None:
    is_commit = regex(rb"[a-f0-9]{40}").fullmatch(data, start, end)
    has_run = any(map(looks_random, regex(rb"[A-Za-z0-9]{16,}").findall(data, start, end)))
    return random(data, start, end) if has_run and not is_commit else None


_USE = r"\b(?:use|using|try|enter|type|with)"
_WHOSE = r"(?:(?:the|this|my|our) (?:[\w-]+ )?)?"
_LOG_IN = r"(?:log ?(?:in|on)|sign ?in|authenticate)"
_TO_GET_IN = rf" to (?:{_LOG_IN}(?:to)?|connect|unlock|decrypt|get in|ssh)\b"
_STOP = r"[.,;]\s|\.?$|\n"
_GIVEN = r"[\"'`]?([^\s\"'`]{3,79}[^\s\"'`.,;:?)])[\"'`]?"
#: Words that can stand beside "password" in such a sentence and are not the password.
_ORDINARY = (
    r"(?i)(?:form|box|page|screen|dialog|modal|button|link|tab|popup|widget|view|route|endpoint"
    r"|flow|grant|method|mode|option|flag|param|parameter|variable|header|file|store|entry|column"
    r"|helper|provider|strategy|backend|plugin|module|service|handler|script|command|generator"
    r"|recovery|fallback|feature|combo|pair|again|twice|once|first|instead|alone|itself|later|next"
    r"|today|back|email|username|hostname|name|address|digest|output|result|response|code|stdin"
    r"|them|those|either|both|your|their|word|date|birthday|phrase|passphrase|credential)s?$"
)


def _given(data: bytes, start: int, end: int) -> Span | None:
    value = data[start:end]
    text = value.decode(errors="ignore")
    if not is_literal(value) or is_term(value) or regex(_CODE).match(text):
        return None
    if looks_random(value):
        return start, end
    is_word = regex(r"[^\W\d_]+$|\d+$").match(text) and not regex(r"[a-z][A-Z]").search(text)
    if not is_word or regex(_DESCRIPTION).match(text) or regex(_ORDINARY).match(text):
        return None
    return start, end


_HEX = r"[\"'`]?([a-f0-9]{24,})\b[\"'`]?"

RULES = (
    Rule(
        "password",
        rf"(?i){_USE} {_WHOSE}pass(?:word|phrase|code) {_GIVEN}{_TO_GET_IN}",
        _given,
        rf"(?i){_TO_GET_IN}",
    ),
    Rule(
        "password",
        rf"(?i)\b{_LOG_IN} (?:\S+ ){{0,4}}?(?:with|using) {_WHOSE}password {_GIVEN}(?:{_STOP})",
        _given,
        r"(?i) password ",
    ),
    Rule(
        "password",
        rf"(?i){_USE} {_GIVEN} as (?:the|my|our|your) password(?:{_STOP}| for | to )",
        _given,
        r"(?i) password",
    ),
    # Nobody logs in with a commit or a checksum.
    Rule("token", rf"(?i){_USE} {_HEX} to {_LOG_IN}", random, rf"(?i){_TO_GET_IN}"),
    Rule(
        "token", rf"(?i)\b{_LOG_IN} (?:with|using) {_HEX}", random, rf"(?i){_LOG_IN} (?:with|using)"
    ),
    Rule("password", PASSWORD, _password),
    Rule("token", TOKEN, _token),
    Rule(
        "token",
        r"(?i)\b(?:password|secret|token|api key)(?: [\w',]+){1,8}?(?: is"
        r"|:)\s+[\"'`]?([\w+/=-]{16,})",
        _distant,
        r"(?i)\b(?:password|secret|token|api key) ",
    ),
    Rule(
        "password",
        rf"(?:^|[\s\"'`])([^\s\"'`]{{6,}})[\"'`]?{_BEFORE_NOUN}(?:{PASSWORD}|token)(?:$|[.,\n]"
        r"| for)",
        random,
        rf"{_BEFORE_NOUN}(?i:pass|pw|kenn|contra|clave|mot de|senha|api|token)",
    ),
    Rule(
        "password",
        rf"{_PAIR}(?: (?:with|as|using|are|is|sind|son|sont)|:):? `?[\w.@-]+`?(?: / "
        rf"|[/:])`?([^\s`/]{{5,}}[^\s`/.,)])(?:$|[\s`.,)])",
        random,
        rf"{_PAIR}[ :]",
    ),
)
