"""Secrets in the environment, configuration, code and SQL: known by the name that they go under."""

from functools import partial

from rematch_core.base.redact.rule import WINDOW, Rule, Span, linear, regex
from rematch_core.base.redact.values import (
    generated,
    is_term,
    literal,
    looks_generated,
    looks_random,
    value_pattern,
    whole_value,
)

_PASSWORD_NAME = (
    r"(?:(?i:pass(?:word|wd|phrase|code|wort)|contraseña|senha"
    r"|[_.-]pass|_pwd?|(?:\b|_)psk|(?:pre_?shared_?|wpa_)key)"
    r"|;P(?:wd|WD)|[a-z]P(?:ass|wd)|(?:SSH|DB|PG|SQL|ROOT|ADMIN|USER|SMTP|FTP|KEY|STORE"
    r"|SUDO|VNC)PASS"
    r"|REDISCLI_AUTH|(?:DB|ROOT|ADMIN)PWD?)"
)
_SECRET_NAME = (
    r"(?i:secret|secret_key_base|client-key-data|\b_auth"
    r"|(?:api|access|secret|private|signing|encryption|master|account|auth|license)[_-]?key"
    r"|(?:api|auth|access|refresh|session|bearer|bot)[_-]?token)"
)
_NAME = rf"(?:{_PASSWORD_NAME}|{_SECRET_NAME}|_TOKEN)"
#: Every name above must hold one of these.
_HINT = r"(?i)pass|pw|psk|secret|key|token|_auth|contraseña|senha"
_ASSIGNED = (
    r"(?i:_?\d+|_(?:prod|production|staging|test|dev|live|old|new|value|b64|base64|wo))?"
    r"(?:\\*[\"']\]?|\*\*)?"
    r"(?:(?:: ?| )&?(?:str|[sS]tring|bytes) ?=|\[\] ?=|[ \t]*(?::=|=>|<-|\?=|[:=](?:\*\* )?)|>"
    r"|\s{1,24}value:)[ \t]*"
)
_QUOTE = r"\\*[\"']"
_STRING = r"(?:\"[^\"\n]*\"|'[^'\n]*')"
#: What can stand between a name and its quoted value, other than a sign of assignment.
_PAIRED = "|".join(
    (
        # name and value as two fields
        rf"{_QUOTE}(?:,|: ?\{{)?\s+(?:{_QUOTE})?[Vv]alue(?:{_QUOTE})? ?[:=] ?",
        rf"(?:{_QUOTE}[\])])? *(?:\|\||\?\?|\bor\b) *",  # a fallback
        r" *[!=]==? *",
        r"\" *\{[^{}]*?default *= *",  # a Terraform variable
        rf"{_QUOTE}\]?{_QUOTE}?\)\.(?:fill|type|send_keys|sendKeys)\(",  # a browser test
    )
)
_SETTER = (
    r"(?i:define|[gs]etenv|putenv|environ\.get|setdefault|setProperty|fetch|env|put|set"
    r"|fill)\("
)
_LOGIN_CALL = (
    r"(?:\bauth ?= ?|BasicAuth|[bB]asic_?[aA]uth|DigestAuth|Credentials?|PasswordAuthentication"
    r"|\.login|\.authenticate|\.auth)\("
)
_CODE = (
    rb"[=:(\[{<]|[*&]*[A-Za-z_]\w*+(?:(?:\??\.|::|->)[A-Za-z_]\w*+)*+[(\[<]"
    rb"|[A-Za-z_]\w{0,19}+(?:\??\.[A-Za-z_]\w*+)++!?$"
)
_VARIABLE = (
    rb"(?i)[a-z_]*(?:pass(?:word|wd)|pwd|secret|token|key)[a-z_]*\d?$"
    rb"|(?-i:[a-z]+\d{0,3}(?:_[a-z]+\d{0,3})+$)"
)
_LABEL = rb"(?i)^[\s,)+]|\bpass(?:word|phrase)\b.* | .*\bpass(?:word|phrase)\b|: ?$"


def _value(data: bytes, name: int, at: int, *, shortest: int, words: bool) -> Span | None:
    """Read the value given to a secret's name. With `words`, it need not look random."""
    found = value_pattern(data, at).match(data, at, at + WINDOW)
    if not found or len(value := found[1]) < shortest:
        return None
    if found.start(1) > at:
        wordy = words and (shortest < 6 or b" " not in value)
        secret = not regex(_LABEL).search(value) and (wordy or looks_random(value))
    else:
        secret = _is_bare_secret(data[name:at], value, data[found.end() : found.end() + 2], words)
    return whole_value(data, found) if secret else None


