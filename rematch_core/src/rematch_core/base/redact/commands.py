"""Secrets that a command is given: by option, by position or on its standard input.

These are patterns and not a parse, since commands also turn up in prose, scripts and JSON.
"""

from rematch_core.base.redact.rule import WINDOW, Rule, Span, regex
from rematch_core.base.redact.values import (
    generated,
    literal,
    looks_random,
    random,
    value_pattern,
    whole_value,
)

_GAP = r"(?:[ \t]|\\+\r?\n)+"
_WORD = r"(?:[^\s|;&\"'`]|\"[^\"\n]*\"|'[^'\n]*')+"
#: Few words in a row without an option, so that a sentence that names a program is no command.
_ARGUMENTS = rf"(?:{_GAP}{_WORD}){{0,4}}?(?:{_GAP}-{_WORD}(?:{_GAP}{_WORD}){{0,2}}?)*?{_GAP}"
_BARE_WORD = rb"((?:[^\s\"'`\\;|&)]|\\[^\snrt\"'\\]|[;|&)](?=[\w!@#$%^*+]))*+)"
#: Another option, a port mapping, a metavariable, a file, or the rest of a sentence.
_NO_VALUE = (
    rb"[-<>=]|[\d.]+:\d+(?::\d+)?$|[A-Z_]+[\].,]?$|\.{0,2}/|(?:env|file|fd):|stdin$"
    rb"|(?:flag|option|argument|arg|parameter|switch|prompt|and|or|the|an?|to|is|in|on|it|if|as|for"
    rb"|with|from|was|when|will|can|must|not|instead|that|which|but|so|then|here"
    rb"|because)s?\b[.,:]?$"
)
_USER = r"\\*[\"']?[\w.@${}\\/-]*"
#: Programs, and what comes just before the secret among their arguments.
_OPTIONS = (
    (r"mysql\w*|mariadb[\w-]*|percona[\w-]*|7z[ar]?|unrar|rar", r"-p"),
    (r"redis-(?:cli|benchmark)|valkey-cli|keydb-cli", rf"(?:-a|(?i:auth)(?: +default)?){_GAP}"),
    (
        r"mongo(?:sh|dump|restore|export|import|stat|top)?|login|cqlsh|cypher-shell|influx"
        r"|rabbitmqadmin|mycli|couchbase-cli|xfreerdp|rdesktop|evil-winrm|jfrog|twine|nats",
        rf"-p(?:=|{_GAP})",
    ),
    (r"mongo(?:sh|dump|restore|export|import)?", r"-p"),
    (
        r"sqlcmd|bcp|osql|isql|tsql|ipmitool|security import|zip|unzip|mosquitto_[ps]ub",
        rf"-P(?:{_GAP})?",
    ),
    (r"ldap(?:search|add|modify|delete|whoami|passwd)|add-\w+-password", rf"-w{_GAP}"),
    (r"unlock-keychain|create-keychain|useradd|usermod", rf"-p{_GAP}"),
    (r"ssh-keygen", rf"-[NP]{_GAP}"),
    (r"openssl", rf"-[kK]{_GAP}"),
    (r"snmp(?:walk|get|set|bulkwalk)", rf"-[cAX]{_GAP}"),
    (r"secret set", rf"(?:-b|--body)(?:=|{_GAP})"),
    (r"secretsmanager|keyvault secret|put-parameter", rf"--(?:secret-string|value)(?:=|{_GAP})"),
    (r"create secret", r"--from-literal[= ][\w.-]+="),
    (r"nmcli", rf"(?:password|wifi-sec\.psk){_GAP}"),
    (r"nuget", rf"(?:-k|(?i:-ApiKey)){_GAP}"),
    (r"xfreerdp|cmdkey", r"/p(?:ass)?:"),
    (r"smbclient|rpcclient|smbget", rf"(?:-U|--user=?) ?{_USER}%"),
    (r"lftp", rf"-u {_USER},"),
    (r"curl|etcdctl", rf"(?:-[a-zA-Z]*[uU] ?|--(?:proxy-)?user[ =]){_USER}:"),
    (r"https?|xh", rf"(?:-a|--auth)[ =]{_USER}:"),
    (r"sqlplus|expdp|impdp|rman", r"\w+/"),
)
_FLAGS = rf"(?:{_GAP}-\S+)*{_GAP}"
#: Programs, and their arguments up to the secret.
_POSITIONS = (
    (r"sshpass", rf"(?:{_GAP}-v)?{_GAP}-p(?:{_GAP})?"),
    (r"htpasswd", rf"{_GAP}-(?:\w*n\w*b|\w*b\w*n)\w*{_FLAGS}{_WORD}{_GAP}"),
    (r"htpasswd", rf"(?:{_GAP}-\w+)*{_GAP}-[^\sn]*b[^\sn]*{_FLAGS}(?:{_WORD}{_GAP}){{2}}"),
    (r"mysqladmin", rf"{_ARGUMENTS}password{_GAP}"),
    (r"rabbitmqctl", rf" (?:add_user|change_password|authenticate_user) {_WORD}{_GAP}"),
    (r"mosquitto_passwd", rf"(?: -c)? -b(?: -c)? (?:{_WORD}{_GAP}){{2}}"),
    (r"wpa_passphrase|net user|cf auth", rf" {_WORD}{_GAP}"),
    (r"openssl passwd|vault operator unseal|add-authtoken|ngrok authtoken", _FLAGS),
    (r"net use", rf"{_ARGUMENTS}/user:\S+ "),
    (r"mc alias set", rf" (?:{_WORD}{_GAP}){{3}}"),
)
_NAME = r"(?i:pass(?:word|wd|phrase)?|pwd|secret|token|(?:api|access|secret|private|auth)[_-]?key)"
_SETTERS = (
    r"ENV|setenv|setx|set -[gxU]+|config(?:ure)? (?:set|--global|--local)|git config"
    r"|secrets? set"
)
_READS_SECRET = (
    r"(?:sudo(?: +-\w+(?: +\w+)?)*? +(?:-[a-zA-Z]*S|--stdin)|--pass(?:word|phrase|wd)?-(?:stdin|fd)"
    r"|--with-(?:token|api-key)|-(?:token|key)-stdin|-pass(?:in|out)? stdin"
    r"|\b(?:chpasswd|(?:smb|ht|k|vnc)?passwd|kinit|cryptsetup|su|login|secret-tool|pass insert"
    r"|secrets? (?:set|put|create|versions add)|env add|keyring set|ssh-add)(?:\s|$))"
)
_READS_HINT = (
    r"sudo|-stdin|-fd|--with-| stdin|passwd|kinit|cryptsetup|\bsu\b|login|secret|pass insert"
    r"|env add|keyring|ssh-add"
)
_PRINTED = r"\b(?:echo|printf|yes)(?: +-[neE]+)*(?: +[\"']?%s(?:\\+n)?[\"']?)? +"
#: Words of the same command, before the part that shows it to read a secret.
_LEAD = r"(?:[^\s|;&]+ +){0,8}?"


