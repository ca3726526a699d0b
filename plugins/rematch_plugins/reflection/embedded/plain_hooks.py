"""The hook that a written rule plainly asks for. A rule with any condition gets none."""

import re
from collections.abc import Iterator

from rematch_core.api import Json, Matcher, ToolCall
from rematch_plugins.modes.enforcement import narrowed
from rematch_plugins.reflection.embedded.conditions import (
    confines,
    has_condition,
    may_narrow,
    without_reason,
)
from rematch_plugins.reflection.embedded.proposals import escaped

_PROGRAMS = frozenset(
    """black bun bunx cargo conda curl docker eslint gh git go gradle grep helm jest kubectl make
    mise mvn mypy node nox npm npx pip pip3 pnpm poetry prettier pytest python python3 rm ruff sed
    sudo terraform tox tsc uv vitest wget yarn""".split()  # noqa: SIM905
)
#: Agents write `-f` and `--force` alike, so a rule about one is about both.
_FORCED_BY_F = frozenset(
    f"git {verb}" for verb in ("add", "branch", "checkout", "clean", "push", "rm", "switch", "tag")
)
_FORCE = "(--force|-[a-z]*f[a-z]*)"
_ALSO_WORDS = ("go", "make", "node", "black", "python")
_NAMES = r"(?P<names>(?:`[^`]+`|[\w-]+)(?:(?:,? (?:or|nor) |, |/)(?:`[^`]+`|[\w-]+))*)"
_LABEL = r"[\w /-]{1,30}: "
#: Only a sentence that opens as an order is one. "A search tool, not grep" describes.
_OPENING = rf"^(?:{_LABEL})?(?:you |please |always )*"
_NEVER = r"(?:never|don't|do not|must not|must never|avoid|no)(?: ever)?"
_VERB = r"(?: (?:use|run|call|add|leave|using|running))?:?"
_PREFERENCE = r"(?:use|run|prefer) (?:`[^`]+`|[\w-]+),? [(—–-]? ?"
_INSTEAD = rf"(?:and |but )?(?:not|instead of|rather than|{_NEVER})"
_FORBIDDEN = re.compile(rf"{_OPENING}(?:{_PREFERENCE}{_INSTEAD}|{_NEVER}){_VERB} {_NAMES}", re.I)
_UNTOUCHED = re.compile(
    rf"{_OPENING}{_NEVER} (?:manually |hand-)?(?:edit|modify|touch|change)"
    rf"(?: (?:the|any|generated|files?|anything|in|under))* (?=`){_NAMES}",
    re.I,
)
#: What may follow the names. Anything else could narrow the rule, as in "never use sed to read".
_ENDING = re.compile(
    r"(?: (?:by hand|manually|directly|calls?|commands?|here|in this (?:repo\w*|project)))*"
    r"\)?(?:[.!]?$|[;,:] | [—–-] | because )",
    re.I,
)
_OCCASION = (
    r"(?:before (?:you |each |every |any )?(?:(?:commit|push|finish)\w*|`?git (?:commit|push)`?)"
    r"|after (?:(?:any|all|every|each|making|code) ){0,2}(?:chang|edit)\w*)"
)
_RUN = r"run `(?P<command>[^`]+)`(?: and fix (?:\w+ ){0,2}(?:error|failure|warning)s?)?"
_REQUIRED = (
    re.compile(rf"{_OPENING}{_RUN} (?P<occasion>{_OCCASION})[.!]?$", re.I),
    re.compile(rf"{_OPENING}(?P<occasion>{_OCCASION})[,:]? (?:always )?{_RUN}[.!]?$", re.I),
)
#: With no backticks, a path is known by a closing slash, or by a slash and an extension.
_BARE_PATH = re.compile(r"(?<= )(?:[\w.*-]+/)+(?:[\w.*-]*\.\w+)?(?=[.!,;]?(?: |$))")
_FOLDER = re.compile(r" (?:in|under) `?(?P<path>(?:[\w.-]+/)+)`?[.!]?$")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[A-Z`])")


def hook_for(rule: str) -> Json | None:
    """The `hook` of an entry.json, without its message."""
    rule = rule.replace("**", "").replace("’", "'")
    if has_condition(rule):
        return None
    for sentence in _SENTENCE_END.split(rule):
        match = _untouched(sentence) or _forbidden(sentence, rule) or _in_folder(sentence)
        hook = {"mode": "block", "match": narrowed(match)} if match else _required(sentence)
        if hook:
            return None if _is_narrowed(hook, sentence, rule) else hook
    return None


def _is_narrowed(hook: Json, sentence: str, rule: str) -> bool:
    """By a label before the order, or by the words beside it."""
    label = re.match(_LABEL, sentence)
    # In "Never run: `make`", what looks like a label is the order itself.
    if label and confines(label[0]) and not re.fullmatch(rf"{_NEVER}{_VERB} ", label[0], re.I):
        return True
    remarks = without_reason(f"{_after_the_order(sentence)}. {rule.replace(sentence, '')}")
    if may_narrow(remarks):
        return True
    # In "Never npm. Publishing needs npm", the remark asks for what the hook would deny.
    return "match" in hook and any(map(Matcher(hook["match"]).matches, _calls_in(remarks)))


def _after_the_order(sentence: str) -> str:
    sentence = _BARE_PATH.sub(r"`\g<0>`", sentence)
    for form in (_UNTOUCHED, _FORBIDDEN):
        if found := form.match(sentence):
            end = found.start("names") + len(_listed(found))
            return sentence[end:] if _ENDING.match(sentence, end) else ""
    return ""


def _calls_in(remarks: str) -> Iterator[ToolCall]:
    for quoted, bare in re.findall(r"`([^`]+)`|([\w./-]*[\w/])", remarks):
        name = quoted or bare
        yield ToolCall(tool="shell", command=name)
        yield ToolCall(tool="edit", paths=(name,), content=f"{name.removesuffix('()')}(")


def _required(sentence: str) -> Json | None:
    required = next(filter(None, (form.match(sentence) for form in _REQUIRED)), None)
    if not required:
        return None
    expect = {"command": _wanted_pattern(re.split(r"&&|[;|]", required["command"])[0])}
    hook: Json = {"mode": "require", "after": {"tool": "edit|write"}, "expect": expect}
    if step := re.search("commit|push", required["occasion"].lower()):
        hook["before"] = {"command": rf"^git {step[0]}(\s|$)"}
    return hook


def _untouched(sentence: str) -> Json | None:
    sentence = _BARE_PATH.sub(r"`\g<0>`", sentence)
    names = [name for name, quoted in _named(_UNTOUCHED, sentence) if quoted]
    paths = [name for name in names if re.fullmatch(r"\S*[./]\S*", name)]
    if not paths:
        return None
    return {"tool": "edit|write", "path": "|".join(map(_path, paths))}


def _forbidden(sentence: str, rule: str) -> Json | None:
    named = list(_named(_FORBIDDEN, sentence))
    commands = [
        name
        for name, quoted in named
        if name.split()[0] in _PROGRAMS and (quoted or name not in _ALSO_WORDS)
    ]
    if commands:
        return _against(commands, rule)
    calls = [n.removesuffix("()") for n, _ in named if re.fullmatch(r"[\w.]+\(\)|console\.\w+", n)]
    if not calls:
        return None
    content = "|".join(rf"\b{escaped(call)}\(" for call in calls)
    return {"tool": "edit|write", "content": content, "unless": {"path": r"\.(md|mdx|rst|txt)$"}}


def _against(commands: list[str], rule: str) -> Json | None:
    """In "never `npm test`; run `npm test -- --run`", only the shorter form is forbidden.

    None if no pattern can tell the wanted form from the forbidden one.
    """
    match: Json = {"command": "|".join(map(_command_pattern, commands))}
    spans = [span for span in re.findall(r"`([^`]+)`", rule) if span not in commands]
    wanted = [span for span in spans if _denies(match, span)]
    if not wanted:
        return match
    match["unless"] = {"command": "|".join(map(_wanted_pattern, wanted))}
    if any(_denies(match, span) for span in wanted):
        return None
    return match if all(_denies(match, command) for command in commands) else None


def _denies(match: Json, command: str) -> bool:
    return Matcher(match).matches(ToolCall(tool="shell", command=command))


def _in_folder(sentence: str) -> Json | None:
    """Code that is forbidden in one folder. A command has no path to hold against it."""
    folder = _FOLDER.search(sentence)
    if not folder:
        return None
    rule = sentence[: folder.start()]
    match = _forbidden(rule, rule)
    if not match or "content" not in match:
        return None
    return match | {"path": _path(folder["path"])}


def _named(form: re.Pattern[str], sentence: str) -> Iterator[tuple[str, bool]]:
    """Each name that the sentence rules out, and whether it is in backticks."""
    found = form.match(sentence)
    if not found:
        return
    listed = _listed(found)
    if _ENDING.match(sentence, found.start("names") + len(listed)):
        for quoted, bare in re.findall(r"`([^`]+)`|([\w-]+)", listed):
            if quoted.strip() or bare:
                yield quoted.strip() or bare, bool(quoted)


def _listed(found: re.Match[str]) -> str:
    """A comma need not join a list: in "never npm, pnpm is required", pnpm is not forbidden."""
    names = found["names"]
    rest = found.string[found.end() :]
    is_list = re.search(r" n?or ", names) or (names.count("`, `") > 1 and rest in ("", "."))
    return names if is_list else names.partition(", ")[0]


def _wanted_pattern(command: str) -> str:
    """`pytest -xq` does what `pytest -x` asks. Yet `go test -cover` breaks no rule against `-v`."""
    pattern = _command_pattern(command, joined_flags=True)
    return re.sub(r"^\^(npm|pnpm|yarn) (?:run )?(?=\w)", r"^\1 (run )?", pattern)


def _command_pattern(command: str, *, joined_flags: bool = False) -> str:
    words = [word for word in command.split() if not re.match(r"<|\.\.\.", word)]
    pattern = "^"
    for position, word in enumerate(words):
        if position:
            if word.startswith("-"):
                pattern += r" (.* )?"
            else:
                pattern += " "
        if word in ("--force", "-f") and " ".join(words[:2]) in _FORCED_BY_F:
            pattern += _FORCE
        elif joined_flags and re.fullmatch("-[A-Za-z]", word):
            pattern += f"-[A-Za-z]*{word[1]}[A-Za-z]*"
        else:
            pattern += escaped(word)
    return pattern + r"(\s|$)"


def _path(path: str) -> str:
    pattern = re.sub(r"(\\\*)+", ".*", escaped(path.removeprefix("./")))
    return f"(^|/){pattern}" + ("" if path.endswith("/") else "($|/)")
