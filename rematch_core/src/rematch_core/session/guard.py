"""Denying the ordinary routes by which an agent could approve or alter entries.

It is no sandbox.
"""

import os
import re
from collections.abc import Sequence

from rematch_core.base.project import is_inside
from rematch_core.base.root import Root
from rematch_core.traces.exclusion import working_folder
from rematch_core.traces.records import ToolCall

_READING_TOOLS = ("read", "search", "fetch", "task")
_PATH_LENGTH = 4096
_TEXT_LENGTH = 100_000
_APPROVAL = "Only the user can run `rematch {}`. Ask them to run it in their own terminal."
_ALTERATION = (
    "Only the user can change rematch's files under {}. You may read them. "
    "Tell the user what should change."
)
#: The names under which other tools take something to run.
_SHELL_ARGUMENTS = ("command", "cmd", "chars", "keys", "script")
_CODE_ARGUMENTS = ("code", "script")
_READING_VERBS = {"read", "get", "list", "ls", "view", "search", "find", "grep", "glob", "tree"}
_WRITING_VERBS = {"write", "edit", "replace", "delete", "remove", "move", "create", "update"}


class Guard:
    def __init__(self, root: Root) -> None:
        self._root = root
        self._folder = str(root.path)
        self._alteration = _ALTERATION.format(root.path)

    def objection(self, call: ToolCall, cwd: str, user_only: Sequence[str]) -> str:
        """Why the call must not run; empty if it may."""
        if call.command:
            return self._check_shell(
                call.command, os.path.join(cwd, working_folder(call)), user_only
            )
        if call.tool in _READING_TOOLS:
            return ""
        if call.tool in ("edit", "write"):
            return self._check_paths(call.paths, cwd)
        words = set(re.findall(r"[a-z]+", re.sub(r"(?=[A-Z][a-z])", " ", call.tool).lower()))
        if words & _READING_VERBS and not words & _WRITING_VERBS:
            return ""
        texts = {key: text for key, text in call.input.items() if isinstance(text, str)}
        for name, text in texts.items():
            if not self._may_concern(text[:_TEXT_LENGTH]):
                continue
            if found := self._check_argument(call.tool, name, text, cwd, user_only):
                return found
        return self._check_paths(call.paths, cwd)

    def _may_concern(self, text: str) -> bool:
        text = text.lower().replace("'", "").replace('"', "").replace("\\", "")
        return "rematch" in text or self._root.path.name.lower() in text

    def _check_paths(self, paths: Sequence[str], cwd: str) -> str:
        for path in paths:
            if len(path) < _PATH_LENGTH and "\0" not in path:
                full = os.path.join(cwd, os.path.expanduser(path.encode(errors="replace").decode()))
                if is_inside(os.path.realpath(full), self._folder):
                    return self._alteration
        return ""

    def _check_shell(self, line: str, cwd: str, user_only: Sequence[str]) -> str:
        if not (self._may_concern(line) or is_inside(cwd, self._folder)):
            return ""
        from rematch_core.session.root_writes import RootWrites
        from rematch_core.session.user_commands import run_by_line

        if found := run_by_line(line, user_only):
            return _APPROVAL.format(found)
        return self._alteration if RootWrites(self._root, cwd).by_line(line) else ""

    def _check_argument(
        self, tool: str, name: str, text: str, cwd: str, user_only: Sequence[str]
    ) -> str:
        from rematch_core.session.root_writes import RootWrites
        from rematch_core.session.user_commands import named_in, run_by_code

        # What is scheduled comes back as a prompt, which a host may take for the user's.
        if re.search("cron|schedul", tool, re.IGNORECASE) and (found := named_in(text, user_only)):
            return _APPROVAL.format(found)
        writes = RootWrites(self._root, cwd)
        if name in _CODE_ARGUMENTS:
            if found := run_by_code(text, user_only):
                return _APPROVAL.format(found)
            if writes.by_code(text):
                return self._alteration
        if name in _SHELL_ARGUMENTS:
            return self._check_shell(text, cwd, user_only)
        return self._alteration if writes.is_path_argument(text) else ""
