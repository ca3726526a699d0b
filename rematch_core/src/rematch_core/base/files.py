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

#: A JSON object.
Json = dict[str, Any]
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
