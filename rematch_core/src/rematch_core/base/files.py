"""Reading and replacing small files."""

import hashlib
import json
import os
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from stat import S_ISDIR
from typing import Any

from rematch_core.base.errors import RematchError

#: A JSON object.
Json = dict[str, Any]
#: Far past any real settings, and far short of where code that walks them runs out of stack.
DEPTH_LIMIT = 100
#: No write takes this long, so older scratch is abandoned even if its process id is in use again.
_WRITE_SECONDS = 600


def write_atomic(path: Path, data: str | bytes, mode: int = 0o600) -> None:
    """Replace `path` so that a reader, or a kill, finds the old content or the new and
    never a mix.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = scratch_beside(path)
    try:
        # Private from the start: a host's configuration may hold keys.
        with open(scratch, "wb", opener=partial(os.open, mode=0o600)) as file:
            file.write(data.encode() if isinstance(data, str) else data)
        scratch.chmod(mode)
        _replace(scratch, path)
    finally:
        scratch.unlink(missing_ok=True)


def scratch_beside(path: Path) -> Path:
    """Where to build a file or folder that is then renamed to `path`.

    It calls `clear_scratch` first.
    """
    clear_scratch(path)
    return path.with_name(f".{path.name}.{os.getpid()}.tmp")


def clear_scratch(path: Path) -> None:
    """Delete the unfinished copies of `path` that killed processes left beside it."""
    prefix = f".{path.name}."
    names = []
    with suppress(OSError):
        names = [name for name in os.listdir(path.parent) if name.startswith(prefix)]
    for name in names:
        writer, _, ending = name.removeprefix(prefix).partition(".")
        if writer.isdecimal() and ending == "tmp":
            with suppress(OSError, OverflowError):
                _delete_if_abandoned(path.with_name(name), int(writer))


def _delete_if_abandoned(scratch: Path, writer: int) -> None:
    # Slow to import, and seldom needed.
    import shutil

    import psutil

    stat = scratch.lstat()
    # In a container, each run may get the same id.
    is_running = writer != os.getpid() and psutil.pid_exists(writer)
    if is_running and time.time() - stat.st_ctime < _WRITE_SECONDS:
        return
    if S_ISDIR(stat.st_mode):
        shutil.rmtree(scratch)
    else:
        scratch.unlink()


def _replace(scratch: Path, path: Path) -> None:
    # Windows refuses while any reader has the file open, and sessions reread the snapshot at any
    # moment.
    for _ in range(50 if os.name == "nt" else 0):
        with suppress(PermissionError):
            scratch.replace(path)
            return
        time.sleep(0.02)
    scratch.replace(path)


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


def pretty_json(value: object) -> str:
    """Indented JSON that ends with a newline, for files that people read."""
    return json.dumps(value, indent=2, ensure_ascii=False) + "\n"


def find_program(name: str) -> str | None:
    """On the PATH only.

    Windows would look in the current folder first, and that is someone's repository.
    """
    endings = os.environ.get("PATHEXT", ".EXE").split(";") if os.name == "nt" else [""]
    paths = (
        Path(folder, name + end)
        for folder in os.get_exec_path()
        if os.path.isabs(folder)
        for end in endings
    )
    return next((str(path) for path in paths if path.is_file() and os.access(path, os.X_OK)), None)


def fingerprint(path: Path | str) -> str:
    """A cheap value that changes whenever the file, or anything in the folder, does.

    Empty if there is none.
    """
    try:
        stat = os.lstat(path)
        if not S_ISDIR(stat.st_mode):
            return f"{stat.st_size}.{stat.st_mtime_ns}.{stat.st_ctime_ns}"
        inside = [f"{name}:{fingerprint(f'{path}/{name}')}" for name in sorted(os.listdir(path))]
    except OSError:
        return ""
    return hashlib.sha256(repr(inside).encode()).hexdigest()[:16]
