"""Find and remove credentials in text.

One RE2 set says which rules occur at all, so clean text is read once. A rule's match ends at the secret (its one
group), or just before a value, which a reader then judges. `re` only ever sees anchored patterns that cannot
backtrack, or at most `_WINDOW` bytes, so time is linear in the input.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import re2

REDACTED = "[REDACTED]"
_MARK = REDACTED.encode()
_WINDOW = 128
_MAX_PASSES = 8
_SHORTEST = 6  # Nothing shorter than `.env:x` holds a secret.

_Span = tuple[int, int]
_Reader = Callable[[bytes, int, int], _Span | None]

# In JSON text a token can follow the letter of an escape such as \n.
_EDGE = r"(?:\b|\\[nrt]|%3[dD]|%20|\x1b\[[0-9;]*m)"
_NEWLINE = r"(?:\n|\\+n)"
_TOKENS = {
    "Anthropic key": r"sk-ant-[\w-]{16,}",
    "OpenAI key": r"sk-(?:(?:proj|svcacct|admin|or-v1)-[\w-]{16,}|[A-Za-z0-9]{20}[\w-]*)",
    "AWS key id": r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b",
    "GitHub token": r"gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,}",
    "GitLab token": r"gl(?:pat|rt|dt|ptt|cbt|oas)-[\w-]{16,}(?:\.\w\w\.\w+)?",
    "Slack token": r"(?:xox[abeoprs]|xapp)-\d[\w-]{8,}",
    "Google key": r"AIza[\w-]{30,}|(?:ya29\.|GOCSPX-|1//0)[\w-]{20,}|ya29\.c\.[\w-]{20,}",
    "Stripe key": r"(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,}",
    "npm token": r"npm_[A-Za-z0-9]{30,}",
    "PyPI token": r"pypi-Ag[\w-]{20,}",
    "Hugging Face token": r"hf_[A-Za-z0-9]{30,}",
    "SendGrid key": r"SG\.[\w-]{16,}\.[\w-]{16,}",
    "JSON web token": r"eyJ[A-Za-z0-9_-]{8,}\.[\w-]{8,}\.[\w.-]*",
    "access token": r"(?:gsk_|xai-|pplx-|r8_|do[por]_v1_|shp(?:at|ss|ca)_|lin_api_|ntn_|sbp_|dapi|AGE-SECRET-KEY-)"
    r"[A-Za-z0-9]{30,}|(?:hvs\.|dckr_pat_|sntry[su]_|glsa_|ATATT3|tskey-)[\w=-]{24,}",
}
_CREDENTIAL_FILE = (
    r"(?:\.env(?:rc|(?:[.-][\w*]+)*)|(?:prod|production|staging|dev|local|app|secrets?|docker|\*)\.env|\.dev\.vars"
    r"|id_(?:rsa|dsa|ecdsa|ed25519)[\w-]*|[\w.*-]+\.(?:pem|p12|pfx|jks|keystore|ppk|tfvars|tfstate)"
    r"|[._]netrc|\.(?:npmrc|pypirc|pgpass|git-credentials|htpasswd|my\.cnf|s3cfg|vault-token)|kubeconfig\.ya?ml"
    r"|\.(?:aws|gem|cargo)[/\\]+credentials|\.kube[/\\]+config|\.docker[/\\]+config\.json|etc/shadow"
    r"|(?:gh|GitHub CLI)[/\\]+hosts\.yml|auth\.json|\.(?:ssh|aws)[/\\]+(?:id_)?\*|(?:server|private|tls|master)\.key"
    r"|[\w.-]*(?:secrets?|credentials|creds)\.(?:ya?ml|json|toml|ini)"
    r"|(?:client_secret|service[_-]account)[\w.-]*\.json)"
)
# `event.key` and `process.env` are code, so other such files need a folder, a glob or a command before them.
_NAMED_FILE = (
    rf"(?i)(?:(?:^|[\s\"'`=:/\\<>(@*{{,]){_CREDENTIAL_FILE}|(?:[/*]|\\\w|-\w)[\w.-]*\.key|/[\w-]+\.env"
    r"|(?:^|\b(?:cat|less|more|head|tail|cp|base64|type|source|in|key) +(?:-\w+ +)*)\w[\w-]*\.(?:key|env))"
    r"(?:\.bak|\.old)?(?:$|[\s\"'`;:|&<>)*,}])"
)
_NOT_A_FILE = rb"(?:process|Deno|Bun|os|self|this)\\*\.(?:env|key)"
_TEMPLATE_FILE = rb"(?i)[.-](?:example|sample|template|tmpl|dist|defaults?|schema|md|[jt]s|py)\b[^/\\]{0,32}$"
_PASSWORD_NAME = r"(?i:pass(?:word|wd|phrase)|[_.-]pass|_pwd?)|;P(?:wd|WD)"
_SECRET_NAME = (
    r"(?i:secret|(?:api|access|secret|private|signing|encryption|master|account|auth|license)[_-]?key"
    r"|(?:api|auth|access|refresh|session|bearer|bot)[_-]?token|secret_key_base|client-key-data|\b_auth)"
)
_ASSIGNED = (
    r"(?i:_?\d+|_(?:prod|dev|live|value|b64|base64))?(?:\\*[\"']\]?|\*\*)?"
    r"(?:: ?&?(?:str|[sS]tring|bytes) ?=|[ \t]*(?::=|=>|\?=|[:=])|>|\s{1,24}value:)[ \t]*"
)
_PLACEHOLDER = (
    rb"(?i)\$(?:[{(]|(?-i:[A-Z_][A-Z_0-9]*|[a-z_]+(?:[A-Z][a-z]+)*)\b|\d$)|\{(?:\{|[\w.\[\]()!:]*(?:\}|$))|%[s(]|%\w+%"
    rb"|<[a-z _-]+(?:>|$)|\[[a-z _-]+\]|#\{|!!?[a-z]+$|(?-i:~?\.*/[a-z.]+/)|\w+://|urn:|\W*$|(?:\w+-)*your"
    rb"|.*(?:\.\.\.|\xe2\x80\xa6|xxxx|\*\*\*|redacted|placeholder|[_-]here$|\$\{)"
    rb"|(?:none|null|nil|true|false|undefined|str|string|bytes|bool|boolean|int|number|any|required|optional|yes|no"
    rb"|read|write|inherit|include|text|unknown|pass|password|passwd|secret|token|value|\w*_(?:key|token|password))$"
)
# Punctuation ends an unquoted value unless more of the value follows it.
_BARE_VALUE = rb"((?:[^\s\"'`\\,;&<)]|(?:[,;&<)\"'`]|\\(?![nrt]))(?=[\w!@#$%^*+-])(?![\w ]{1,32}=))*+)"
_CODE = (
    rb"[=:(\[{<]|[*&]*[A-Za-z_]\w*+(?:(?:\??\.|::|->)[A-Za-z_]\w*+)*+[(\[<]"
    rb"|[A-Za-z_]\w{0,19}+(?:\??\.[A-Za-z_]\w*+)++!?$"
)
_VARIABLE = rb"(?i)[a-z_]*(?:pass(?:word|wd)|pwd|secret|token|key)[a-z_]*\d?$|(?-i:[a-z]+\d{0,3}(?:_[a-z]+\d{0,3})+$)"
_PROSE = rb"(?:flag|option|argument|arg|and|the|for|with|from|was|when|will|can|must|not|instead|parameter)s?\b"


@cache
def _re(pattern: bytes) -> re.Pattern[bytes]:
    return re.compile(pattern)


def _is_literal(value: bytes) -> bool:
    return not _re(_PLACEHOLDER).match(value[:_WINDOW])


def _looks_random(value: bytes) -> bool:
    """Tell generated text and typical passwords from words and identifiers."""
    mixed = rb"\d[^A-Za-z\d]*+[A-Za-z]|[A-Za-z][^A-Za-z\d]?\d\d|[a-z]\d\W*$|(?:[A-Z]++[a-z]{1,2}+){4}"
    return b" " not in value and bool(_re(mixed).search(value))


def _whole(_data: bytes, start: int, end: int) -> _Span:
    return start, end


def _literal(data: bytes, start: int, end: int) -> _Span | None:
    return (start, end) if _is_literal(data[start:end]) else None


def _random(data: bytes, start: int, end: int) -> _Span | None:
    return _literal(data, start, end) if _looks_random(data[start:end][:_WINDOW]) else None


def _token(data: bytes, start: int, end: int) -> _Span | None:
    return None if _re(rb"(?i)[\w.-]*?(?:[_-]x{12,}$|[_-]your[_-])").match(data[start:end][:_WINDOW]) else (start, end)


def _value_pattern(data: bytes, at: int) -> re.Pattern[bytes]:
    """Return the pattern whose group 1 is the value that starts at `at`, without its quotes."""
    quote = _re(rb"[bru]?(\\{0,7})([\"'`])").match(data, at)
    return _quoted_value(len(quote[1]), quote[2]) if quote else _re(_BARE_VALUE)


@cache
def _quoted_value(depth: int, quote: bytes) -> re.Pattern[bytes]:
    """Each level of JSON inside a string doubles the backslashes, and adds one before a quote."""
    mark, escape = rb"\\{%d}%b" % (depth, quote), rb"\\{%d}" % (depth + 1)
    return re.compile(rb"[bru]?(?:(?:%b){3}|%b)((?:%b(?:%b|%b)|(?!%b).)*+)" % (mark, mark, escape, escape, mark, mark))


def _value(data: bytes, name: int, at: int, *, shortest: int, words: bool) -> _Span | None:
    """Read the value given to a secret's name. With `words`, it need not look random."""
    pattern = _value_pattern(data, at)
    found = pattern.match(data, at, at + _WINDOW)
    if not found or len(value := found[1]) < shortest:
        return None
    before, after = data[name:at], data[found.end() : found.end() + 2]
    if found.start(1) > at:
        label = rb"(?i)^[\s,)+]|\bpass(?:word|phrase)\b.* | .*\bpass(?:word|phrase)\b|: ?$"
        secret = not _re(label).search(value) and (
            _looks_random(value) or (words and (shortest < 6 or b" " not in value))
        )
    else:
        secret = _is_bare_secret(before, value, after, words)
    whole = pattern.match(data, at) if secret and _is_literal(value) else None
    return whole.span(1) if whole else None


