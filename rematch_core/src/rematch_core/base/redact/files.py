"""Files that hold credentials."""

from rematch_core.base.redact.rule import Rule, Span, linear, regex

_CREDENTIAL_FILE = (
    r"(?:\.env(?:rc|(?:[.-][\w*]+)*)|\.dev\.vars"
    r"|(?:prod|production|staging|dev|local|app|secrets?|docker|\*)\.env"
    r"|id_(?:rsa|dsa|ecdsa|ed25519)[\w-]*|[\w.*-]+\.(?:pem|p12|pfx|jks|keystore|ppk|tfvars|tfstate)"
    r"|[._]netrc|\.(?:npmrc|pypirc|pgpass|git-credentials|htpasswd|my\.cnf|s3cfg|vault-token)"
    r"|kubeconfig\.ya?ml|\.(?:aws|gem|cargo)[/\\]+credentials|\.kube[/\\]+config"
    r"|\.docker[/\\]+config\.json|etc/shadow|(?:gh|GitHub CLI)[/\\]+hosts\.yml|auth\.json"
    r"|\.(?:ssh|aws)[/\\]+(?:id_)?\*|(?:server|private|tls|master)\.key"
    r"|[\w.-]*(?:secrets?|credentials|creds)\.(?:ya?ml|json|toml|ini)"
    r"|run/secrets/[\w./*-]+|proc/\w+/environ|credentials\.tfrc\.json|rclone\.conf"
    r"|\.(?:[\w-]*[_-])?(?:token|password|pass|secrets?|api[_-]?key)"
    r"|(?:[\w.-]*[_-])?(?:token|password|secret|api[_-]?key)s?\.txt"
    r"|(?:client_secret|service[_-]account)[\w.-]*\.json)"
)
# `event.key` and `process.env` are code, so other such files need a folder, a glob or a command.
_NAMED_FILE = (
    rf"(?i)(?:(?:^|[\s\"'`=:/\\<>(@*{{,]){_CREDENTIAL_FILE}"
    r"|(?:[/*]|\\\w|-\w)[\w.-]*\.key|/[\w-]+\.env"
    r"|(?:^|\b(?:cat|less|more|head|tail|cp|base64|type|source|in|key) +(?:-\w+ +)*)"
    r"\w[\w-]*\.(?:key|env))(?:\.bak|\.old)?(?:$|[\s\"'`;:|&<>)*,}])"
)
_NOT_A_FILE = rb"(?:process|Deno|Bun|os|self|this)\\*\.(?:env|key)"
_TEMPLATE_FILE = (
    rb"(?i)[.-](?:example|sample|template|tmpl|dist|defaults?|schema|md|[jt]s"
    rb"|py)\b[^/\\]{0,32}$"
)


def names_credential_file(text: str) -> bool:
    """Say whether a path, a glob or a shell line names a file that holds credentials."""
    data = text.encode(errors="replace")
    at = 0
    while match := linear(_NAMED_FILE).search(data, at):
        around = data[max(0, match.start() - 8) : match.start() + 16]
        if not regex(_TEMPLATE_FILE).search(match[0]) and not regex(_NOT_A_FILE).search(around):
            return True
        at = match.end() - 1
    return False


def _grepped(data: bytes, start: int, end: int) -> Span | None:
    """Read a line of search output that starts with such a file's name. A variable's name stays."""
    name = regex(rb".*?(?:-\d+-|:(?:\d+:){0,2})").match(data, start, end)
    if not name or regex(_TEMPLATE_FILE).search(name[0]):
        return None
    key = regex(rb"(?:export )?[A-Z_][A-Z_0-9]*+=(?=[^=])").match(data, name.end(), end)
    start = (key or name).end()
    value = data[start:end]
    if value.strip(b"\"'") in (b"", b"[REDACTED]") or (value.isdigit() and not key):
        return None
    return start, end


RULES = (
    Rule(
        "line of a credential file",
        rf"(?m)^(?:[A-Z]:)?(?:[^\s:]*[/\\])?({_CREDENTIAL_FILE}(?:-\d+-|:\d+:|:[^\s:])[^\r\n]*)",
        _grepped,
        r"(?m)^(?:[A-Z]:)?[^\s:]+(?:-\d+-|:[^\s:])",
    ),
)
