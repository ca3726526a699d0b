"""Copies of what `plugins install` added, which are put back when the environment loses them.

`uv tool upgrade` and `pipx reinstall` remove every package that they did not install. A copy needs
no network, and is exactly the code that the user chose, whatever has since become of the folder or
address that it came from.
"""

import importlib
import json
import shutil
import site
import sys
import sysconfig
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from importlib.metadata import Distribution, distributions
from pathlib import Path

from rematch_core.base.errors import NewerFormat, RematchError
from rematch_core.base.files import write_atomic
from rematch_core.base.parse import parse_object
from rematch_core.base.root import Root

FORMAT = 1


@dataclass(frozen=True)
class Package:
    name: str
    #: Its plugins, each with its lint rules. A library that a plugin needs has none.
    plugins: dict[str, list[str]]
    #: The Python that it was compiled for; empty if it runs on any.
    python: str = ""
    format: int = FORMAT


class AddedPlugins:
    """The copies that a root keeps of what `plugins install` added."""

    def __init__(self, root: Root) -> None:
        self._root = root
        self._folder = root.path / "plugins"

    def packages(self) -> list[Package]:
        return [_read(file) for file in sorted(self._folder.glob("*.json"))]

    def rules(self) -> dict[str, list[str]]:
        """Each added plugin's lint rules."""
        return {
            name: rules for package in self.packages() for name, rules in package.plugins.items()
        }

    def keep(self, distribution: Distribution, plugins: Mapping[str, list[str]]) -> None:
        self._root.create()
        copy = self._folder / distribution.name
        shutil.rmtree(copy, ignore_errors=True)
        # Scripts lie outside site-packages, and no plugin is loaded through one.
        files = [
            file
            for file in distribution.files or ()
            if ".." not in file.parts and file.suffix != ".pyc"
        ]
        for file in files:
            (copy / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file.locate(), copy / file)
        compiled = any(file.suffix in (".so", ".pyd") for file in files)
        package = Package(
            distribution.name, dict(plugins), sys.implementation.cache_tag if compiled else ""
        )
        write_atomic(self._folder / f"{package.name}.json", json.dumps(asdict(package)))

    def drop(self, name: str) -> None:
        (self._folder / f"{name}.json").unlink(missing_ok=True)
        shutil.rmtree(self._folder / name, ignore_errors=True)
        if not self.rules():
            shutil.rmtree(self._folder, ignore_errors=True)

    def restore(self, warn: Callable[[str], None]) -> None:
        if all(_is_installed(package) for package in self.packages() if package.plugins):
            return
        for package in sorted(self.packages(), key=lambda package: bool(package.plugins)):
            if _is_installed(package):
                continue
            try:
                self._put_back(package)
            except (OSError, RematchError) as error:
                remedy = "Add it again with `rematch plugins install`"
                if package.plugins:
                    remedy += f", or give it up with `rematch plugins uninstall {package.name}`"
                warn(
                    f"{package.name} is gone from {sys.prefix}, and cannot be put back: "
                    f"{error}. {remedy}."
                )
            else:
                if package.plugins:
                    removal = f"`rematch plugins uninstall {package.name}` removes it for good"
                    warn(
                        f"{package.name} was gone from {sys.prefix}, "
                        f"and has been put back. {removal}."
                    )

    def _put_back(self, package: Package) -> None:
        from filelock import FileLock  # slow to import, and seldom needed

        if package.python not in ("", sys.implementation.cache_tag):
            raise RematchError("it was built for another version of Python")
        copy = self._folder / package.name
        target = Path(sysconfig.get_path("purelib"))
        metadata = next(copy.glob("*.dist-info"), None)
        if metadata is None:
            raise RematchError(f"its copy in {copy} is damaged")
        self._root.create()
        with FileLock(self._root.run / "plugins.lock"):
            if not (target / metadata.name).exists():
                # The metadata comes last and at once, so a package that is half copied still counts
                # as gone.
                shutil.copytree(
                    copy, target, dirs_exist_ok=True, ignore=shutil.ignore_patterns(metadata.name)
                )
                staged = shutil.copytree(
                    metadata, target / f".{metadata.name}.new", dirs_exist_ok=True
                )
                staged.rename(target / metadata.name)
        for file in copy.glob("*.pth"):
            site.addpackage(str(target), file.name, None)
        importlib.invalidate_caches()


def _read(file: Path) -> Package:
    fields = parse_object(file.read_bytes(), file)
    if fields.get("format", FORMAT) > FORMAT:
        raise NewerFormat(file)
    try:
        return Package(**fields)
    except TypeError:
        raise RematchError(
            f"{file} is damaged. Delete it, then install that plugin again."
        ) from None


def _is_installed(package: Package) -> bool:
    return any(True for _ in distributions(name=package.name))
