"""Denying the ordinary routes by which an agent could approve or alter entries. It is no sandbox."""

import os
import re
from collections.abc import Sequence

from rematch_core.project import is_inside
from rematch_core.records import ToolCall
from rematch_core.root import Root
from rematch_core.shell import SimpleCommand, simple_commands

_READING_TOOLS = ("read", "search", "fetch", "task")
_READ_ONLY = frozenset(
    {"[", "bat", "cat", "cd", "cut", "diff", "du", "echo", "file", "grep", "head", "jq", "less", "ls", "nl", "printf"}
    | {"pwd", "readlink", "realpath", "rg", "stat", "tail", "test", "tr", "tree", "true", "wc", "which"}
)
#: Programs that only read, unless they are given one of these options.
_WRITING_OPTIONS = {
    "sed": re.compile(r"-[a-zA-Z]*i|--in-place"),
    "find": re.compile(r"-(delete|exec|ok|fprint|fls)"),
    "sort": re.compile(r"-[a-zA-Z]*o|--output"),
}
_SHELL = re.compile(r"(ba|z|da|k)?sh")
_INTERPRETER = re.compile(r"python[\d.]*|node|bun|deno|perl|ruby|php|awk|sqlite3|pwsh|powershell")
_SCHEDULERS = ("at", "batch", "crontab")
_PATH_LENGTH = 4096
_APPROVAL = "Only the user can run `rematch {}`. Ask them to run it in their own terminal."
_ALTERATION = "Only the user can change rematch's files under {}. You may read them. Tell the user what should change."


class Guard:
    def __init__(self, root: Root) -> None:
        self._root = str(root.path)
        self._offered = str(root.offered)
        self._home = os.path.expanduser("~")
        self._hint = re.compile(f"rematch|{re.escape(root.path.name)}", re.IGNORECASE)
        below_home = os.path.relpath(self._root, self._home) if is_inside(self._root, self._home) else self._root
        self._mention = re.compile(
            rf"REMATCH_HOME|(?:{re.escape(self._root)}|(?<![\w.-]){re.escape(below_home)})(?![\w.-])"
        )

    def objection(self, call: ToolCall, cwd: str, user_only: Sequence[str]) -> str:
        """Why the call must not run; empty if it may."""
        if call.command:
            text = call.command.lower()
            if "rematch" in text or os.path.basename(self._root).lower() in text or is_inside(cwd, self._root):
                return self._check_shell(call.command, cwd, user_only)
            return ""
        if call.tool in _READING_TOOLS:
            return ""
        if any(self._within(path, cwd) for path in call.paths):
            return _ALTERATION.format(self._root)
        if call.tool in ("edit", "write"):
            return ""
        # Any other tool may take a path, code or a prompt to run later, under any name.
        for name, value in call.input.items():
            if isinstance(value, str) and self._hint.search(value[:100_000]):
                if found := _named_command(value, user_only):
                    return _APPROVAL.format(found)
                if self._within(value, cwd) or (name in ("code", "script") and self._mention.search(value)):
                    return _ALTERATION.format(self._root)
        return ""

    def _check_shell(self, line: str, cwd: str, user_only: Sequence[str]) -> str:
        commands = simple_commands(line)
        # Once a path under the root is in a variable or a pipe, any later command may be the one to use it.
        loose = bool(self._mention.search(line)) and (
            any(command.program == "xargs" for command in commands)
            or bool(re.search(r"\w=|\bfor \w+ in|\bread ", line))
        )
        piped_to_shell = any(
            command.program in _SCHEDULERS or (_SHELL.fullmatch(command.program) and len(command.words) == 1)
            for command in commands
        )
        for command in commands:
            if found := _runs_user_command(command, user_only, piped_to_shell=piped_to_shell):
                return _APPROVAL.format(found)
            if self._alters_root(command, cwd, loose=loose):
                return _ALTERATION.format(self._root)
            if command.program in ("cd", "pushd"):
                cwd = self._resolve(command.words[-1] if command.words[1:] else "~", cwd)
        return ""

    def _alters_root(self, command: SimpleCommand, cwd: str, *, loose: bool) -> bool:
        if any(self._within(target, cwd) or (loose and target.startswith("$")) for target in command.writes):
            return True
        if _only_reads(command) or (_SHELL.fullmatch(command.program) and re.search(r" -\w*c ", command.text)):
            return False
        words = list(command.words[:200])
        runner = bool(_INTERPRETER.fullmatch(command.program) or _SHELL.fullmatch(command.program))
        # An approved script may be run, by itself or by its interpreter.
        if words[runner:] and is_inside(self._resolve(words[runner], cwd), self._offered):
            del words[runner]
        elif runner and self._mention.search(command.text):
            return True
        if loose and (command.program == "xargs" or any(word.startswith("$") for word in words)):
            return True
        paths = [part for word in words for part in {word, word.partition("=")[2]} if part]
        return is_inside(cwd, self._root) or any(self._within(path, cwd) for path in paths)

    def _within(self, path: str, cwd: str) -> bool:
        return len(path) < _PATH_LENGTH and "\0" not in path and is_inside(self._resolve(path, cwd), self._root)

    def _resolve(self, path: str, cwd: str) -> str:
        path = re.sub(r"^\$\{?REMATCH_HOME\b(:-[^}]*)?\}?", lambda _: self._root, path)
        path = re.sub(r"^(~(?=/|$)|\$\{?HOME\b\}?)", lambda _: self._home, path)
        return os.path.realpath(os.path.join(cwd, path.encode(errors="replace").decode()))


def _only_reads(command: SimpleCommand) -> bool:
    if option := _WRITING_OPTIONS.get(command.program):
        return not any(map(option.match, command.words[1:]))
    return not command.words or command.program in _READ_ONLY


def _runs_user_command(command: SimpleCommand, user_only: Sequence[str], *, piped_to_shell: bool) -> str:
    if _INTERPRETER.fullmatch(command.program) or piped_to_shell:
        return _named_command(command.text, user_only)
    if _only_reads(command) or {"--help", "-h"} & set(command.words):
        return ""
    # A word with a space in it is a message or a pattern, unless the program is there to type or schedule it.
    typed = command.program in ("tmux", "screen", "script", "expect", "ssh", "su", "watch", "systemd-run")
    return _named_command(" ".join(word if typed or " " not in word else "_" for word in command.words), user_only)


def _named_command(text: str, user_only: Sequence[str]) -> str:
    gap = r"""[\s"',]+"""
    for name in user_only:
        # Other arguments may stand between a command and its option.
        words = gap.join(f".{{0,1000}}?{word}" if word.startswith("--") else word for word in name.split())
        if re.search(rf"\brematch(?:_core|-core|\.exe)?\)?{gap}(?:--{gap})?{words}(?![\w-])", text):
            return name
    return ""
