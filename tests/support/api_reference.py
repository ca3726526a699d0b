"""Writes docs/extending/api.md from the source: `python tests/support/api_reference.py`.

A function or class is described by its docstring, and a constant or field by a `#:` comment, which
also covers the assignments that follow it directly.
"""

import ast
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

PROJECT = Path(__file__).parents[2]
PAGE = PROJECT / "docs" / "extending" / "api.md"
CORE = PROJECT / "rematch_core" / "src"
KITS = {
    "rematch_harness_kit": PROJECT / "harness_plugins" / "kit",
    "rematch_plugins.kit": PROJECT / "plugins",
}
#: Plugins get these from the `App`, and never import them.
APP_PARTS = {
    "rematch_core.parts": "Parts",
    "rematch_core.plugins": "Plugins",
    "rematch_core.gate.gate": "Gate",
    "rematch_core.store.database": "Store",
    "rematch_core.store.journal": "Journal",
    "rematch_core.store.sessions": "Sessions",
    "rematch_core.store.projects": "Projects",
    "rematch_core.store.corrections": "Redirects",
    "rematch_core.store.votes": "Votes",
}
INTRODUCTION = """\
# API reference

Every name that a plugin may import, built-in or not. `REMATCH_API` covers them all.
[Plugins](plugins.md) explains how they fit together, and describes the test kit.

This page is generated from docstrings. After changing one, run
`python tests/support/api_reference.py`.
"""


class Definition(NamedTuple):
    name: str
    #: Its signature, or for a constant its name and type.
    heading: str
    text: str
    members: tuple["Definition", ...] = ()


def _comment(lines: list[str], node: ast.stmt) -> str:
    above = []
    for line in reversed(lines[: node.lineno - 1]):
        if not line.lstrip().startswith("#:"):
            break
        above.insert(0, line.strip().removeprefix("#:").strip())
    return " ".join(above)


def _signature(node: ast.FunctionDef) -> str:
    returns = ast.unparse(node.returns) if node.returns else "None"
    if any(ast.unparse(mark).endswith("property") for mark in node.decorator_list):
        return f"{node.name}: {returns}"
    arguments = ast.unparse(node.args).removeprefix("self").removeprefix("cls").removeprefix(", ")
    return f"{node.name}({arguments}) -> {returns}"


def _definitions(lines: list[str], body: list[ast.stmt]) -> Iterator[Definition]:
    comment = ""
    previous_end = 0
    for node in body:
        if isinstance(node, ast.FunctionDef):
            yield Definition(node.name, _signature(node), ast.get_docstring(node) or "")
        elif isinstance(node, ast.ClassDef):
            bases = ", ".join(map(ast.unparse, node.bases))
            heading = f"class {node.name}({bases})".removesuffix("()")
            members = tuple(filter(_is_public, _definitions(lines, node.body)))
            yield Definition(node.name, heading, ast.get_docstring(node) or "", members)
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            if node.col_offset or node.lineno != previous_end + 1:
                comment = _comment(lines, node)
            previous_end = node.end_lineno
            if isinstance(node, ast.AnnAssign):
                name = ast.unparse(node.target)
                yield Definition(name, f"{name}: {ast.unparse(node.annotation)}", comment)
            elif not ast.unparse(node.value).startswith("TypeVar("):
                name = ast.unparse(node.targets[0])
                yield Definition(name, name, comment)


def _is_public(definition: Definition) -> bool:
    return definition.name == "__call__" or not definition.name.startswith("_")


@cache
def _public(path: Path) -> dict[str, Definition]:
    source = path.read_text("utf-8")
    found = _definitions(source.split("\n"), ast.parse(source).body)
    return {definition.name: definition for definition in filter(_is_public, found)}


def _in_core(module: str, name: str) -> Definition:
    path = CORE.joinpath(*module.split("."))
    path = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    if name in _public(path):
        return _public(path)[name]
    return _in_core(_imports(path)[name], name)


def _imports(path: Path) -> dict[str, str]:
    body = ast.parse(path.read_bytes()).body
    imports = [node for node in body if isinstance(node, ast.ImportFrom)]
    return {alias.name: node.module for node in imports for alias in node.names}


def sections() -> dict[str, list[Definition]]:
    """By title."""
    found: dict[str, list[Definition]] = {}
    for name, module in _imports(CORE / "rematch_core" / "api.pyi").items():
        subject = module.split(".")[1]
        found.setdefault(f"`rematch_core.api`: {subject}", []).append(_in_core(module, name))
    found["Parts of the App"] = [_in_core(*part) for part in APP_PARTS.items()]
    for package, top in KITS.items():
        for path in sorted(top.joinpath(*package.split(".")).rglob("*.py")):
            module = ".".join(path.relative_to(top).with_suffix("").parts)
            if definitions := list(_public(path).values()):
                found[f"`{module.removesuffix('.__init__')}`"] = definitions
    return found


def undescribed() -> list[str]:
    return [
        f"{definition.name} in {title}"
        for title, definitions in sections().items()
        for definition in definitions
        if not definition.text
    ]


def render() -> str:
    blocks = [INTRODUCTION.strip()]
    for title, definitions in sections().items():
        blocks.append(f"## {title}")
        for definition in definitions:
            blocks.append(f"### `{definition.name}`")
            if definition.heading != definition.name:
                blocks.append(f"`{definition.heading}`")
            blocks += [definition.text, "\n".join(map(_list_item, definition.members))]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _list_item(member: Definition) -> str:
    return " ".join([f"- `{member.heading}`", *member.text.split()])


if __name__ == "__main__":
    PAGE.write_text(render(), "utf-8")
    if missing := undescribed():
        sys.exit("These need a docstring or a `#:` comment:\n  " + "\n  ".join(missing))
