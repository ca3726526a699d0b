"""Code mode, in which the model writes JavaScript that calls the tools.

A rollout holds the script when it is issued, but a call's own id only once the call has ended:
turns later for a slow command, and never for a denied one. So commands and patches are read from
the script, and both they and their live events are named by turn, content and position. One that
the script computes is taken from its ending.
"""

import json
import re
from pathlib import PureWindowsPath

from rematch_codex.vocabulary import patch_call
from rematch_core.api import Json, ToolCall
from rematch_harness_kit.fields import digest_of

#: How the host's id starts for a call that a script made.
INNER = "exec-"
_STRING = r"""(?:"(?:[^"\\\n]++|\\.)*+"|'(?:[^'\\\n]++|\\.)*+'|`(?:[^`\\]++|\\.)*+`)"""
_OTHER_FIELD = rf"""["']?\w+["']?\s*:\s*(?:{_STRING}|[\w.]+)\s*,\s*"""
# Comments and other strings are matched too, so that a call which they merely quote is passed over.
# So are unclosed ones, or each later quote would start another scan.
_TOKEN = re.compile(
    rf"""(?P<call>tools\.(?:exec_command|shell_command)\s*\()
        (?:\s*\{{\s*(?:{_OTHER_FIELD})*?["']?(?:cmd|command)["']?\s*:\s*(?P<command>{_STRING})\s*[,}}])?
        |(?P<string>{_STRING})|(?://|["'])[^\n]*|`.*|/\*.*?(?:\*/|\Z)""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|.)", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "0": "\0", "\n": ""}
_INTERPOLATION = re.compile(r"(?<!\\)\$\{")


def literal_calls(script: str) -> tuple[list[ToolCall], bool]:
    """The commands and patches that a script spells out, and whether those are all of
    its commands.
    """
    calls = []
    whole = True
    for token in _TOKEN.finditer(script):
        if token["command"] and not _is_computed(token["command"]):
            calls.append(ToolCall(tool="shell", command=_value(token["command"])))
        elif token["call"]:
            whole = False
        elif (
            (text := token["string"])
            and text.startswith("*** Begin Patch", 1)
            and not _is_computed(text)
        ):
            patch = patch_call(_value(text))
            if patch.paths and "tools.apply_patch" in script:
                calls += [patch]
    return calls, whole


def signature(call: ToolCall) -> str:
    """What a script, a live event and an ending all say about a command or a patch."""
    return digest_of(
        call.command.strip() or sorted({PureWindowsPath(path).name for path in call.paths})
    )


def next_id(seen: Json, turn: str, call: ToolCall) -> str:
    """`seen` counts the turn's calls so far."""
    key = signature(call)
    seen[key] = seen.get(key, 0) + 1
    return digest_of(turn, key, seen[key])


def _is_computed(literal: str) -> bool:
    return literal[0] == "`" and bool(_INTERPOLATION.search(literal))


def _value(literal: str) -> str:
    try:
        return str(json.loads(literal))
    except ValueError:
        return _ESCAPE.sub(_unescape, literal[1:-1])


def _unescape(escape: re.Match[str]) -> str:
    if digits := escape[1][1:]:
        return chr(int(digits, 16))
    return _ESCAPED.get(escape[1], escape[1])
