"""The one import surface for plugins. `api.pyi` lists its names.

Each name is imported when it is first asked for, so that a plugin's declarations and its live code
load neither pydantic nor the database.
"""

import ast
from importlib import import_module
from pathlib import Path

_STUB = ast.parse(Path(__file__).with_suffix(".pyi").read_bytes())
_MODULES = {
    alias.name: statement.module
    for statement in _STUB.body
    if isinstance(statement, ast.ImportFrom)
    for alias in statement.names
}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"rematch_core.api has no {name!r}")
    value = getattr(import_module(_MODULES[name]), name)
    globals()[name] = value
    return value
