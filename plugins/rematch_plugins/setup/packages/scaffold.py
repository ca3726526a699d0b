"""A new plugin's files, made from the templates."""

import re
import shlex
from dataclasses import dataclass
from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from string import Template
from typing import Annotated

from typer import Argument, Option

from rematch_core.api import (
    API_VERSION,
    App,
    Harness,
    HookMode,
    LintRule,
    RematchError,
    ShippingTarget,
    Verifier,
    say,
    slug,
)
from rematch_plugins.kit.options import DryRun

_TEMPLATES = Path(__file__).with_name("templates")
_PREFIX = "rematch-"
_NAME_LIMIT = 30


class Kind(StrEnum):
    HARNESS = "harness"
    LINT_RULE = "lint-rule"
    HOOK_MODE = "hook-mode"
    VERIFIER = "verifier"
    SHIPPING_TARGET = "shipping-target"


_DECLARATIONS: dict[Kind, type[Harness | LintRule | HookMode | Verifier | ShippingTarget]] = {
    Kind.HARNESS: Harness,
    Kind.LINT_RULE: LintRule,
    Kind.HOOK_MODE: HookMode,
    Kind.VERIFIER: Verifier,
    Kind.SHIPPING_TARGET: ShippingTarget,
}


@dataclass(frozen=True)
class Package:
    #: Of the rule, mode or whatever else it declares.
    name: str
    kind: Kind

    @property
    def distribution(self) -> str:
        return _PREFIX + self.name

    @property
    def module(self) -> str:
        return self.distribution.replace("-", "_")

    def files(self) -> dict[str, bytes]:
        """By relative path.

        `MODULE` is filled in in a template's path, and `$name` and the like in its text.
        """
        values = {
            "name": self.name,
            "distribution": self.distribution,
            "module": self.module,
            "noun": _DECLARATIONS[self.kind].noun,
            "api": API_VERSION,
        }
        files: dict[str, bytes] = {}
        for folder in (_TEMPLATES / "common", _TEMPLATES / self.kind):
            for template in folder.rglob("*.tmpl"):
                path = (
                    template.relative_to(folder)
                    .with_suffix("")
                    .as_posix()
                    .replace("MODULE", self.module)
                )
                # A kind's file continues the common one of the same name.
                text = Template(template.read_text(encoding="utf-8")).substitute(values)
                files[path] = files.get(path, b"") + text.encode()
        return dict(sorted(files.items()))


def name_package(app: App, text: str, kind: Kind) -> Package:
    """Refuses a name that would be invalid, or would clash once the package is installed."""
    package = Package(text.lower().replace("_", "-").removeprefix(_PREFIX), kind)
    if (
        not re.fullmatch(r"[a-z0-9-]+", package.name)
        or slug(package.name[:_NAME_LIMIT]) != package.name
    ):
        example = slug(slug(text)[:_NAME_LIMIT]) or "no-sudo"
        raise RematchError(
            f"A name is up to {_NAME_LIMIT} ASCII letters, digits and hyphens, such as {example}."
        )
    if any(declared.name == package.name for declared in app.plugins.all(_DECLARATIONS[kind])):
        raise RematchError(
            f"There is a {_DECLARATIONS[kind].noun} named {package.name} already. "
            "Choose another name."
        )
    if find_spec(package.module):
        raise RematchError(
            f"A package named {package.module} is installed already. Choose another name."
        )
    return package


def _is_free(folder: Path, files: dict[str, bytes]) -> bool:
    """Whether it holds nothing but what a killed run of this command had written."""
    if not folder.is_dir():
        return not folder.exists()
    for path in folder.rglob("*"):
        name = path.relative_to(folder).as_posix()
        if name.partition("/")[0] == ".git":
            continue
        if path.is_dir():
            if not any(file.startswith(f"{name}/") for file in files):
                return False
        elif name not in files or path.read_bytes() not in (b"", files[name]):
            return False
    return True


def new(
    app: App,
    name: Annotated[
        str, Argument(metavar="NAME", help="Of the rule, mode or host, such as no-sudo.")
    ],
    kind: Annotated[Kind, Option("--kind", help="What the plugin adds.")],
    out: Annotated[
        Path | None, Option("--out", metavar="DIR", help="Where to write it; by default, NAME.")
    ] = None,
    dry_run: DryRun = False,
) -> None:
    """Write a small plugin that works, with its tests, as the package rematch-NAME."""
    files = name_package(app, name, kind).files()
    folder = out or Path(name)
    if not _is_free(folder, files):
        raise RematchError(
            f"{folder} exists and is not an empty folder. Choose another name, or pass --out."
        )
    say(f"{'Would write' if dry_run else 'Writing'} {folder}:")
    for path, content in files.items():
        say(f"  {path}")
        if not dry_run:
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(content)
    if not dry_run:
        say(f"\nInstall it, and run its tests:\n\n  cd {shlex.quote(folder.as_posix())}")
        say('  rematch plugins install --editable ".[test]"\n  rematch plugins test')