def _is_bare_secret(before: bytes, value: bytes, after: bytes, words: bool) -> bool:
    """An unquoted value may also be code, a type or the next word of a sentence."""
    random = _looks_random(value)
    if before.endswith(b">") and not before.endswith(b"=>"):
        return after == b"</" and (words or random)
    if before.startswith(b"--") and not before.endswith(b"="):
        return random or not (value.startswith(b"-") or value.isupper() or _re(_PROSE).match(value))
    tight, continues = before.endswith(b"=") and b" " not in before, after.startswith((b",", b")"))
    if tight and before.isupper() and not continues:  # As in a shell or a .env file.
        return random or (words and not value.startswith(b"="))
    if _re(_CODE).match(value) or (_re(_VARIABLE).match(value) and (continues or b" =" in before)):
        return False
    if random or not words or continues:
        return random
    ends_line = after[:1] in b'\r\n\\"' or after == b" #"
    name = rb"[A-Z][a-z]+[A-Z]|[A-Z_]+$" + (rb"|[A-Za-z_]+$" if b"=" in before else b"")
    return tight or (ends_line and not _re(name).match(value))


def _grepped(data: bytes, start: int, end: int) -> _Span | None:
    """Read a line of search output that starts with a credential file's name; keep a variable's name."""
    name = _re(rb".*?(?:-\d+-|:(?:\d+:){0,2})").match(data, start, end)
    if not name or _re(_TEMPLATE_FILE).search(name[0]):
        return None
    key = _re(rb"(?:export )?[A-Z_][A-Z_0-9]*+=(?=[^=])").match(data, name.end(), end)
    start = (key or name).end()
    return (
        None
        if data[start:end].strip(b"\"'") in (b"", _MARK) or (data[start:end].isdigit() and not key)
        else (start, end)
    )


