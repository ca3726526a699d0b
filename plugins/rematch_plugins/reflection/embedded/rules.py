"""Checking a statement against the trace: the agent must really have done what the user
is ruling out.
"""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rematch_core.api import Exchange, ToolCall, simple_commands
from rematch_plugins.reflection.embedded.statements import Statement, statements

#: Programs that stand in for one another, so that "we use pnpm here" can name what it replaces.
FAMILIES = {
    "managing JavaScript packages": "npm pnpm yarn bun",
    "running JavaScript tools": "npx pnpx bunx",
    "managing Python packages": "pip pip3 uv poetry pipenv pdm conda mamba",
    "running Python": "python python3 uv",
    "running Python tests": "pytest unittest tox nox",
    "running JavaScript tests": "jest vitest mocha",
    "formatting or linting Python": "black ruff flake8 isort pylint yapf",
    "formatting or linting JavaScript": "eslint biome prettier oxlint",
    "checking types": "mypy pyright ty",
    "searching text": "grep rg ag ack",
    "finding files": "find fd",
    "working with containers": "docker podman nerdctl docker-compose",
    "running project tasks": "make just task",
    "building": "mvn mvnw gradle gradlew",
    "managing infrastructure": "terraform tofu",
    "using version control": "git jj hg",
}
_KNOWN = {program for members in FAMILIES.values() for program in members.split()}
_EVERYDAY = {
    "awk",
    "cat",
    "cd",
    "cp",
    "diff",
    "echo",
    "head",
    "less",
    "ls",
    "mv",
    "sed",
    "tail",
    "tree",
    "wc",
}
_PYTHON = re.compile(r"python[\d.]*")
#: How many of the agent's latest calls a correction can be about.
_RECENT = 30


@dataclass(frozen=True)
class Rule:
    good: str
    bad: str
    #: For a rule about code that is written, the extension of the files; empty for one about
    #: commands.
    extension: str = ""
    offending: str = ""
    corrected: str = ""

    @property
    def situation(self) -> str:
        pair = {_program(self.good), _program(self.bad)}
        named = (
            name
            for name, members in FAMILIES.items()
            if len(pair) == 2 and pair <= set(members.split())
        )
        return next(named, "")


def borne_out(statement: Statement, exchange: Exchange) -> Rule | None:
    before = exchange.before[-_RECENT:][::-1]
    after = exchange.after[:_RECENT]
    return _about_commands(statement, before, after) or _about_code(statement, before, after)


def on_trust(statement: Statement) -> Rule | None:
    """For `remember:`, which needs no trace: a rule if both sides are well-known programs."""
    good = statement.good.lower()
    bad = statement.bad.lower()
    return Rule(good, bad) if good != bad and {good, bad} <= _KNOWN else None


def is_understood(statement: Statement, rule: Rule) -> bool:
    """Unquoted words after a program may be a condition, as in "use pnpm locally",
    unless they were run.
    """
    return statement.whole and (statement.exact or " " not in rule.good or bool(rule.corrected))


def _about_commands(
    statement: Statement, before: Sequence[ToolCall], after: Sequence[ToolCall]
) -> Rule | None:
    good = statement.good and _replacement(statement, after)
    if statement.good and not good:
        return None
    bad = statement.bad or (_rival(good, before) if good else "")
    bad = bad if _running(bad, before) else bad.lower()
    offending = next(
        (call for call in before if _running(bad, [call]) and not _covers(good, bad, call)), None
    )
    if not offending or good == bad:
        return None
    # "Don't run the tests" is usually about the moment. "Never run `git stash`" is a rule.
    if not statement.lasting and (not good or _is_about_the_moment(statement, good, bad)):
        return None
    corrected = next(
        (
            c
            for c in after
            if _running(good, [c]) and (_covers(good, bad, c) or not _running(bad, [c]))
        ),
        None,
    )
    return Rule(good, bad, offending=offending.id, corrected=corrected.id if corrected else "")


def _is_about_the_moment(statement: Statement, good: str, bad: str) -> bool:
    """Another way to look at a file, or the same program on another target."""
    retargeted = _program(good) == _program(bad) and not good.startswith(bad + " -") and " " in bad
    return _program(bad) in _EVERYDAY or (
        retargeted and (statement.order or bool(re.search(r" \S*[./]", good + bad)))
    )


def _covers(good: str, bad: str, call: ToolCall) -> bool:
    """Whether the call is already the wanted form of the unwanted command:
    `npm test -- --run` and `npm test`.
    """
    return good.startswith(bad + " ") and _running(good, [call])


def _replacement(statement: Statement, after: Sequence[ToolCall]) -> str:
    """`good` if it is surely a command: quoted, run afterwards, or a well-known program."""
    good = statement.good
    if statement.exact or _running(good, after):
        return good
    words = good.lower().split()
    well_known = _program(words[0]) in _KNOWN and len(words) <= (2 if statement.bad else 1)
    return " ".join(words) if well_known or _running(" ".join(words), after) else ""


def _rival(good: str, before: Sequence[ToolCall]) -> str:
    """The program that the agent has just used for the same job."""
    wanted = _program(good)
    for members in (members.split() for members in FAMILIES.values()):
        used = [
            name
            for call in before
            for words in _invocations(call)
            if (name := _program(words[0])) in members
        ]
        if wanted in members and used and wanted not in used:
            return used[0]
    return ""


def _about_code(
    statement: Statement, before: Sequence[ToolCall], after: Sequence[ToolCall]
) -> Rule | None:
    """Without "always" or the like, a swap of two names in code is part of the task."""
    good = statement.good
    bad = statement.bad
    if not (statement.lasting and good and bad) or bad in good or " " in good + bad:
        return None
    offending = next((call for call in before if call.paths and _writes(bad, call)), None)
    corrected = next(
        (call for call in after if _writes(good, call) and not _writes(bad, call)), None
    )
    extension = os.path.splitext(offending.paths[0])[1] if offending else ""
    if not (offending and corrected and re.fullmatch(r"\.\w+", extension)):
        return None
    return Rule(good, bad, extension, offending.id, corrected.id)


def _writes(name: str, call: ToolCall) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", call.content))


def _program(command: str) -> str:
    return command.partition(" ")[0].rpartition("/")[2]


def _invocations(call: ToolCall) -> Iterator[tuple[str, ...]]:
    if not call.command:
        return
    for command in simple_commands(call.command):
        if (
            _PYTHON.fullmatch(command.program)
            and command.words[1:2] == ("-m",)
            and command.words[2:]
        ):
            yield command.words[2:]
        if command.words:
            yield command.words


def _running(command: str, calls: Sequence[ToolCall]) -> bool:
    wanted = tuple(_same_pip(command).split())
    starts = (words[: len(wanted)] for call in calls for words in _invocations(call))
    return bool(wanted) and any((_same_pip(start[0]), *start[1:]) == wanted for start in starts)


def _same_pip(command: str) -> str:
    return re.sub(r"^pip3\b", "pip", command)


def rule_in(line: str) -> Rule | None:
    """What an entry's line states, if that is understood whole."""
    for statement in statements(line):
        rule = on_trust(statement)
        if rule and is_understood(statement, rule):
            return rule
    return None
