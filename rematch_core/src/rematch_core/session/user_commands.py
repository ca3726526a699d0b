"""Whether shell text or a program's code runs a command that is for the user only."""

import re
from collections.abc import Iterator, Sequence

from rematch_core.shell import SimpleCommand, simple_commands
from rematch_core.shell.programs import INTERPRETER, SHELL, launched, operands, program_name

_OURS = ("rematch", "rematch_core", "rematch-core")
_SCHEDULERS = ("at", "batch", "crontab")
#: These run their arguments, in another terminal or at another time.
_RELAYS = ("tmux", "screen", "script", "expect", "ssh", "su", "watch", "systemd-run", "parallel")
_NAMING_OPTIONS = ("-s", "-t", "-n", "-S", "-L", "-l", "--unit")
_GAP = r"""[\s"',\[]+"""
_PROGRAM = r"\brematch(?:_core|-core|\.exe)?\)?"
_STARTS_PROCESS = re.compile(
    r"subprocess|child_process|pexpect|\b(?:system|popen|spawn|exec)\w*\s*[(\"']"
    r"|do (?:shell )?script|\$`|\bDeno\.Command|^\s*!",
    re.MULTILINE,
)
#: The start of a string, or of a command inside one.
_COMMAND_START = r"""(?:["'!;&|]|\$`|\buvx|\brun|-m)\s*(?:[\w.~/-]{0,200}/)?"""
_DEPTH = 3


def run_by_line(line: str, user_only: Sequence[str], depth: int = 0) -> str:
    """The name of the first such command that the line runs; empty if there is none."""
    commands = simple_commands(line)
    piped = any(map(_runs_its_input, commands))
    for command in commands:
        words = launched(command.words[:200])
        if not words:
            continue
        program = program_name(_expanded(words[0], line))
        found = ""
        if program in _OURS:
            found = _command_of(words[1:], user_only)
        elif INTERPRETER.fullmatch(program):
            found = run_by_code(command.text, user_only)
        elif piped and program in ("echo", "printf", "cat", *_SCHEDULERS):
            found = named_in(command.text, user_only)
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
    if "--help" in arguments or "-h" in arguments:
        return ""
    given = operands(arguments)
    for name in user_only:
        path = operands(name.split())
        options = set(name.split()) - set(path)
        if given[: len(path)] == path and options <= set(arguments):
            return name
    return ""


def _expanded(word: str, line: str) -> str:
    """`rematch`, for the `$R` of `R=rematch; $R off`."""
    variable = re.fullmatch(r"\$\{?(\w+)\}?", word)
    value = variable and re.search(rf"""\b{variable[1]}=["']?(\$\([^)]*\)|[^\s;"']+)""", line)
    return value[1] if value else word


def _runs_its_input(command: SimpleCommand) -> bool:
    if command.program in _SCHEDULERS:
        return "-l" not in command.words
    return bool(SHELL.fullmatch(command.program)) and not operands(command.words[1:])


def _scripts(program: str, arguments: Sequence[str]) -> Iterator[str]:
    """The shell text that a relay, or a shell behind a launcher, is given."""
    if program not in _RELAYS and not SHELL.fullmatch(program):
        return
    for index, word in enumerate(arguments):
        if index and arguments[index - 1] in _NAMING_OPTIONS:
            continue
        if " " in word:
            yield re.sub(r"^spawn ", "", word)
        elif program in _RELAYS and program_name(word) in _OURS:
            yield " ".join(arguments[index:])
