"""Making Python import a rollout's code, where an editable install leads to the user's checkout."""

import os
import re
import shutil
import site
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_SITE_FOLDERS = ("lib/python*/site-packages", "Lib/site-packages")
#: The modules by which setuptools and hatchling map a package's name to its folder.
_FINDERS = ("__editable__*.py", "_editable_impl_*.py")
_QUOTED = re.compile(r"'([^'\n]+)'")


class PythonPath:
    """The folders of a checkout that Python is told to import from."""

    def __init__(self, top: Path) -> None:
        self._top = top.resolve()
        given = os.environ.get("PYTHONPATH", "").split(os.pathsep)
        self._given = [folder for folder in given if folder]
        self._installed = [
            root for folder in _site_folders(top) for root in _import_roots(folder, self._top)
        ]

    def variables_for(self, tree: Path) -> dict[str, str]:
        """`PYTHONPATH` comes before every installed package."""
        given = [self._in_clone(Path(folder), tree) or folder for folder in self._given]
        installed = [self._in_clone(folder, tree) for folder in self._installed]
        folders = dict.fromkeys(filter(None, [*given, *installed]))
        if not folders:
            return {}
        return {"PYTHONPATH": os.pathsep.join(folders)}

    def _in_clone(self, folder: Path, tree: Path) -> str:
        """Empty for a folder that the clone lacks, such as one outside the checkout."""
        if not _is_under(folder, self._top):
            return ""
        twin = tree / folder.resolve().relative_to(self._top)
        return str(twin) if twin.is_dir() else ""


def _site_folders(top: Path) -> list[Path]:
    """Of each environment that a rollout may use. A verifier can name the checkout's by path."""
    programs = filter(None, map(shutil.which, ("python", "python3")))
    active = filter(None, map(os.environ.get, ("VIRTUAL_ENV", "CONDA_PREFIX")))
    prefixes = [*(Path(program).parent.parent for program in programs), *map(Path, active)]
    prefixes += [file.parent for file in sorted(top.glob("*/pyvenv.cfg"))]
    prefixes.append(Path(site.getuserbase()))
    return [
        folder
        for prefix in dict.fromkeys(prefixes)
        for pattern in _SITE_FOLDERS
        for folder in sorted(prefix.glob(pattern))
    ]


def _import_roots(folder: Path, top: Path) -> Iterator[Path]:
    for file in sorted(folder.glob("*.pth")):
        yield from map(Path, _text(file).splitlines())
    for file in sorted(file for pattern in _FINDERS for file in folder.glob(pattern)):
        texts = (text.replace("\\\\", "\\") for text in _QUOTED.findall(_text(file)))
        named = {Path(text) for text in texts if _is_under(Path(text), top)}
        packages = {path.parent if path.name == "__init__.py" else path for path in named}
        # A finder also names the namespace packages inside its packages.
        outermost = (path for path in packages if packages.isdisjoint(path.parents))
        yield from sorted(path.parent for path in outermost)


def _is_under(path: Path, top: Path) -> bool:
    return path.is_absolute() and path.resolve().is_relative_to(top)


def _text(file: Path) -> str:
    with suppress(OSError):
        return file.read_text(encoding="utf-8", errors="replace")
    return ""
