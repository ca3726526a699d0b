"""The hook that enforces a lesson, as narrow as the lesson's mistake."""

import re
from collections.abc import Iterator

from rematch_core.api import (
    MATCHER_KEYS,
    SPEC,
    Entry,
    Json,
    Matcher,
    ToolCall,
    one_line,
    pretty_json,
)

_MESSAGE_LENGTH = 1000
_ASKS_ABOUT_ITSELF = r"^\S+ (-v|-V|-h|--version|--help|version)( \d?>.*)?$"
#: A rule against one of these is about what it installs or runs, and not what it can look up.
_PACKAGE_MANAGERS = frozenset(
    {"npm", "pnpm", "yarn", "bun", "pip", "pip3", "uv", "poetry", "pipenv", "pdm", "conda", "mamba"}
)
_LOOKUPS = "help|info|list|ls|outdated|show|view|why"
#: With `-n` these only say what they would do. For `git commit`, it skips the hooks.
_GIT_DRY_RUNS = frozenset({"add", "clean", "push", "rm"})


def narrowed(mistake: Json) -> Json:
    """A mistake about a command, without the calls that only ask something."""
    unless = mistake.get("unless") or {}
    if not mistake.get("command") or unless.keys() - {"command"}:
        return mistake
    words = set(re.findall(r"[\w-]+", re.sub(r"\\.", " ", mistake["command"])))
    allowed = [*_lookups(mistake["command"], words), *_dry_runs(words)]
    if not allowed:
        return mistake
    if unless.get("command"):
        allowed.insert(0, f"(?:{unless['command']})")
    return mistake | {"unless": {"command": "|".join(allowed)}}


def _lookups(pattern: str, words: set[str]) -> Iterator[str]:
    """Only for a pattern that covers a whole program."""
    covers = Matcher({"command": pattern})
    programs = {
        word for word in words if covers.matches(ToolCall(tool="shell", command=f"{word} anything"))
    }
    if programs:
        yield _ASKS_ABOUT_ITSELF
    if managers := "|".join(sorted(programs & _PACKAGE_MANAGERS)):
        yield rf"^({managers})3? ({_LOOKUPS})(\s|$)"


def _dry_runs(words: set[str]) -> Iterator[str]:
    verbs = "|".join(sorted(words & _GIT_DRY_RUNS))
    if verbs and "git" in words and not words & {"-n", "--dry-run"}:
        yield rf"^git ({verbs}) (.* )?(--dry-run|-[a-z]*n[a-z]*)(\s|$)"


def hook_against(when: Json, mistake: Json, omission: Json) -> Json | None:
    """The `hook` of an entry.json, without its message. A mistake goes before an omission."""
    if mistake:
        return {"mode": "block", "match": narrowed(mistake)}
    if not omission:
        return None
    hook = {"mode": "require", **omission}
    situation = {key: when[key] for key in MATCHER_KEYS if when.get(key)}
    if situation and omission.keys() == {"expect"}:
        hook["after"] = situation
    return hook


def predicates_for(hook: Json) -> Json:
    """The keys of an entry.json that describe what the hook acts on."""
    if "match" in hook:
        return {"mistake": hook["match"]}
    return {"omission": {key: value for key, value in hook.items() if key != "mode"}}


def hook_entry(lesson: str, line: str, when: Json, hook: Json) -> Entry:
    """The entry for a `hook_against` the lesson of this name and line."""
    hook = hook | {"message": one_line(line, _MESSAGE_LENGTH)}
    spec = {"kind": "hook", "enforces": lesson, "when": when, "hook": hook}
    return Entry(f"enforce-{lesson}", {SPEC: pretty_json(spec).encode()})