def _curl(data: bytes, start: int, end: int) -> _Span | None:
    """Other programs take `-u user:group`."""
    command = data[max(0, start - 8 * _WINDOW) : start].replace(b"\\\n", b" ").rpartition(b"\n")[2]
    return _literal(data, start, end) if b"curl" in command else None


_password = partial(_value, shortest=3, words=True)
_secret = partial(_value, shortest=6, words=True)
_HEADER = r"(?:\\*[\"']\]?[ \t]*[:=,]|[ \t]*[:=])[ \t]*\\*[\"'`]?"
_RULES: tuple[tuple[str, str, _Reader], ...] = (
    *((kind, f"{_EDGE}({pattern})", _token) for kind, pattern in _TOKENS.items()),
    (
        "private key",  # Only lines of key material belong to it, so a block that was cut short ends too.
        r"-----BEGIN[A-Z0-9 ]* PRIVATE KEY(?: BLOCK)?-----(?:\s|\\+[nr])*?"
        r"((?:(?:[\s\"',+>#:\d-]|\\+[nr\"]|\xe2\x86\x92)*(?:(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]*"
        r"|[A-Za-z0-9+/=]{16}(?:[A-Za-z0-9+/=]|\\/)*))+(?:" + _NEWLINE + r"[A-Za-z0-9+/=]+(?:\r|\n|\\+n|$))?"
        r"(?:(?:[\w\s\"',+/=>#:]|\\+[nr\"]|\xe2\x86\x92){0,48}-----END[A-Z0-9 ]*-----)?)",
        _whole,
    ),
    ("Slack webhook", r"hooks\.slack\.com/(?:services|workflows|triggers)/([\w/]{16,})", _token),
    ("Discord webhook", r"discord(?:app)?\.com/api/webhooks/\d+/([\w-]{16,})", _token),
    ("password in a URL", r"://[^\s/:\"'<>\[]*:([^\s/\"'<>]+)@", _literal),
    ("token in a URL", r"://([\w-]{20,})(?::|:x-oauth-basic)?@", _random),
    ("token in a URL", r"[?&](?i:key|sig|auth|code|jwt|[\w-]*signature)=([\w%.~+/=-]{16,})", _random),
    (
        "authorization header",
        rf"(?i:authorization{_HEADER}(?:bearer|basic|token|bot|apikey) +)([\w.~+/=:-]{{6,}})",
        _literal,
    ),
    ("authorization header", r"\bBearer +([\w.~+/=-]{16,})", _random),
    ("cookie", rf"(?i:\bcookie){_HEADER}([\w.-]+=[^\s\"'\\;]+(?:; ?[\w.-]+=[^\s\"'\\;]*)*)", _literal),
    ("password", r"[ \t](?:-u ?|--(?:proxy-)?user[ =])[\"']?[\w.@${}-]+:([^\s\"'\\]+)", _curl),
    (
        "password",
        (
            r"\b(?:(?:mysql\w*|mariadb)(?: +-\w+(?: +\w[\w.-]*)?)* +-p|(?:sshpass|login(?: +-u +\S+)) +-p ?)"
            r"[\"']?([^\s\"'\\]+)"
        ),
        _literal,
    ),
    ("password", r"\blogin[ \t]+\S+\s+password[ \t]+(\S+)", _random),
    (
        "password",
        rf"(?:--[a-z-]*pass(?:word|phrase)(?:=| +)|(?:{_PASSWORD_NAME}){_ASSIGNED}|IDENTIFIED BY |WITH PASSWORD )",
        _password,
    ),
    (
        "secret",
        (
            rf"(?:--[a-z-]*(?:token|secret|api-?key)(?:=| +)|(?:{_SECRET_NAME}){_ASSIGNED}"
            r"|_TOKEN=|aws_secret_access_key +=? *)"
        ),
        _secret,
    ),
    ("token", rf"(?i:token|credentials?|authorization){_ASSIGNED}", partial(_value, shortest=8, words=False)),
    ("key", rf"(?:_KEY|_AUTH|_SALT|-Key|\"auth){_ASSIGNED}", partial(_value, shortest=16, words=False)),
    (
        "password",
        (
            r"(?i:\b(?:pass(?:word|phrase)|secret|token|(?:api|access|secret) key)"
            r"(?: (?:for|of|to|on)(?: [\w.@-]+){1,3})?"
            r" (?:is|was|to):? +)[\"'`]?([^\s\"'`\\]{5,}[^\s\"'`\\.,;)])"
        ),
        _random,
    ),
    (
        "line of a credential file",
        (
            rf"(?m)^(?:[A-Z]:)?(?:[^\s:]*[/\\])?({_CREDENTIAL_FILE}"
            r"(?:-\d+-|:\d+:|:[^\s:])[^\r\n]*)"
        ),
        _grepped,
    ),
)


