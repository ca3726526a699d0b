"""Which files make up a task's verifier."""

import configparser
import os
import posixpath
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from fnmatch import translate
from pathlib import Path

import tomlkit

from rematch_core.api import RematchError, parse_object, pretty_json
from rematch_plugins.batch.checkouts import remove_tree
from rematch_plugins.batch.programs import MAKEFILES, Call, Calls, Reader
from rematch_plugins.batch.tasks import SavedTask

_TESTS = """test tests spec specs __tests__ __snapshots__ __mocks__ testdata test_*.* *_test.*
*_spec.* *.test.* *.spec.* *.snap *.golden *.expected expected.* conftest.py pytest.ini .pytest.ini
pytest.toml tox.ini noxfile.py pytest.py unittest.py sitecustomize.py jest.config.* vitest.config.*
playwright.config.* .mocharc.* .npmrc .rspec phpunit.xml*"""
_RECIPES = {
    "make": MAKEFILES,
    "just": ("justfile", "Justfile", ".justfile"),
    "rake": ("Rakefile",),
    "task": ("Taskfile.yml", "Taskfile.yaml"),
}
_CHECKER = re.compile(r"check|test|verif|lint|validat|assert", re.IGNORECASE)

#: Installed packages have tests of their own, and the agent may well install some.
_INSTALLED = {".git", "node_modules", ".venv", "venv", ".tox", ".nox", "site-packages"}
_UNREADABLE = (RematchError, ValueError, TypeError, AttributeError, configparser.Error)


class Protected:
    """Paths are from the repository's top.

    A glob with no slash matches a file or folder of that name anywhere.
    """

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
        tests = _TESTS.split() if line else []
        self._globs = _matcher([*task.protect, *recipes, *tests])

    def __contains__(self, path: str) -> bool:
        return (path in self.programs or bool(self._globs.search(path))) and not self.is_allowed(
            path
        )

    def is_allowed(self, path: str) -> bool:
        return bool(self._allowed.search(path))


def _judges(call: Call, prompt: str, read: Reader) -> bool:
    """What a verifier's script runs may be more of the verifier, or the very thing that
    the agent is to mend.
    """
    name = posixpath.basename(call.path)
    is_helper = bool(_CHECKER.search(name)) or (call.is_shell_script and name not in prompt)
    return not call.nested or (is_helper and read(call.path) is not None)


def _matcher(globs: Sequence[str]) -> re.Pattern[str]:
    def pattern(glob: str) -> str:
        bare = (
            glob.replace("\\", "/")
            .removeprefix("./")
            .removeprefix("**/")
            .removesuffix("/**")
            .strip("/")
        )
        inner = re.sub(r"\\[Zz]$", "", translate(bare.replace("/**/", "/*")))
        anywhere = "/" not in bare or glob.startswith("**/")
        # In a name, a star stops at a slash.
        if anywhere:
            return "(?:^|/)" + re.sub(r"(?<!\\)\.\*", "[^/]*", inner)
        return f"^{inner}"

    return re.compile(f"(?:{'|'.join(map(pattern, globs))})(?:/|$)" if globs else "(?!)")


def _package_json(before: bytes, after: bytes) -> bytes:
    old, new = (parse_object(text, "package.json") for text in (before, after))
    scripts = old.get("scripts", {})
    # npm runs `pretest` and `posttest` with `test`.
    added = {
        name: line
        for name, line in new.get("scripts", {}).items()
        if not name.startswith(("pre", "post"))
    }
    wanted = {key: value for key, value in new.items() if key not in ("jest", "mocha")}
    wanted |= {key: old[key] for key in ("jest", "mocha") if key in old}
    wanted |= {"scripts": added | scripts} if scripts or "scripts" in new else {}
    if wanted == new:
        return after
    return pretty_json(wanted).encode(errors="replace")


