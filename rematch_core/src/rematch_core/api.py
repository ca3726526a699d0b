"""The one import surface for plugins. `api.pyi` lists its names.

Each name is imported when it is first asked for, so that a plugin's declarations and its live code
load neither pydantic nor the database.
"""

import re
from importlib import import_module
from pathlib import Path

_STUB = Path(__file__).with_suffix(".pyi").read_text(encoding="utf-8")
#: The stub has one name to a statement. Every session reads it, and `ast` is slower.
_IMPORT = r"\nfrom (\S+) import [(\s]*(\w+)"
_MODULES = {name: module for module, name in re.findall(_IMPORT, _STUB)}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"rematch_core.api has no {name!r}")
    value = getattr(import_module(_MODULES[name]), name)
    globals()[name] = value
    return value
