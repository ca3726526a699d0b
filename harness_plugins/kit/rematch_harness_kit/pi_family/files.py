"""What a session file's name, place and first lines say about it."""

import os
import re
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

from rematch_core.api import Json
from rematch_harness_kit.jsonl import HEAD_BYTES, HEAD_LINES, parse_line
from rematch_harness_kit.pi_family import OMP, PI

#: A session's file is `<time>_<id>.jsonl`, and its subagents' files are somewhere under the folder
#: `<time>_<id>`.
_SESSION_NAME = re.compile(r"\d{4}-\d\d-\d\dT[\d-]+Z_([\w-]+)")


def is_header(row: Json) -> bool:
    """Whether `row` opens a transcript."""
    return row.get("type") == "session" and "id" in row and "cwd" in row


def host_of(path: Path) -> str:
    """The host that wrote a file, by its content or else by where it lies; empty if neither did."""
    host = ""
    header = False
    for row in _head(path):
        host = host or _writer(row)
        header = header or is_header(row)
        if host and header:
            return host
    folders = {".omp", "omp", Path(os.environ.get("PI_CONFIG_DIR") or ".omp").name}
    if not header:
        return ""
    return OMP if folders.intersection(path.parts) else PI


def named_session(reference: str) -> str:
    """The id in a header's `parentSession`, which is a path or already an id."""
    found = _SESSION_NAME.search(reference)
    if not found:
        return reference
    return found[1]


def enclosing_session(path: Path) -> tuple[str, str]:
    """The id and file of the session in whose folder a subagent's file lies; empty for
    any other file.
    """
    for folder in reversed(path.parents):
        if found := _SESSION_NAME.fullmatch(folder.name):
            return found[1], f"{folder}.jsonl"
    return "", ""


def owner_of(path: Path, header: Json) -> str:
    """The session that a subagent's file belongs to, also when the files were renamed or moved."""
    beside = list(takewhile(Path.is_file, (Path(f"{folder}.jsonl") for folder in path.parents)))
    ids = (str(row["id"]) for file in beside[-1:] for row in _head(file) if is_header(row))
    return (
        enclosing_session(path)[0]
        or next(ids, "")
        or named_session(header["parentSession"])
        or str(header["id"])
    )


def _head(path: Path) -> Iterator[Json]:
    with path.open("rb") as file:
        for _ in range(HEAD_LINES):
            if file.tell() < HEAD_BYTES:
                yield from parse_line(file.readline(HEAD_BYTES))[0]


def _writer(row: Json) -> str:
    kind = row.get("type")
    message = row.get("message")
    if kind in ("title", "title_change", "session_init") or (kind == "session" and "title" in row):
        return OMP
    if kind == "model_change":
        return PI if "modelId" in row else OMP
    if isinstance(message, dict):
        if "attribution" in message:
            return OMP
        return PI if message.get("role") == "system" else ""
    return ""
