"""Commands that print a secret. What they print may have no shape or name to know it by."""

from functools import lru_cache

from rematch_core.base.redact.rule import linear, regex
from rematch_core.base.redact.values import is_literal, looks_random

_NOUN = r"(?:token|secret|password|passphrase|credential|creds|(?:api|access|private)-?key)s?"
_VARIABLE = (
    r"\w*(?:TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|_PASS|_PWD|_KEY|APIKEY|_PAT|_AUTH"
    r"|_DSN)(?:_\w+)?\b"
)
#: A subcommand named for a secret, as in `auth token`, `get-login-password` or `secrets get`.
_SUBCOMMAND = rf"(?i)(?:[a-z]+[-:_])*{_NOUN}(?:[-:_/][\w-]+)*$"
_OTHERS = (
    r"\b(?:op (?:read|inject|item get|signin)|bw (?:get|unlock|list)|(?:go|l)?pass (?:show"
    r"|generate|otp)"
    r"|vault (?:read|kv get|login|operator init|print)|keyring get|secret-tool (?:lookup|search)"
    r"|find-\w+-password|dump-keychain|keys (?:list|create|renew|show)|get-key-string"
    r"|get-parameters?\S*|assume-role\S*|kms decrypt|create-for-rbac|show-connection-string"
    r"|(?:sops|gpg2?|age|ansible-vault)(?: \S+)*? (?:-d|--decrypt|decrypt|view|--export-secret\S*)"
    r"|(?:terraform|tofu|terragrunt) (?:output(?: \S+)*? -(?:raw|json)|state pull)"
    r"|config view(?: \S+)*? --raw"
    r"|heroku config(?::get)?|railway variables|netlify env:(?:get|list)|supabase status"
    r"|chamber (?:read|env|export)"
    r"|(?:whoami|auth status)(?: \S+)*? -t|openssl (?:rand|genrsa|genpkey|passwd)|wg gen(?:key|psk)"
    r"|pwgen|age-keygen|login:ci|compose config|inspect(?: \S+)*? \S*Env\S*|key:generate"
    r"|printenv)(?: |$)"
)
_OTHER_FORMS = (
    rf"^(?:echo|printf|Write-\w+) .*\$\{{?(?:env:)?{_VARIABLE}(?:$|[^:]|:-)|^(?:env|set"
    r"|export|(?:export|declare) -[px])$"
    r"|\bexec .* env$|^(?:go)?pass \S+/\S+$| --(?:show|reveal|with)-(?:secrets?|token"
    r"|password|decryption)\b"
    r"|\bconfig(?:ure)?(?: --\w+)* (?:--)?get \S*(?i:token|secret|password|key)\w*$"
)
_PRINTS = f"{_OTHERS}|{_OTHER_FORMS}"
#: Enough to tell that a line need not be parsed.
_HINT = (
    r"(?i:token|secret|pass(?:word|wd|phrase)|credential|creds|(?:api|access|private)-?key)"
    r"|_(?:PASS|PWD|KEY|PAT|AUTH|DSN)|key(?:s |ring|chain|gen|-string|:gen)|printenv|env:|Env|pass "
    r"|\b(?:env|set|export|declare)(?: -[px])? *(?:$|[|;&\n)>\"']|2>)|auth status|compose config"
    r"|\b(?:op|bw|vault|sops|gpg2?|age|terraform|tofu|terragrunt|heroku|railway|supabase|chamber"
    r"|whoami|openssl|wg|pwgen)\b|get-parameter|assume-role|decrypt|rbac|connection-string|--raw"
    r"|login:ci|config(?:ure)? (?:--)?get"
)
#: Their arguments are text, paths or the names of packages and tests.
_ORDINARY = (
    r"[ef]?grep|rg|ag|git|ls|cd|cat|head|tail|find|fd|sed|awk|mkdir|rm|cp|mv|touch|wc|test|tree|man"
    r"|which|pytest|jest|vitest|cargo|go|pip3?|for|diff|stat|du|chmod"
)
_ORDINARY_SUBCOMMANDS = {
    "test",
    "install",
    "add",
    "remove",
    "build",
    "issue",
    "pr",
    "search",
    "grep",
    "delete",
}
_SUBCOMMANDS = 6
_TOOL = rf"(?i)(?:get|read|reveal|fetch|create)[_-]?(?:[a-z]+[_-])?{_NOUN}(?:[_-]?value)?$"
_OUTPUT_READ = 4000


def prints_secret(command: str) -> bool:
    """Say whether a shell line runs something whose job is to print a credential."""
    if not linear(_HINT).search(command.encode(errors="replace")):
        return False
    from rematch_core.shell import simple_commands

    return any(_prints(part.program, part.words[1:]) for part in simple_commands(command))


@lru_cache(maxsize=256)
def returns_secret(tool: str) -> bool:
    """The same for a tool, by its name."""
    return bool(regex(_TOOL).search(tool[-64:]))


def secrets_in_output(output: str) -> list[str]:
    """The words of such a command's output that must not be kept where the agent repeats them."""
    data = output[:_OUTPUT_READ].encode(errors="replace")
    words = data.split()
    if len(words) != 1 or len(words[0]) < 8:
        # A commit's hash is often printed beside them.
        words = [word for word in regex(rb"[\w+-]{20,}").findall(data) if len(word) != 40]
        words = [word for word in words if regex(rb"[A-Za-z0-9]{14}").search(word)]
    return [
        word.decode(errors="replace") for word in words if looks_random(word) and is_literal(word)
    ]


def _prints(program: str, arguments: tuple[str, ...]) -> bool:
    if program == "git" and arguments[:1] in (("credential",), ("config",)):
        return any(regex(rf"(?i)(?:\S+\.)?{_NOUN}$").match(word) for word in arguments)
    if regex(_ORDINARY).fullmatch(program) or _ORDINARY_SUBCOMMANDS.intersection(arguments[:2]):
        return False
    if program == "gh" and arguments[:1] == ("secret",):  # GitHub never gives one back
        return False
    if regex(r"python[\d.]*|node|ruby|bun").fullmatch(program) and arguments[:1] in (
        ("-c",),
        ("-e",),
        ("-p",),
    ):
        return bool(
            linear(rf"(?:environ|getenv|env|ENV)(?:\.get)?\W+{_VARIABLE}").search(
                _encoded(arguments)
            )
        )
    if program == "ssh":
        arguments = tuple(" ".join(arguments).split())
    elif program not in ("echo", "printf"):
        # An argument with a space in it is a message or a script, and no subcommand.
        arguments = tuple(word for word in arguments if " " not in word)
    if program == "printenv" and arguments:
        return any(regex(_VARIABLE).match(word) for word in arguments)
    line = _encoded((program, *arguments))
    if program in ("echo", "printf"):
        return bool(linear(_OTHER_FORMS).search(line))
    words = [word for word in arguments if not word.startswith("-") and len(word) < 64]
    if any(regex(_SUBCOMMAND).match(word) for word in words[:_SUBCOMMANDS]):
        return True
    return bool(linear(_PRINTS).search(line))


def _encoded(words: tuple[str, ...]) -> bytes:
    return " ".join(words).encode(errors="replace")