def _is_bare_secret(before: bytes, value: bytes, after: bytes, words: bool) -> bool:
    """An unquoted value may also be code, a type or the next word of a sentence."""
    random = looks_random(value)
    if before.endswith(b":") and value.startswith((b"-", b"?", b"+")):  # `${NAME:-default}`
        return False
    if before.endswith(b">") and not before.endswith(b"=>"):
        return after == b"</" and (words or random)
    tight = before.endswith(b"=") and b" " not in before
    continues = after.startswith((b",", b")")) and not after[1:].isalpha()
    if tight and before.isupper() and not continues:  # As in a shell or a .env file.
        return random or (words and not value.startswith(b"="))
    if regex(_CODE).match(value):
        return False
    if regex(_VARIABLE).match(value) and (continues or b" =" in before):
        return False
    if random or not words or continues:
        return random
    if is_term(value) and not value.replace(b"-", b"").isalpha():
        return False
    ends_line = after[:1] in b'\r\n\\"' or after == b" #"
    identifier = rb"[A-Z][a-z]+[A-Z]|[A-Z_]+$"
    if b"=" in before:
        identifier += rb"|[A-Za-z_]+$"
    return tight or (ends_line and not regex(identifier).match(value))


def _quoted(data: bytes, _name: int, at: int) -> Span | None:
    """In code, only a string can be the secret itself."""
    found = value_pattern(data, at).match(data, at, at + WINDOW)
    if not found or found.start(1) == at or len(found[1]) < 3:
        return None
    if regex(_LABEL).search(found[1][:WINDOW]) or regex(rb"[A-Z]+(?:_[A-Z]+)+$").match(found[1]):
        return None
    return whole_value(data, found)


def _long_key(data: bytes, _name: int, at: int) -> Span | None:
    """Most things that are called a key are no secret."""
    found = value_pattern(data, at).match(data, at, at + WINDOW)
    if not found or not regex(rb"(?:base64:)?[\w+/=.-]{20,}$").match(found[1]):
        return None
    is_key = looks_generated(found[1]) or regex(rb"[a-f0-9]{32}$").match(found[1])
    return whole_value(data, found) if is_key else None


def _inserted(data: bytes, start: int, end: int) -> Span | None:
    """Read the value that an INSERT gives to the column that is named for a secret."""
    columns, _, _ = data[start:end][: 8 * WINDOW].partition(b")")
    values = regex(rb"'(?:[^']|'')*+'|(?:[^,'()\s]|\(\))++").finditer(data, end, end + 8 * WINDOW)
    for column, value in zip(columns.partition(b"(")[2].split(b","), values, strict=False):
        if linear(rf"(?:{_NAME}|token)\W*$").search(column) and value[0].startswith(b"'"):
            return literal(data, value.start() + 1, value.end() - 1)
    return None


_password = partial(_value, shortest=3, words=True)
_secret = partial(_value, shortest=6, words=True)
_random = partial(_value, shortest=8, words=False)

_SQL = (
    r"(?i:IDENTIFIED(?: +(?:WITH|VIA) +\w+)? +(?:BY|AS|USING)(?: +PASSWORD)? +"
    r"|\b(?:WITH|(?:UN)?ENCRYPTED|LOGIN|SUPERUSER|CREATEDB|(?:USER|ROLE) +\S+)\s+PASSWORD\s+"
    r"|SET +PASSWORD +FOR +\S+ *= *(?:PASSWORD\()?|\b(?:PASSWORD|crypt)\(|PRAGMA +(?:re)?key *= *"
    r"|\b(?:SECRET|SECRET_ACCESS_KEY|SESSION_TOKEN) +)"
)
_SQL_HINT = r"(?i)IDENTIFIED|PASSWORD|crypt\(|PRAGMA|SECRET|SESSION_TOKEN"
#: Settings whose value follows after a space.
_DIRECTIVE = r"requirepass|masterauth|rootpw|bindpw|auth_pass|wpa-psk|auth-pass|ssl_passphrase"

