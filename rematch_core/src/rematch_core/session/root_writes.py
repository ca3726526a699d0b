"""Whether shell text or a program's code changes a file under rematch's root."""

import os
import re
from collections.abc import Sequence
from itertools import islice

from rematch_core.base.project import is_inside
from rematch_core.base.root import Root
from rematch_core.shell import SimpleCommand, simple_commands
from rematch_core.shell.programs import INTERPRETER, SHELL, launched, operands, program_name
from rematch_core.shell.writes import possible_paths, written

_PATH_LENGTH = 4096
#: Each costs a look at the disk, so only this many strings, variables or folders of a call count.
_LOOKS = 100
_ASSIGNMENT = re.compile(
    r"""\b(\w+)=("[^"]*"|'[^']*'|\$\([^)]*\)|[^\s;&|]*)|\bfor (\w+) in ([^;\n]*)"""
)
_VARIABLE = re.compile(r"\$\{?(\w+)\}?")
_STRING = re.compile(r"""(?=(["'`])([^"'`\n]{1,300})\1)""")
_LISTS_FILES = re.compile(r"(?:find|fd|ls|git|grep -\w*r\w*|rg -\w*l\w*) ")
#: The source of a copy is only read.
_COPIED = re.compile(r"\b(?:copy|cp)\w*\([^,\n]{1,300},")
_NAMES_HOME = re.compile(r"home|expanduser|USERPROFILE", re.IGNORECASE)
_CHANGES_FILES = re.compile(
    r"""[,(=]\s*\\?["'](?:[wax][bt+]*|r[bt]?\+b?|>>?)\\?["']"""
    r"|(?<!stdout\.)(?<!stderr\.)\b(?:write|append_?file|unlink|remove|rm|rename|move|copy|chmod"
    r"|mkdir|makedirs|touch|truncate|symlink|file_put|system|popen|exec(?!ute)|spawn)\w*\s*\("
    r"|subprocess|os\.replace|\b(?:insert into|delete from|update \w+ set|drop table)\b"
    r"|\b(?:set|add)-content|\b(?:remove|move|new)-item|out-file",
    re.IGNORECASE,
)


class RootWrites:
    """Follows one call, through its changes of folder and its variables."""

    def __init__(self, root: Root, cwd: str) -> None:
        self._root = str(root.path)
        self._offered = str(root.offered)
        self._cwd = cwd
        self._home = os.path.expanduser("~")
        self._variables = {"HOME": self._home, "REMATCH_HOME": self._root}
        #: The latest list of files may hold paths under the root.
        self._listed = False

    def by_line(self, line: str) -> bool:
        for found in islice(_ASSIGNMENT.finditer(line), _LOOKS):
            value = (found[2] or found[4] or "").strip("\"'")
            paths = [word for word in value.split() if self.is_root_path(word.strip("\"')"))]
            name = found[1] or found[3]
            if paths:
                self._variables[name] = self._resolve(paths[0].strip("\"')"))
            elif name != "REMATCH_HOME" and "$(" not in value:
                self._variables.setdefault(name, self._expand(value))
        fed = False
        moves = 0
        for command in simple_commands(line):
            if self._by_command(command, fed=fed):
                return True
            if command.program in ("cd", "pushd") and moves < _LOOKS:
                moves += 1
                self._cwd = self._resolve(next(iter(operands(command.words[1:])), "~"))
            if any(map(self.is_root_path, operands(command.words[1:200]))):
                self._listed = True
            elif _LISTS_FILES.match(command.text):
                self._listed = False
            elif self._listed and command.program == "read":
                self._variables |= dict.fromkeys(operands(command.words[1:]), self._root)
            fed = self._listed and command.program == "xargs"
        return False

    def by_code(self, code: str) -> bool:
        if not _CHANGES_FILES.search(code):
            return False
        from_home = bool(_NAMES_HOME.search(code))
        name = os.path.basename(self._root)
        strings = (
            found[2].removesuffix("\\") for found in _STRING.finditer(_COPIED.sub("copy(", code))
        )
        if not is_inside(self._cwd, self._root):
            strings = (text for text in strings if name in text or "REMATCH_HOME" in text)
        for text in islice(strings, _LOOKS):
            if text == "REMATCH_HOME" or self.is_path_argument(text):
                return True
            if from_home and self.is_path_argument("~/" + re.sub(r"^(\$?\{.*?\})?/", "", text)):
                return True
            if re.match(r"(rm|mv|cp|tee|chmod|sed|echo) ", text) and self.by_line(text):
                return True
        return False

    def is_root_path(self, word: str) -> bool:
        if not word or len(word) > _PATH_LENGTH or "\0" in word or "\n" in word:
            return False
        return is_inside(self._resolve(word), self._root)

    def is_path_argument(self, word: str) -> bool:
        """For what may as well be a sentence that begins with such a path."""
        return self.is_root_path(word) and word.rpartition("/")[2].count(" ") < 2

    def _by_command(self, command: SimpleCommand, *, fed: bool) -> bool:
        if any(map(self.is_root_path, command.writes)):
            return True
        words = launched(command.words[:200])
        if not words or program_name(words[0]) == "rematch":
            return False
        targets = written(words, command.text)
        if targets is None:
            return self._by_unknown_program(words, command.text)
        if fed and written([*words, "{}"], command.text):
            targets = written([*words, "{}"] if "{}" not in words else words, command.text) or ()
        return any(map(self._may_be_root_path, targets))

    def _by_unknown_program(self, words: Sequence[str], text: str) -> bool:
        program = program_name(words[0])
        arguments = words[1:]
        if SHELL.fullmatch(program) and any(re.fullmatch(r"-\w*c", word) for word in arguments):
            script, *given = operands(arguments) or [""]
            passed = any(map(self._may_be_root_path, given))
            self._variables |= dict.fromkeys("01" if passed else "", self._root)
            return self.by_line(script)
        inline = "\n" in text or {"-c", "-e", "-p", "--eval", "-Command"} & set(arguments)
        if INTERPRETER.fullmatch(program) and inline:
            given_root = any(map(self.is_root_path, operands(arguments)))
            return self.by_code(text) or (given_root and bool(_CHANGES_FILES.search(text)))
        # An approved script may be run, by itself or by its interpreter.
        runs_script = (
            INTERPRETER.fullmatch(program) or SHELL.fullmatch(program) or program in ("source", ".")
        )
        given = operands(arguments)
        if runs_script and given and is_inside(self._resolve(given[0]), self._offered):
            arguments = given[1:]
        elif "/" in words[0] and is_inside(self._resolve(words[0]), self._offered):
            pass
        elif is_inside(self._cwd, self._root) or self.is_root_path(words[0]):
            return True
        return any(map(self.is_path_argument, possible_paths(arguments)))

    def _may_be_root_path(self, word: str) -> bool:
        if word.startswith(("$(", "`")):
            return any(self.is_root_path(part.strip("\"'`)")) for part in word.split()[1:])
        return self._listed if word == "{}" else self.is_root_path(word)

    def _expand(self, word: str) -> str:
        word = re.sub(r"\$\{REMATCH_HOME:?-(?:[^{}]|\{\w+\})*\}", "$REMATCH_HOME", word)
        word = _VARIABLE.sub(lambda found: self._variables.get(found[1], found[0]), word)
        return re.sub(r"^~(?=/|$)", lambda _: self._home, word)

    def _resolve(self, word: str) -> str:
        path = self._expand(word).encode(errors="replace").decode().replace("\0", "")
        return os.path.realpath(os.path.join(self._cwd, path[:_PATH_LENGTH]))
