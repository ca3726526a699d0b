"""Which files make up a task's verifier."""

import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from fnmatch import translate
from pathlib import Path

from rematch_core.api import SimpleCommand, simple_commands
from rematch_plugins.batch.tasks import SavedTask

_TESTS = """test tests spec specs __tests__ __snapshots__ __mocks__ testdata test_*.* *_test.* *_spec.* *.test.*
*.spec.* *.snap *.golden *.expected expected.* conftest.py pytest.ini .pytest.ini pytest.toml tox.ini setup.cfg
noxfile.py pytest.py unittest.py sitecustomize.py jest.config.* vitest.config.* playwright.config.* .mocharc.* .npmrc
.rspec phpunit.xml*"""
_RECIPES = {
    "make": ("Makefile", "makefile", "GNUmakefile"),
    "just": ("justfile", "Justfile", ".justfile"),
    "rake": ("Rakefile",),
    "task": ("Taskfile.yml", "Taskfile.yaml"),
}
_SHELL = re.compile(r"(ba|z|da|k)?sh|source|\.")
_INTERPRETER = re.compile(r"python[\d.]*|node|tsx|bun|deno|ruby|perl|php|pwsh|uv|poetry|bats")
_SCRIPT = re.compile(r"[^-=][^=]*\.(\w*sh|py|[cm]?[jt]s|rb|pl|php|ps1|bats)")


class Protected:
    """Paths are from the repository's top. A glob with no slash matches a file or folder of that name anywhere."""

    def __init__(self, task: SavedTask, package_scripts: dict[str, str]) -> None:
        line = str(task.settings.get("command", ""))
        commands = list(_commands(line, task.folder, package_scripts))
        programs = [path for command, folder in commands if (path := _program(command, folder))]
        self._allowed = _matcher(task.allow)
        #: The programs that the verifier runs by path, inside the repository and outside it.
        self.programs = [path for path in programs if not os.path.isabs(path) and not self.is_allowed(path)]
        self.outside = [Path(path) for path in programs if os.path.isabs(path)]
        #: What the first command runs cannot have been built by an earlier one.
        self.needed = [path for path in self.programs if path == _program(*commands[0])]
        self.has_command = bool(line)
        recipes = [name for command, _ in commands for name in _RECIPES.get(command.program, ())]
        self._globs = _matcher([*task.protect, *recipes, *(_TESTS.split() if line else ())])

    def __contains__(self, path: str) -> bool:
        return (path in self.programs or bool(self._globs.search(path))) and not self.is_allowed(path)

    def is_allowed(self, path: str) -> bool:
        return bool(self._allowed.search(path))


def _matcher(globs: Sequence[str]) -> re.Pattern[str]:
    def pattern(glob: str) -> str:
        bare = glob.replace("\\", "/").removeprefix("./").removeprefix("**/").removesuffix("/**").strip("/")
        inner = re.sub(r"\\[Zz]$", "", translate(bare.replace("/**/", "/*")))
        anywhere = "/" not in bare or glob.startswith("**/")
        # In a name, a star stops at a slash.
        return "(?:^|/)" + re.sub(r"(?<!\\)\.\*", "[^/]*", inner) if anywhere else f"^{inner}"

    return re.compile(f"(?:{'|'.join(map(pattern, globs))})(?:/|$)" if globs else "(?!)")


def _commands(line: str, folder: str, scripts: dict[str, str]) -> Iterator[tuple[SimpleCommand, str]]:
    """Each command with the folder that it runs in, followed by those of any package script that it names."""
    for command in simple_commands(line):
        if command.program == "cd":
            folder = posixpath.join(folder, command.words[-1])
            continue
        yield command, folder
        for name in scripts if command.program in ("npm", "pnpm", "yarn", "bun") else ():
            if name in command.words[1:3]:
                yield from _commands(scripts[name], folder, {k: v for k, v in scripts.items() if k != name})


def _program(command: SimpleCommand, folder: str) -> str:
    """The file that a command runs, unless it is found on the PATH or its name is worked out."""
    name = _script(command.words)
    if not name or re.search(r"[$`*]", name):
        return ""
    return posixpath.normpath(posixpath.join(folder, os.path.expanduser(name)))


def _script(words: Sequence[str]) -> str:
    program = posixpath.basename(words[0]) if words else ""
    is_shell = _SHELL.fullmatch(program)
    if not is_shell and not _INTERPRETER.fullmatch(program):
        return words[0] if words and "/" in words[0] else ""
    for at, word in enumerate(words[1:], 1):
        if re.fullmatch(r"-\w*c" if is_shell else r"-[cemp]|--eval", word):  # code or a module follows
            break
        if not word.startswith("-") and word not in ("run", "pipefail"):
            return word if is_shell or _SCRIPT.fullmatch(word) else _script(words[at:])
    return ""
