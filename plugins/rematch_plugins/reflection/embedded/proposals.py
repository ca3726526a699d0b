"""Writing a rule down as a proposal. Its text is never paraphrased."""

import hashlib
import re

from rematch_core.api import Json, Matcher, Proposal, ToolCall, name_from, one_line, slug
from rematch_plugins.reflection.embedded.rules import Rule

#: Programs that are as often run with `python -m`.
_MODULES = (
    "pip",
    "pytest",
    "unittest",
    "black",
    "flake8",
    "isort",
    "mypy",
    "pylint",
    "ruff",
    "tox",
    "nox",
)
_NAME_WORDS = 6
#: As much as a trigger line can hold.
LONGEST_LINE = 1024


def propose(words: str, rule: Rule | None, *, remembered: bool) -> Proposal:
    """The user's own words, as they stand.

    `rule` is what they mean, if they were understood whole.
    """
    title = words
    if rule and not remembered:
        title = f"use {rule.good}" if rule.good else f"avoid {rule.bad}"
    name = _name(title)
    predicates = _predicates(rule) if rule else {"when": {"always": True}}
    line = _line(words)
    laws = [] if line == " ".join(words.split()) else [words]
    return Proposal.model_validate({"name": name, "description": line, "laws": laws, **predicates})


def _name(text: str) -> str:
    return (
        slug(name_from(text, _NAME_WORDS))
        or f"rule-{hashlib.sha256(text.encode()).hexdigest()[:6]}"
    )


def _line(words: str) -> str:
    """Agents act on the line alone, so a part of a rule must not pass for all of it."""
    line = " ".join(words.split())
    if len(line) <= LONGEST_LINE:
        return line
    return f"Read this whole rule before you start. It begins: {one_line(line, 300)}"


def _predicates(rule: Rule) -> Json:
    if rule.extension:
        path = f"{escaped(rule.extension)}$"
        good = _word(rule.good)
        bad = _word(rule.bad)
        return {
            "when": {"path": path, "content": f"{bad}|{good}"},
            "mistake": {"path": path, "content": bad},
        }
    mistake = _mistake(rule)
    # A prohibition's situation is one step wider than the mistake: `git push` for
    # `git push --force`.
    wider = rule.bad.rpartition(" ")[0]
    if rule.good:
        return {"when": {"command": _command(rule.bad, rule.good)}, "mistake": mistake}
    return {"when": {"command": _command(wider)} if wider else {"always": True}, "mistake": mistake}


def _mistake(rule: Rule) -> Json | None:
    """None if no pattern can tell the two apart, as with one program under two paths."""
    wide: Json = {"command": _command(rule.bad)}
    good, bad = (ToolCall(tool="shell", command=command) for command in (rule.good, rule.bad))
    narrow = wide | {"unless": {"command": rf"^{escaped(rule.good)}(\s|$)"}}
    return next(
        (
            spec
            for spec in (wide, narrow)
            if Matcher(spec).matches(bad) and not Matcher(spec).matches(good)
        ),
        None,
    )


def _command(*commands: str) -> str:
    forms = [re.sub(r"^pip3?\b", "pip3?", escaped(command)) for command in commands]
    module = (
        r"(python[\d.]* -m )?" if any(command.startswith(_MODULES) for command in commands) else ""
    )
    return rf"^{module}{forms[0] if len(forms) == 1 else '(' + '|'.join(forms) + ')'}(\s|$)"


def _word(name: str) -> str:
    return rf"(^|\W){escaped(name)}(\W|$)"


def escaped(text: str) -> str:
    """For a pattern that people read, so spaces and hyphens stay as they are."""
    return re.sub(r"[\\.^$*+?()\[\]{}|]", r"\\\g<0>", text)
