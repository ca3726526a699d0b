"""Whether a prompt speaks of a mistake, and whether it asks for it."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePosixPath

from rematch_core.api import Json, Matcher, ToolCall, own_words, simple_commands

#: Their subcommands are as different as programs are.
_TOOLBOXES = ("git", "gh")
_CLAUSE_END = re.compile(r"[,;:!?.](?:\s|$)|[\n，。；！？]|\bbut\b")
_OBJECTION = re.compile(
    r"n['’]t\b|\b(?:not|no|dont|never|stop|avoid|without|instead of|rather than|why|"
    r"pas|jamais|sans|pourquoi|nicht|keine?|nie|ohne|warum|nunca|não|sin|sem|не|нельзя)\b|"
    r"不|別|别|勿|ない|禁止|말고",
    re.IGNORECASE,
)
#: These deny what stands before them too, as in "npm is banned".
_VERDICT = re.compile(
    r"n['’]t (?:allowed|ok|used)|\b(?:is not|wrong|banned|forbidden|again)\b|ない|禁止|말고",
    re.IGNORECASE,
)
#: What stands before a command that is asked for, and not before "the npm package".
_REQUEST = re.compile(
    r"(?:^|[-`用]|\b(?:use|using|run|try|with|via|and|then|now|just|please|to|you|git|gh|"
    r"utilise[rz]?|lance[rz]?|avec|usa|con|com|nutze|benutze|verwende|mit))\s*$",
    re.IGNORECASE,
)
_LONGEST_PROMPT = 4000


def mentions(prompt: str, mistake: Json, call: ToolCall) -> bool:
    return any(True for _ in _mentions(prompt, mistake, call))


def asks_for(prompt: str, mistake: Json, call: ToolCall) -> bool:
    """As "use npm, just this once" does for `npm install`, and "use pnpm, not npm" does not."""
    found = list(_mentions(prompt, mistake, call))
    if any(_OBJECTION.search(lead) or _VERDICT.search(rest) for lead, rest in found):
        return False
    if mistake.get("command"):
        return any(_REQUEST.search(lead) for lead, _ in found)
    return bool(found)


def _mentions(prompt: str, mistake: Json, call: ToolCall) -> Iterator[tuple[str, str]]:
    """For each mention, the words of its clause before and after it."""
    names = [rf"(?<![a-z0-9_]){re.escape(name)}(?![a-z0-9_])" for name in _names(mistake, call)]
    content = Matcher({"content": mistake.get("content")})
    for clause in _CLAUSE_END.split(own_words(prompt)[:_LONGEST_PROMPT]):
        if names and (found := re.search("|".join(names), clause, re.IGNORECASE)):
            yield clause[: found.start()], clause[found.end() :]
        elif content.describes_calls and content.matches(replace(call, content=clause, lines=())):
            yield clause, ""


def _names(mistake: Json, call: ToolCall) -> list[str]:
    """What a person would call the part of the call that makes it a mistake."""
    if mistake.get("content"):
        return []
    matcher = Matcher(mistake)
    if not mistake.get("command"):
        paths = (path for path in call.paths if matcher.matches(replace(call, paths=[path])))
        return [PurePosixPath(path).name for path in paths]
    return [
        _command_name(command.words, mistake["command"])
        for command in simple_commands(call.command)
        if command.words and matcher.matches(replace(call, command=command.text))
    ]


def _command_name(words: tuple[str, ...], pattern: str) -> str:
    program, *arguments = words
    flags = [word for word in arguments if word.startswith("-") and word.strip("-")]
    if spelled := [flag for flag in flags if flag in pattern.replace("\\", "")]:
        return spelled[-1].lstrip("-")
    if program in _TOOLBOXES:
        return next((word for word in reversed(arguments) if _spells(pattern, word)), program)
    return PurePosixPath(program).name or program


def _spells(pattern: str, word: str) -> bool:
    return word.isalpha() and len(word) > 1 and word in pattern
