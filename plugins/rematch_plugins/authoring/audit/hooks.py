"""The hook that would enforce a written rule, where its wording names a command, a path
or a call.
"""

import re
from collections.abc import Iterator

from rematch_core.api import Json

_PROGRAMS = frozenset(
    """black bun bunx cargo conda curl docker eslint gh git go gradle grep helm jest kubectl make
    mise mvn mypy node nox npm npx pip pip3 pnpm poetry prettier pytest python python3 rm ruff sed
    sudo terraform tox tsc uv vitest wget yarn""".split()  # noqa: SIM905
)
_ALSO_WORDS = ("go", "make", "node", "black", "python")
_NAMES = r"(?P<names>(?:`[^`]+`|[\w-]+)(?:(?:,? (?:or|nor) |, |/)(?:`[^`]+`|[\w-]+))*)"
#: "It does not use `git reset`" describes, and forbids nothing.
_NO = (
    r"\b(?:never|don't|do not|must not|(?<!does )(?<!did )(?<!is )not|no|avoid|instead of|"
    r"rather than)"
)
_FORBIDDEN = re.compile(
    rf"{_NO}(?: ever)?(?: (?:use|run|call|add|leave|using|running))?:? {_NAMES}", re.I
)
_UNTOUCHED = re.compile(
    rf"{_NO} (?:hand-)?(?:edit|modify|touch|change)(?: \w+){{0,3}}? (?=`){_NAMES}", re.I
)
_REQUIRED = re.compile(r"\brun `(?P<command>[^`]+)`", re.I)
_BEFORE_STEP = re.compile(r"\bbefore (?:you |each |every |any )?(commit|push)", re.I)
_AFTER_EDITS = re.compile(
    rf"\bafter (?:\w+ ){{0,2}}(?:chang|edit)|\bbefore (?:you )?finish|{_BEFORE_STEP.pattern}", re.I
)
#: A hook cannot tell whether the user asked, or whether a condition holds.
_EXCEPTION = re.compile(
    r"\b(?:unless|except|without|if|when|until|while|outside)\b|^(?:in|for) ", re.I
)
#: Nor can it tell a purpose or a place, as in "never use sed to read a file".
_QUALIFIER = re.compile(r" (?:in|on|for|to|from) (?!this (?:repo|project))", re.I)


def hook_for(rule: str) -> Json | None:
    """The `hook` of an entry.json, without its message."""
    required = _REQUIRED.search(rule)
    if required and _AFTER_EDITS.search(rule) and not re.search(_NO, rule[: required.end()], re.I):
        expect = {"command": _command(re.split(r"&&|[;|]", required["command"])[0])}
        hook: Json = {"mode": "require", "after": {"tool": "edit|write"}, "expect": expect}
        if step := _BEFORE_STEP.search(rule):
            hook["before"] = {"command": rf"^git {step[1].lower()}(\s|$)"}
        return hook
    if _EXCEPTION.search(rule):
        return None
    names = [name for name, quoted in _named(_UNTOUCHED, rule) if quoted]
    paths = [name for name in names if re.fullmatch(r"\S*[./]\S*", name)]
    if paths:
        return {
            "mode": "block",
            "match": {"tool": "edit|write", "path": "|".join(map(_path, paths))},
        }
    named = list(_named(_FORBIDDEN, rule))
    commands = [
        name
        for name, quoted in named
        if name.split()[0] in _PROGRAMS and (quoted or name not in _ALSO_WORDS)
    ]
    if commands:
        match: Json = {"command": "|".join(map(_command, commands))}
        # "Never `npm test`; run `npm test -- --run`" forbids only the shorter form.
        spans = [span for span in re.findall(r"`([^`]+)`", rule) if span not in commands]
        starts = tuple(f"{command} " for command in commands)
        allowed = [span for span in spans if span.startswith(starts)]
        if allowed:
            match["unless"] = {"command": "|".join(map(_command, allowed))}
        return {"mode": "block", "match": match}
    calls = [
        name.removesuffix("()")
        for name, quoted in named
        if re.fullmatch(r"[\w.]+\(\)|console\.\w+", name)
    ]
    content = "|".join(rf"\b{_escaped(call)}\(" for call in calls)
    if not calls:
        return None
    return {"mode": "block", "match": {"tool": "edit|write", "content": content}}


def _named(form: re.Pattern[str], rule: str) -> Iterator[tuple[str, bool]]:
    for found in form.finditer(rule):
        rest = rule[found.end() :]
        if _QUALIFIER.match(rest):
            continue
        # A comma need not join a list: in "never npm, pnpm is required", pnpm is not forbidden.
        is_list = re.search(r" n?or ", found["names"]) or (
            found["names"].count("`, `") > 1 and rest in ("", ".")
        )
        listed = found["names"] if is_list else found["names"].partition(", ")[0]
        for quoted, bare in re.findall(r"`([^`]+)`|([\w-]+)", listed):
            if quoted.strip() or bare:
                yield quoted.strip() or bare, bool(quoted)


def _command(command: str) -> str:
    words = [word for word in command.split() if not re.match(r"<|\.\.\.", word)]
    pattern = "^"
    for position, word in enumerate(words):
        if position:
            if word.startswith("-"):
                pattern += r" (.* )?"
            else:
                pattern += " "
        pattern += _escaped(word)
    return pattern + r"(\s|$)"


def _path(path: str) -> str:
    pattern = re.sub(r"(\\\*)+", ".*", _escaped(path.removeprefix("./")))
    return f"(^|/){pattern}" + ("" if path.endswith("/") else "($|/)")


def _escaped(text: str) -> str:
    return re.sub(r"[\\.^$*+?()\[\]{}|]", r"\\\g<0>", text)