def _argument(data: bytes, _program: int, at: int) -> Span | None:
    found = value_pattern(data, at, _BARE_WORD).match(data, at, at + WINDOW)
    if not found:
        return None
    if found.start(1) == at and regex(_NO_VALUE).match(found[1]):
        return None
    if found.start(1) > at and found[1].startswith(b" "):  # the closing quote of something else
        return None
    return whole_value(data, found)


def _random_argument(data: bytes, program: int, at: int) -> Span | None:
    span = _argument(data, program, at)
    if span and span[1] - span[0] >= 8 and looks_random(data[span[0] : span[1]]):
        return span
    return None


def _token_argument(data: bytes, program: int, at: int) -> Span | None:
    span = _argument(data, program, at)
    if span and span[1] - span[0] >= 6:
        return span
    return None


def _fed(data: bytes, start: int, end: int) -> Span | None:
    if regex(rb" *\| *(?:[ef]?grep|rg|tee|sed|awk|xargs)\b").match(data, end):
        return None
    span = _argument(data, start, start)
    if span and data[span[0] : span[1]].lower() in (b"y", b"n"):
        return None
    return span


RULES = (
    *(
        Rule(
            "password",
            rf"\b(?:{programs})(?:\.exe)?{_ARGUMENTS}(?:{option})",
            _argument,
            rf"\b(?:{programs})[ \t.]",
        )
        for programs, option in _OPTIONS
    ),
    *(
        Rule("password", rf"\b(?:{programs}){before}", _argument, programs)
        for programs, before in _POSITIONS
    ),
    Rule(
        "password",
        r"(?:\s|^|\W)--(?:[a-z-]*(?:pass(?:word|wd|phrase)|-pass|-pwd?)|pass|pwd?)(?:=| +)",
        _argument,
    ),
    Rule("password", r"\s-(?:(?:src|dest)?(?:store|key)pass|[pP]assword|passwd|pw) +", _argument),
    Rule("password", r"\s-pass(?:in|out|word)? +[\"']?pass:", _argument),
    Rule(
        "secret",
        r"--[a-z-]*(?:token|secret|api-?key|(?:access|secret|account|auth)-?key)(?:=| +)",
        _token_argument,
    ),
    Rule(
        "secret",
        r"(?:--(?:[a-z-]*key|auth|credentials?|creds|pat|oauth2-bearer)|\s-(?i:token|apikey))"
        r"(?:=| +)",
        _random_argument,
    ),
    Rule(
        "secret",
        rf"\b(?:vault|cargo|bw) (?:login|unlock){_FLAGS}",
        _random_argument,
        r"(?:vault|cargo|bw) [lu]",
    ),
    Rule(
        "secret",
        rf"\b(?:{_SETTERS})(?: -\S+)* [\"']?\S*{_NAME}[\"']? +",
        _argument,
        rf"\b(?:{_SETTERS}) ",
    ),
    Rule("password", rf"{_PRINTED}({_WORD}) *\| *{_LEAD}{_READS_SECRET}", _fed, _READS_HINT),
    Rule(
        "password", rf"{_READS_SECRET}[^\n|;&<]*<<(?:< *|-? *[\"']?\w+[\"']?\r?\n)", _argument, "<<"
    ),
    Rule(
        "password",
        rf"{_PRINTED}[\"']?([^\s\"'|]{{6,}})[\"']? *\| *base64(?: -w ?0)?(?:$|[\n)`;])",
        random,
        r"\| *base64",
    ),
    Rule(
        "password",
        rf"<<-? *[\"']?\w+[\"']? *\| *{_LEAD}{_READS_SECRET}[^\n]*\n",
        _argument,
        r"<<[^\n]*\|",
    ),
    # Any program, where the value itself is the sign.
    Rule(
        "password",
        rf"\s(?:-[uU]|--user(?:name)?)[ =]{_WORD}{_GAP}-[pPw] ?",
        _random_argument,
        r"\s(?:-[uU]|--user(?:name)?)[ =]",
    ),
    Rule(
        "secret",
        r"\s-[aAkKpPsStT] +[\"']?([\w+=-]{16,})(?:$|[\s\"'])",
        generated,
        r"\s-[aAkKpPsStT] ",
    ),
    Rule(
        "password",
        r"expect [^\n]*assword[^\n]*?\s+send (?:-- )?\"([^\"\\]+)",
        literal,
        r"\ssend [-\"]",
    ),
)
