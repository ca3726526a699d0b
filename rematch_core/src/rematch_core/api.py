"""The one import surface for plugins. `api.pyi` lists its names.

Each name is imported when it is first asked for, so that a plugin's declarations and its live code
load neither pydantic nor the database.
"""

from importlib import import_module
from pathlib import Path

_LINES = [
    line.split()
    for line in Path(__file__).with_suffix(".pyi").read_text(encoding="utf-8").split("\n")
]
_MODULES = {words[3]: words[1] for words in _LINES if words[:1] == ["from"]}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"rematch_core.api has no {name!r}")
    value = globals()[name] = getattr(import_module(_MODULES[name]), name)
    return value