RULES = (
    Rule("password", _PASSWORD_NAME + _ASSIGNED, _password),
    Rule("secret", rf"{_SECRET_NAME}{_ASSIGNED}|_TOKEN=|aws_secret_access_key +=? *", _secret),
    Rule("token", rf"(?i:token|credentials?|creds|authorization|_pat){_ASSIGNED}", _random),
    Rule("password", rf"\b(?i:pass|pwd?){_ASSIGNED}", partial(_value, shortest=6, words=False)),
    Rule("password", r"[{,]\s*\"?(?:pass|pwd)\"?: *|\bpwd *= *", _quoted),
    Rule(
        "key",
        rf"(?:_KEY|_AUTH|_SALT|_PEPPER|-Key|\"auth){_ASSIGNED}",
        partial(_value, shortest=12, words=False),
    ),
    Rule("key", r"(?i:key|salt|session_?id|\bsid)\\*[\"']?[ \t]*[:=][ \t]*", _long_key),
    Rule(
        "password",
        rf"{_NAME}(?:{_PAIRED})",
        _quoted,
        rf"(?:{_HINT})\w*(?:[\\\"']| *[|?]| or | *[!=]=)",
    ),
    Rule(
        "password", rf"{_SETTER}{_QUOTE}[\w#.-]*{_NAME}{_QUOTE}, *", _quoted, rf"{_SETTER}{_QUOTE}"
    ),
    Rule("password", rf"(?:\.|\b(?:[sS]et|[wW]ith)\w*?){_NAME}\(", _quoted, rf"(?:{_HINT})\w*\("),
    Rule("password", rf"{_LOGIN_CALL} *(?:{_STRING}|[\w.]+), *", _quoted, _LOGIN_CALL),
    Rule(
        "password", rf"getConnection\((?:(?:{_STRING}|[\w.]+),\s*){{2}}", _quoted, "getConnection"
    ),
    Rule(
        "password",
        rf"(?:#define +\w*|[{{ ]:|(?m:^)[ \t]*\w*){_NAME} +",
        _quoted,
        rf"(?:{_HINT})\w* +[\"']",
    ),
    Rule("password", r"\b(?:PASS|PW)=([A-Za-z][^\s\"'$;]{5,})", literal),
    Rule(
        "password",
        rf"(?:mysqli?_connect|new mysqli|new PDO)\((?:(?:{_STRING}|\$\w+),\s*){{2}}",
        _quoted,
        r"mysqli?[_(]|new PDO",
    ),
    Rule(
        "password",
        r"(?i)INSERT INTO [^\s(]+ ?\([^()]*\)\s*VALUES\s*\(",
        _inserted,
        "(?i)INSERT INTO",
    ),
    Rule(
        "key", r"[A-Z]\w*\([\"']([A-Za-z0-9]{24,})[\"']\)", generated, r"\([\"'][A-Za-z0-9]+[\"']\)"
    ),
    Rule(
        "key",
        r"\b[A-Z][A-Z_0-9]+=[\"']?([A-Za-z0-9]{24,})(?:$|[\s\"'])",
        generated,
        r"[A-Z]=[\"']?\w{4}",
    ),
    # In code this would name a variable, but code is seldom unindented, and an INI file always is.
    Rule(
        "password",
        rf"(?m)^[\w-]*{_PASSWORD_NAME} = ([a-z]{{5,}})\r?$",
        literal,
        rf"(?:{_HINT})\w* = ",
    ),
    Rule("password", r"ConvertTo-SecureString +(?:-String +)?", _quoted),
    Rule("password", rf"\$\{{\w*{_NAME}:[-=]?([^\s}}?+$-][^\s}}]{{2,}})\}}", literal, r"\$\{\w+:"),
    Rule(
        "password",
        rf"{_NAME}(?:\">|</key>\s*<string>)([^\s<]{{4,}})</(?:string|prop\w*|entry|param)",
        literal,
        r"</(?:string|prop|entry|param)",
    ),
    Rule(
        "password", rf"{_NAME}: *[|>]-?\r?\n[ \t]+(\S{{4,}})\r?(?:\n|$)", literal, r": *[|>]-?\r?\n"
    ),
    Rule(
        "password",
        rf"(?m)(?:^[ \t]*|--|(?i:config set) )(?:{_DIRECTIVE})[ \t]+[\"']?([^\s\"']+)",
        literal,
        _DIRECTIVE,
    ),
    Rule(
        "password",
        r"\b(?:machine|default)\s[^\n]*?\s*login[ \t]+\S+\s+password[ \t]+(\S+)",
        literal,
        r"login[ \t]+\S+\s+password",
    ),
    Rule(
        "password",
        r"(?m)^[\w.*-]+:(?:[56]432|\*):[\w*-]+:[\w*-]+:(\S+)$",
        literal,
        r":(?:[56]432|\*):",
    ),
    Rule("password", _SQL + r"(?:\\*')([^'\\\n]+)\\*'", literal, _SQL_HINT),
    Rule("password", r"IDENTIFIED BY +\\*\"?([^\s\"'\\;]+)", literal),
    Rule(
        "secret",
        r"kind: Secret\r?\n(?:[^-\n][^\n]*\n)*?(?:stringD|d)ata:\s+("
        r"(?:[\w.-]+: [^\n]+\n[ \t]+)*[\w.-]+: [^\n]+)",
        literal,
        "kind: Secret",
    ),
    Rule(
        "key",
        rf"{_NAME}[\w`*]* *[|\t,] *`?([\w+/=-]{{16,}})",
        generated,
        rf"(?:{_HINT})[\w`*]* *[|\t,]",
    ),
)