def _options() -> Any:
    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1  # Bytes as they are: smaller automata than UTF-8's.
    options.log_errors = False
    return options


@cache
def _re2(pattern: str) -> Any:
    return re2.compile(pattern.encode(), _options())


@cache
def _rules_in() -> Callable[[bytes], list[int] | None]:
    rules = re2.Set.SearchSet(_options())
    for _, pattern, _ in _RULES:
        rules.Add(pattern.encode())
    rules.Compile()
    return rules.Match  # type: ignore[no-any-return]


def _hits(data: bytes, rule: int) -> Iterator[tuple[int, int, int]]:
    _, pattern, read = _RULES[rule]
    compiled, at = _re2(pattern), 0
    group = compiled.groups
    while match := compiled.search(data, at):
        at = match.end()
        if span := read(data, *match.span(group)):
            yield span[0], rule, span[1]
            at = max(at, span[1])


def _secrets(data: bytes, rules: list[int]) -> list[tuple[int, int, int]]:
    """Return (start, rule, end) of each secret. Overlapping ones are joined under the first rule."""
    joined: list[tuple[int, int, int]] = []
    for start, rule, end in sorted(hit for index in rules for hit in _hits(data, index)):
        if joined and start <= joined[-1][2]:
            joined[-1] = joined[-1][0], min(rule, joined[-1][1]), max(end, joined[-1][2])
        else:
            joined.append((start, rule, end))
    return joined


