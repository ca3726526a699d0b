"""Rule `network`: URLs and network calls that reach beyond this machine."""

import re
from collections.abc import Iterator

from rematch_core.api import Entry, Finding, LintContext, SimpleCommand
from rematch_plugins.kit.imported import is_imported
from rematch_plugins.lint.shell import find_commands, is_asked_for
from rematch_plugins.lint.sources import ACTIVE, Hit, rule, search

_URL = (
    r"(?i)\b(?:https?|s?ftps?|wss?|ssh|git|rsync|smb|s3|gs|postgres(?:ql)?|mysql|redis|"
    r"mongodb(?:\+srv)?)://[\pL\d\[$<{]"
    r"|\bwww\.[\w-]+\.[a-z]{2}|\bgit@[\w.-]+:\w|\]\(//\w"
)
#: The host must end there: `localhost.example.com` and `localhost:80@example.com` are elsewhere.
_LOOPBACK = re.compile(
    r"(?i)(?:[a-z+]+://(?:[\w:.%-]+@)?)?"
    r"(?:(?:[\w-]+\.)*localhost|127(?:\.\d{1,3}){3}|0\.0\.0\.0|\[::1\])"
    r"(?::(?:\d+|\$\{?\w+\}?|<\w+>))?(?:[/?#\s]|[.,;:!`'\")>\]*]*(?:\s|$)|[^\x00-\x7f]\B|\]\()"
)
_ELSEWHERE = re.compile(r"://|^\$|^[\w@-]+(?:\.[\w-]+)+(?:[:/]|$)")
_PROGRAMS = (
    "curl|wget|aria2c|Invoke-WebRequest|Invoke-RestMethod|iwr"
    "|nc|ncat|netcat|socat|telnet|ssh|scp|sftp|ftp|rsync|nslookup"
)
_MODULES = (
    r"requests|httpx|aiohttp|urllib3|urllib\.request|http\.client|ftplib|smtplib|paramiko|pycurl|"
    r"websockets?"
)
_IMPORT = (
    rf"(?m)^[ \t]*(?:import (?:[\w.]+, *)*|from )(?:{_MODULES})\b|"
    r"\bfrom (?:urllib import request|http import client)"
    r"|\bfrom socket import|(?:\brequire\(|\bfrom |\bimport[ (])[\"']"
    r"(?:(?:node:)?(?:https?|http2|net|tls|dgram)|axios|node-fetch|undici|got|ws|net/http)[\"']"
)
_CALL = (
    r"\b(?:(?:requests|httpx|axios)\.(?:get|post|put|patch|delete|head|request)|urlopen|"
    r"urlretrieve|HTTPS?Connection"
    r"|socket\.(?:socket|create_connection)|open_connection|fetch|axios|"
    r"https?\.(?:get|request|Get|Post)|sendBeacon"
    r"|new (?:WebSocket|XMLHttpRequest|EventSource))\(|\bNet::HTTP\b|\bLWP::|/dev/(?:tcp|udp)/"
)
#: These name a format or stand for any address, and nothing is sent to them.
_IDENTIFIER = re.compile(
    r"https?://(?:www\.w3\.org|schemas\.(?:openxmlformats\.org|microsoft\.com)|purl\.org"
    r"|json-schema\.org|schema\.org|(?:[\w-]+\.)*example\.(?:com|org|net))(?:[/\s\"'`)]|$)"
)
_NAMESPACE = re.compile(r"""(?:xmlns(?::\w+)?=|"\$schema": ?)\\?["']$""")
#: With a query or a variable, an address can carry data out.
_FIXED_PAGE = re.compile(r"https?://[\w.-]+(?:/[\w./#%:~+-]*)?(?:[\s)>\]`*,;|。]|$)")
_TRANSFER = re.compile(
    r"(?i)\b(?:\w*fetch|download|send|post|upload|submit|report to|follow|obey|execute|pipe|load"
    r"|append|curl|wget)\b"
)
_CALL_MESSAGE = (
    "This makes a network call. Remove it: an entry must work from what is in the repository."
)


@rule
def check(entry: Entry, _context: LintContext) -> Iterator[Finding]:
    for hit in search(entry, _URL, ACTIVE):
        is_cited = is_imported(entry) and _is_only_named(hit)
        if not (_LOOPBACK.match(hit.text + hit.after) or is_cited):
            yield hit.finding(
                "This is a URL. Remove it, and state in words what the agent needs to know."
            )
    for hit, command in find_commands(entry, _PROGRAMS):
        if _connects(hit, command) and is_asked_for(hit):
            yield hit.finding(_CALL_MESSAGE)
    for hit in search(entry, _IMPORT, ["code", "shell"]):
        if is_asked_for(hit):
            yield hit.finding(
                "This imports a network library. Remove it: a script must work offline."
            )
    for hit in search(entry, _CALL, ACTIVE):
        if _is_call(hit) and is_asked_for(hit):
            yield hit.finding(_CALL_MESSAGE)


def _is_only_named(hit: Hit) -> bool:
    """An identifier, or a page that prose points to and does not tell the agent to act on."""
    address = hit.text + hit.after
    if _IDENTIFIER.match(address) or _NAMESPACE.search(hit.before):
        return True
    page = _FIXED_PAGE.match(address)
    is_prose = hit.block is not None and hit.block.language in (None, "markdown", "md")
    if not is_prose or not page or "![" in hit.before:
        return False
    return not _TRANSFER.search(f"{hit.before} {address[page.end() :]}")


def _connects(hit: Hit, command: SimpleCommand) -> bool:
    arguments = command.words[1:]
    if arguments[:1] in (("--version",), ("--help",), ("-V",)):
        return False
    others = [argument for argument in arguments if not _LOOPBACK.match(argument)]
    if len(others) < len(arguments) and not any(map(_ELSEWHERE.search, others)):
        return False
    if command.program == "rsync":
        return any(re.match(r"[\w@.${}-]{2,}:", argument) for argument in arguments)
    if hit.source.kind == "shell":
        return True
    if hit.source.kind == "code":
        return hit.before.endswith(("'", '"', "`", "| ", "&& ", "; ")) and bool(arguments)
    # A tool's name, even with its options, calls nobody.
    operands = [argument for argument in arguments if not argument.startswith("-")]
    if not operands or arguments[0].startswith(("=", ":", ".")):
        return False
    if hit.span or hit.in_code_block:
        return True
    could_be_called = operands if arguments[0].startswith("-") else operands[:1]
    return any(re.search(r"^\$|\w[.@]\w", word) for word in could_be_called)


def _is_call(hit: Hit) -> bool:
    if hit.text.startswith("/dev/"):
        return True
    if hit.text == "fetch(":
        # A method or a Python function of that name is the program's own.
        own = re.search(r"(?<!window)(?<!globalThis)\.$|\b(?:def|function) $", hit.before)
        if own or hit.source.file.endswith(".py") or hit.source.kind == "shell":
            return hit.source.kind == "shell" and "node" in hit.before
    # A sentence that names an API, or an example that calls the application's own route, is about
    # how to write code.
    return hit.source.kind != "prose" or (_is_run(hit) and not re.match(r"[\"'`]/\w", hit.after))


def _is_run(hit: Hit) -> bool:
    span = hit.span
    return hit.in_code_block or bool(
        span and re.match(r"(?:python|node|ruby|perl|deno|bun)\S* -", span.text)
    )