def _pyproject(before: bytes, after: bytes) -> bytes:
    old, new = (tomlkit.parse(text.decode("utf-8-sig")).unwrap() for text in (before, after))
    settings = old.get("tool", {}).get("pytest", {})
    if new.get("tool", {}).get("pytest", {}) == settings:
        return after
    new.setdefault("tool", {})["pytest"] = settings
    return tomlkit.dumps(new).encode()


def _setup_cfg(before: bytes, after: bytes) -> bytes:
    def settings(text: bytes) -> dict[str, str]:
        parser = configparser.ConfigParser(interpolation=None)
        parser.read_string(text.decode("utf-8-sig"))
        if "tool:pytest" not in parser:
            return {}
        return dict(parser["tool:pytest"])

    return after if settings(after) == settings(before) else before


#: Files that hold both the verifier's settings and what a task may change: how to merge each, and
#: an empty one.
_MANIFESTS: dict[str, tuple[Callable[[bytes, bytes], bytes], bytes]] = {
    "package.json": (_package_json, b"{}"),
    "pyproject.toml": (_pyproject, b""),
    "setup.cfg": (_setup_cfg, b""),
}


class Baseline:
    """Copies of the protected files as the agent finds them.

    No commit has what the setup made or changed.
    """

    def __init__(self, worktree: Path, protected: Protected, spare: Path) -> None:
        self._worktree = worktree
        self._protected = protected
        self._spare = spare
        self._stamps, self._manifests = self._survey()
        for path in self._stamps | self._manifests:
            _copy(path, worktree, spare)

    def restore(self) -> list[str]:
        """Returns the paths that had been changed."""
        stamps, manifests = self._survey()
        changed = {
            path for path in stamps | self._stamps if stamps.get(path) != self._stamps.get(path)
        }
        # Only what the survey reached without passing a link is deleted.
        for path in changed & stamps.keys():
            (self._worktree / path).unlink()
        # A manifest that is gone, or is now a link, comes back whole.
        changed |= self._manifests.keys() - manifests.keys()
        for path in changed & (self._stamps.keys() | self._manifests.keys()):
            _clear_the_way(self._worktree, path)
            # With a new time, so that a build tool does not take what it made of the agent's
            # version for current.
            _copy(path, self._spare, self._worktree)
        for path, after in manifests.items():
            merge, empty = _MANIFESTS[Path(path).name]
            with suppress(*_UNREADABLE):  # then the verifier cannot read it either
                if (merged := merge(self._manifests.get(path, empty), after)) != after:
                    (self._worktree / path).unlink()
                    (self._worktree / path).write_bytes(merged)
                    changed.add(path)
        return sorted(path for path in changed if "__pycache__" not in path)

    def _survey(self) -> tuple[dict[str, tuple[int, ...]], dict[str, bytes]]:
        stamps: dict[str, tuple[int, ...]] = {}
        manifests: dict[str, bytes] = {}
        for path, item in _files(self._worktree, ""):
            if path in self._protected:
                stat = item.stat(follow_symlinks=False)
                stamps[path] = (stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
            elif (
                item.name in _MANIFESTS
                and self._protected.has_command
                and not self._protected.is_allowed(path)
                and item.is_file(follow_symlinks=False)
            ):
                manifests[path] = Path(item.path).read_bytes()
        return stamps, manifests


def _copy(path: str, source: Path, target: Path) -> None:
    (target / path).parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source / path, target / path, follow_symlinks=False)


def _clear_the_way(worktree: Path, path: str) -> None:
    """The agent may have put a link or a file where a folder was, or a folder where the
    file was.
    """
    for step in (worktree / part for part in (*reversed(Path(path).parents), Path(path))):
        if step.is_symlink() or step.is_file():
            step.unlink()
    remove_tree(worktree / path)


def _files(folder: Path | str, prefix: str) -> Iterator[tuple[str, os.DirEntry[str]]]:
    with os.scandir(folder) as items:
        found = [item for item in items if item.name not in _INSTALLED]
    for item in found:
        if item.is_dir(follow_symlinks=False):
            yield from _files(item.path, f"{prefix}{item.name}/")
        elif item.is_symlink() or item.is_file():
            yield prefix + item.name, item
