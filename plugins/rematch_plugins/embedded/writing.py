"""Writing a rule down as a proposal."""

import hashlib
import re

from rematch_core.api import Json, Matcher, Proposal, ToolCall, one_line, slug
from rematch_plugins.embedded.rules import Rule

#: Programs that are as often run with `python -m`.
_MODULES = ("pip", "pytest", "unittest", "black", "flake8", "isort", "mypy", "pylint", "ruff", "tox", "nox")
_NAME_WORDS = 6


def propose_rule(rule: Rule) -> Proposal:
    good, bad = (f"`{name}`" if re.search(r"\W", name) else name for name in (rule.good, rule.bad))
    if not rule.good:
        return _proposal(
            f"avoid {rule.bad}", f"When running commands here, never run {bad}.", f"Never run {bad}.", rule
        )
    situation = f"writing {rule.extension} files" if rule.extension else rule.situation or "running commands"
    description = f"When {situation} here, use {good}, never {bad}."
    return _proposal(f"use {rule.good}", description, f"Use {good} instead of {bad}.", rule)


def propose_remembered(text: str, rule: Rule | None) -> Proposal:
    """The user's own words, as they stand."""
    name = slug(" ".join(text.split()[:_NAME_WORDS])) or f"rule-{hashlib.sha256(text.encode()).hexdigest()[:6]}"
    return _proposal(name, one_line(text, 400), text, rule)


def _proposal(name: str, description: str, law: str, rule: Rule | None) -> Proposal:
    predicates = _predicates(rule) if rule else {"when": {"always": True}}
    return Proposal.model_validate({"name": slug(name), "description": description, "laws": [law], **predicates})


def _predicates(rule: Rule) -> Json:
    if rule.extension:
        path, (good, bad) = f"{_escaped(rule.extension)}$", map(_word, (rule.good, rule.bad))
        return {"when": {"path": path, "content": f"{bad}|{good}"}, "mistake": {"path": path, "content": bad}}
    mistake = _mistake(rule)
    # A prohibition's situation is one step wider than the mistake: `git push` for `git push --force`.
    wider = rule.bad.rpartition(" ")[0]
    if rule.good:
        return {"when": {"command": _command(rule.bad, rule.good)}, "mistake": mistake}
    return {"when": {"command": _command(wider)} if wider else {"always": True}, "mistake": mistake}


def _mistake(rule: Rule) -> Json | None:
    """None if no pattern can tell the two apart, as with one program under two paths."""
    wide: Json = {"command": _command(rule.bad)}
    good, bad = (ToolCall(tool="shell", command=command) for command in (rule.good, rule.bad))
    narrow = wide | {"unless": {"command": rf"^{_escaped(rule.good)}(\s|$)"}}
    return next(
        (spec for spec in (wide, narrow) if Matcher(spec).matches(bad) and not Matcher(spec).matches(good)), None
    )


def _command(*commands: str) -> str:
    forms = [re.sub(r"^pip3?\b", "pip3?", _escaped(command)) for command in commands]
    module = r"(python[\d.]* -m )?" if any(command.startswith(_MODULES) for command in commands) else ""
    return rf"^{module}{forms[0] if len(forms) == 1 else '(' + '|'.join(forms) + ')'}(\s|$)"


def _word(name: str) -> str:
    return rf"(^|\W){_escaped(name)}(\W|$)"


def _escaped(text: str) -> str:
    return re.sub(r"[\\.^$*+?()\[\]{}|]", r"\\\g<0>", text)