def redact(text: str) -> str:
    """Replace each secret with "[REDACTED]", and each lone surrogate with U+FFFD."""
    try:
        data = text.encode()
    except UnicodeEncodeError:
        return redact(text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace"))
    if len(data) < _SHORTEST or not _rules_in()(data):
        return text
    for _ in range(_MAX_PASSES):  # A replacement can give its neighbour the word boundary that it lacked.
        rules = _rules_in()(data)
        if not rules or not (secrets := _secrets(data, rules)):
            break
        kept = zip([0, *(end for _, _, end in secrets)], [*(start for start, _, _ in secrets), None], strict=True)
        text = _MARK.join(data[start:end] for start, end in kept).decode(errors="replace")
        data = text.encode()
    return text


def find_secrets(text: str) -> list[tuple[str, int]]:
    """Return the kind and the line (from 1) of each secret that `redact` would remove."""
    data = text.encode(errors="replace")
    found, line, at = [], 1, 0
    for start, rule, _ in _secrets(data, _rules_in()(data) or []):
        line, at = line + data.count(b"\n", at, start), start
        found.append((_RULES[rule][0], line))
    return found


def names_credential_file(text: str) -> bool:
    """Say whether a path, a glob or a shell line names a file that holds credentials."""
    data, at = text.encode(errors="replace"), 0
    while match := _re2(_NAMED_FILE).search(data, at):
        around = data[max(0, match.start() - 8) : match.start() + 16]
        if not _re(_TEMPLATE_FILE).search(match[0]) and not _re(_NOT_A_FILE).search(around):
            return True
        at = match.end() - 1
    return False
