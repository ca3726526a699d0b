"""The files that a shell line runs: itself, or through package scripts, make's recipes and other
shell scripts.
"""

import os
import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from rematch_core.api import RematchError, SimpleCommand, parse_object, simple_commands

#: The text of a committed file, by its path from the repository's top.
Reader = Callable[[str], str | None]

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_SHELL = re.compile(r"(ba|z|da|k)?sh|source|\.")
_SHEBANG = re.compile(rf"#!.*[/ ]({_SHELL.pattern})\b")
_INTERPRETER = re.compile(r"python[\d.]*|node|tsx|bun|deno|ruby|perl|php|pwsh|uv|poetry|bats")
_SCRIPT = re.compile(r"[^-=][^=]*\.(\w*sh|py|[cm]?[jt]s|rb|pl|php|ps1|bats)")
_TAKES_A_VALUE = (
    "-W",
    "-X",
    "-o",
    "-r",
    "--require",
    "--import",
    "--loader",
    "--with",
    "--group",
    "--extra",
)
#: As in `"$(dirname "$0")/lib.sh"`.
_WORKED_OUT_FOLDER = re.compile(r".*[$`][^/]*/")
_RULE = re.compile(
    r"^([^\s#:=][^#:=\n]*)::?(?![:=])([^#\n]*).*\n((?:(?:\t.*|#.*|)\n)*)", re.MULTILINE
)


class Call(NamedTuple):
    command: SimpleCommand
    #: Empty if it is found on the PATH, or its name is worked out.
    path: str
    is_shell_script: bool
    #: It stands in a script or a recipe, which may well run the code under test.
    nested: bool


class Calls:
    def __init__(self, read: Reader) -> None:
        self._read = read
        self._followed: set[tuple[str, str]] = set()

    def of(self, line: str, folders: Sequence[str], *, nested: bool = False) -> Iterator[Call]:
        """It runs in the first of `folders`.

        A `cd` may have been undone, so a file is looked for in the others too.
        """
        for command in simple_commands(line):
            if command.program == "cd":
                moved = posixpath.join(folders[0], command.words[-1])
                if command.words[-1] == "-":
                    folders = [*folders[1:2], *folders]
                else:
                    folders = [moved, *folders]
                continue
            path = self._path(command.words, folders)
            text = self._read(path) or ""
            is_shell = bool(
                path.endswith(".sh") or _SHELL.fullmatch(command.program) or _SHEBANG.match(text)
            )
            yield Call(command, path, is_shell, nested)
            if is_shell and self._is_new(path):
                yield from self.of(text, [*folders, posixpath.dirname(path)], nested=True)
            elif command.program in ("npm", "pnpm", "yarn", "bun"):
                yield from self._of_package(command.words[1:], folders, nested=nested)
            elif command.program == "make":
                yield from self._of_make(command.words[1:], folders)

    def _of_package(
        self, words: Sequence[str], folders: Sequence[str], *, nested: bool
    ) -> Iterator[Call]:
        path = self._find(["package.json"], folders)
        scripts = {}
        with suppress(RematchError, TypeError, ValueError):
            scripts = dict(parse_object((self._read(path) or "").encode(), path).get("scripts", {}))
        for name in (when + word for word in words[:2] for when in ("pre", "", "post")):
            if name in scripts and self._is_new(path, name):
                yield from self.of(str(scripts[name]), [posixpath.dirname(path)], nested=nested)

    def _of_make(self, words: Sequence[str], folders: Sequence[str]) -> Iterator[Call]:
        if "-C" in words[:-1]:
            folders = [posixpath.join(folders[0], words[words.index("-C") + 1])]
        path = self._find(MAKEFILES, folders)
        rules = _RULE.findall((self._read(path) or "").replace("\\\n", " ") + "\n")
        known = [
            target
            for targets, _, _ in rules
            for target in targets.split()
            if not target.startswith(".")
        ]
        wanted = [word for word in words if word in known] or known[:1]
        for target in wanted:
            if self._is_new(path, target):
                for targets, needs, recipe in rules:
                    if target in targets.split():
                        wanted += needs.split()
                        lines = re.sub(r"(?m)^\t[@+-]*", "", recipe).replace("$(MAKE)", "make")
                        yield from self.of(lines, [posixpath.dirname(path)], nested=True)

    def _path(self, words: Sequence[str], folders: Sequence[str]) -> str:
        if "-m" in words[:-1] and any(
            word.startswith("python") for word in map(posixpath.basename, words)
        ):
            module = words[words.index("-m") + 1].replace(".", "/")
            if found := self._find([f"{module}.py", f"{module}/__main__.py"], folders):
                return found
        name = os.path.expanduser(_script(words))
        if not name or re.search(r"[$`*]", name):
            return name and self._find([_WORKED_OUT_FOLDER.sub("", name)], folders)
        return self._find([name], folders) or posixpath.normpath(posixpath.join(folders[0], name))

    def _find(self, names: Sequence[str], folders: Sequence[str]) -> str:
        paths = (
            posixpath.normpath(posixpath.join(folder, name)) for folder in folders for name in names
        )
        return next((path for path in paths if self._read(path) is not None), "")

    def _is_new(self, path: str, part: str = "") -> bool:
        is_new = (path, part) not in self._followed
        self._followed.add((path, part))
        return is_new


def _script(words: Sequence[str]) -> str:
    program = posixpath.basename(words[0]) if words else ""
    is_shell = _SHELL.fullmatch(program)
    if not is_shell and not _INTERPRETER.fullmatch(program):
        if words and "/" in words[0]:
            return words[0]
        return ""
    for at, word in enumerate(words[1:], 1):
        # code or a module follows
        if re.fullmatch(r"-\w*c" if is_shell else r"-[cemp]|--eval", word):
            break
        if (
            not word.startswith("-")
            and word not in ("run", "pipefail")
            and words[at - 1] not in _TAKES_A_VALUE
        ):
            if is_shell or _SCRIPT.fullmatch(word):
                return word
            return _script(words[at:])
    return ""
