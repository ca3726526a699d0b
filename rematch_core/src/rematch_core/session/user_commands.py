"""Whether shell text or a program's code runs a command that is for the user only."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile

from rematch_core.shell import SimpleCommand, simple_commands
from rematch_core.shell.programs import INTERPRETER, SHELL, launched, operands, program_name

_OURS = ("rematch", "rematch_core", "rematch_core.__main__", "rematch-core")
_SCHEDULERS = ("at", "batch", "crontab")
#: These run their arguments, in another terminal or at another time.
_RELAYS = ("tmux", "screen", "script", "expect", "ssh", "su", "systemd-run", "parallel")
_OTHER_SHELLS = ("pwsh", "powershell", "cmd")
_NAMING_OPTIONS = ("-s", "-t", "-n", "-S", "-L", "-l", "--unit")
_GAP = r"""[\s"',\[]+"""
_PROGRAM = r"\brematch(?:_core|-core|\.exe)?\)?"
_STARTS_PROCESS = re.compile(
    r"subprocess|child_process|pexpect|\b(?:system|popen|spawn|exec)\w*\s*[(\"']"
    r"|sys\.argv\s*=|do (?:shell )?script|\$`|\bDeno\.Command|^\s*!",
    re.MULTILINE,
)
#: The start of a string, or of a command inside one.
_COMMAND_START = (
    r"""(?:(?<!,)(?<!, )["']|[!;&|]|\$`|(?:\b(?:uvx|uv run|pipx run)|-m|["']run["'])["', ]+)"""
    r" ?(?:[\w.~/-]{0,200}/)?"
)
_DEPTH = 3


def run_by_line(line: str, user_only: Sequence[str], depth: int = 0) -> str:
    """The name of the first such command that the line runs; empty if there is none."""
    commands = simple_commands(line)
    piped = any(map(_runs_its_input, commands))
    for command in commands:
        if not command.words:
            continue
        words = launched([*_expanded(command.words[0], line), *command.words[1:200]])
        program = program_name(words[0])
        found = ""
        if program in _OURS:
            found = _command_of(words[1:], user_only)
        elif program.endswith("awk") or (
            INTERPRETER.fullmatch(program) and program not in _OTHER_SHELLS
        ):
            found = run_by_code(command.text, user_only)
        elif piped and not command.writes and program in ("echo", "printf", "cat", *_SCHEDULERS):
            found = named_in(command.text, user_only)
        elif depth < _DEPTH and " " in words[0]:  # watch 'rematch off'
            found = run_by_line(words[0], user_only, depth + 1)
        elif depth < _DEPTH:
            scripts = _scripts(program, words[1:])
            runs = (run_by_line(script, user_only, depth + 1) for script in scripts)
            found = next(filter(None, runs), "")
        if found:
            return found
    return ""


def run_by_code(code: str, user_only: Sequence[str]) -> str:
    return named_in(code, user_only, _COMMAND_START) if _STARTS_PROCESS.search(code) else ""


def named_in(text: str, user_only: Sequence[str], after: str = "") -> str:
    """The first such command that `text` spells out, directly `after` a pattern."""
    for mention in re.finditer(after + _PROGRAM + _GAP, text):
        rest = text[mention.end() : mention.end() + 1000].partition("\n")[0]
        if found := _command_of(re.findall(r"[\w-]+", rest), user_only):
            return found
    return ""


def _command_of(arguments: Sequence[str], user_only: Sequence[str]) -> str:
    if {"--help", "-h"} & set(takewhile(lambda word: word != "--", arguments)):
        return ""
    given = operands(arguments)
    names = {argument.partition("=")[0] for argument in arguments}
    for name in user_only:
        path = operands(name.split())
        options = set(name.split()) - set(path)
        if given[: len(path)] == path and options <= names:
            return name
    return ""


def _expanded(word: str, line: str) -> list[str]:
    """`rematch`, for the `$R` of `R=rematch; $R off`."""
    variable = re.fullmatch(r"\$\{?(\w+)\}?", word)
    value = variable and re.search(
        rf"""\b{variable[1]}=("[^"]*"|'[^']*'|\$\([^)]*\)|[^\s;]+)""", line
    )
    if not value:
        return [word]
    text = value[1].strip("\"'")
    return [text] if text.startswith("$(") else text.split() or [word]


def _runs_its_input(command: SimpleCommand) -> bool:
    if command.program in _SCHEDULERS:
        return "-l" not in command.words
    if not SHELL.fullmatch(command.program):
        return False
    script = operands(command.words[1:])
    return "-s" in command.words or not script or script[0].startswith(("$(", "<("))


def _scripts(program: str, arguments: Sequence[str]) -> Iterator[str]:
    """The shell text that a relay, or a shell behind a launcher, is given."""
    if program == "env":
        yield from (script for option, script in pairwise(arguments) if option == "-S")
    relays = program in _RELAYS or program in _OTHER_SHELLS
    if not relays and not SHELL.fullmatch(program):
        return
    for index, word in enumerate(arguments):
        if index and arguments[index - 1] in _NAMING_OPTIONS:
            continue
        if " " in word:
            yield re.sub(r"^spawn ", "", word)
        elif relays and program_name(word) in _OURS:
            yield " ".join(arguments[index:])
