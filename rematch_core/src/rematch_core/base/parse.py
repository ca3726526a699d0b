"""Parsing JSON and TOML that a person may have edited, and walking what they hold."""

import json
from collections.abc import Iterator

from rematch_core.base.errors import RematchError
from rematch_core.base.files import Json

#: Far past any real settings, and far short of where code that walks them runs out of stack.
DEPTH_LIMIT = 100


def parse_object(data: bytes, name: object) -> Json:
    """Parse a JSON object that a person may have edited; errors name the file and the place."""
    try:
        value = json.loads(data)
    except json.JSONDecodeError as error:
        raise RematchError(
            f"{name} is not valid JSON (line {error.lineno}, column {error.colno}): {_cause(error)}"
        ) from None
    except UnicodeDecodeError as error:
        raise RematchError(f"{name} is not UTF-8 (byte {error.start}). Save it as UTF-8.") from None
    except ValueError:
        raise RematchError(f"{name} holds a number with too many digits.") from None
    except RecursionError:
        raise TooDeep(name) from None
    check_depth(value, name)
    if not isinstance(value, dict):
        raise RematchError(f"{name} must hold a JSON object, such as {{}}.")
    return value


def _cause(error: json.JSONDecodeError) -> str:
    """The parser's own words are "Expecting value" for most of what people type."""
    before = error.doc[: error.pos].rstrip()
    after = error.doc[error.pos :]
    if (before.endswith(",") and after[:1] in ("}", "]")) or "trailing comma" in error.msg:
        return "remove the comma before the closing bracket"
    if not error.doc.strip():
        return "it is empty, and must hold at least {}"
    if after.startswith(("//", "/*", "#")):
        return "remove the comment, which JSON does not allow"
    if after.startswith("```"):
        return "remove the ``` lines around it"
    if after.startswith(("'", "‘", "“", "”")):
        return 'use plain double quotes (")'
    return error.msg


class TooDeep(RematchError):
    """A file's lists and tables are nested past what rematch reads."""

    def __init__(self, name: object) -> None:
        super().__init__(f"{name} is nested too deeply: the limit is {DEPTH_LIMIT} levels.")


def check_depth(value: object, name: object) -> None:
    """Raise `TooDeep` if parsed data has more levels than is safe to copy, compare or print."""
    level = [value]
    for _ in range(DEPTH_LIMIT + 1):
        # By identity, since YAML's aliases can put one list in very many places.
        containers = {id(item): item for item in level if isinstance(item, dict | list)}
        if not containers:
            return
        level = []
        for container in containers.values():
            level += container.values() if isinstance(container, dict) else container
    raise TooDeep(name)


def parse_toml(data: bytes, name: object) -> Json:
    """Parse TOML that a person may have edited; errors name the file and the place."""
    import tomllib  # most runs read none

    try:
        value = tomllib.loads(data.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise RematchError(f"{name} is not UTF-8 (byte {error.start}). Save it as UTF-8.") from None
    except ValueError as error:
        raise RematchError(f"{name} is not valid TOML: {error}.") from None
    except RecursionError:
        raise TooDeep(name) from None
    check_depth(value, name)
    return value


def strings_in(value: object) -> Iterator[str]:
    """Every string in parsed data, less the keys."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        for item in value.values():
            yield from strings_in(item)
    elif isinstance(value, list):
        for item in value:
            yield from strings_in(item)
