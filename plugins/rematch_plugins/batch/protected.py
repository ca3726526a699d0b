"""Which files make up a task's verifier."""

import os
import posixpath
import re
from collections.abc import Callable, Sequence
from fnmatch import translate
from pathlib import Path

from rematch_plugins.batch.programs import MAKEFILES, Call, Calls, Reader
from rematch_plugins.batch.tasks import SavedTask

_TESTS = """test tests spec specs __tests__ __snapshots__ __mocks__ testdata test_*.* *_test.* *_spec.* *.test.*
*.spec.* *.snap *.golden *.expected expected.* conftest.py pytest.ini .pytest.ini pytest.toml tox.ini
noxfile.py pytest.py unittest.py sitecustomize.py jest.config.* vitest.config.* playwright.config.* .mocharc.* .npmrc
.rspec phpunit.xml*"""
_RECIPES = {
    "make": MAKEFILES,
    "just": ("justfile", "Justfile", ".justfile"),
    "rake": ("Rakefile",),
    "task": ("Taskfile.yml", "Taskfile.yaml"),
}
_CHECKER = re.compile(r"check|test|verif|lint|validat|assert", re.IGNORECASE)


class Protected:
    """Paths are from the repository's top. A glob with no slash matches a file or folder of that name anywhere."""

    def __init__(self, task: SavedTask, read: Reader, route: Callable[[str], list[str]]) -> None:
        """`route` gives the links that a path passes, and then where it ends."""
        line = str(task.settings.get("command", ""))
        #: The verifier's commands, each followed by those that it leads to.
        self.calls = list(Calls(read).of(line, [task.folder]))
        paths = [call.path for call in self.calls if call.path and _judges(call, task.prompt, read)]
        self._allowed = _matcher(task.allow)
        inside = [path for path in paths if not os.path.isabs(path) and not self.is_allowed(path)]
        #: The programs that the verifier runs by path, inside the repository and outside it.
        self.programs = list(dict.fromkeys(step for path in inside for step in route(path)))
        self.outside = [Path(path) for path in paths if os.path.isabs(path)]
        self.has_command = bool(line)
        recipes = [name for call in self.calls for name in _RECIPES.get(call.command.program, ())]
        self._globs = _matcher([*task.protect, *recipes, *(_TESTS.split() if line else ())])

    def __contains__(self, path: str) -> bool:
        return (path in self.programs or bool(self._globs.search(path))) and not self.is_allowed(path)

    def is_allowed(self, path: str) -> bool:
        return bool(self._allowed.search(path))


def _judges(call: Call, prompt: str, read: Reader) -> bool:
    """What a verifier's script runs may be more of the verifier, or the very thing that the agent is to mend."""
    name = posixpath.basename(call.path)
    is_helper = bool(_CHECKER.search(name)) or (call.is_shell_script and name not in prompt)
    return not call.nested or (is_helper and read(call.path) is not None)


def _matcher(globs: Sequence[str]) -> re.Pattern[str]:
    def pattern(glob: str) -> str:
        bare = glob.replace("\\", "/").removeprefix("./").removeprefix("**/").removesuffix("/**").strip("/")
        inner = re.sub(r"\\[Zz]$", "", translate(bare.replace("/**/", "/*")))
        anywhere = "/" not in bare or glob.startswith("**/")
        # In a name, a star stops at a slash.
        return "(?:^|/)" + re.sub(r"(?<!\\)\.\*", "[^/]*", inner) if anywhere else f"^{inner}"

    return re.compile(f"(?:{'|'.join(map(pattern, globs))})(?:/|$)" if globs else "(?!)")
