"""The files of a profile repository.

Each is named after what it holds, so no file is ever changed or merged.
"""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence

from rematch_core.api import (
    Arrival,
    Entry,
    Json,
    NewerFormat,
    RematchError,
    Strict,
    check_portable,
    parse_object,
    pretty_json,
    validate,
)

FORMAT = 1
MARKER = "rematch-profile.json"
MARKER_TEXT = pretty_json({"format": FORMAT}).encode()
#: An entry of the largest size fits, however it is escaped.
FILE_BYTES = 16_000_000
ROWS = re.compile(r"machines/(?P<machine>[0-9a-f]{16})/rows/[0-9a-f]{32}\.jsonl")
REVISION = re.compile(
    r"machines/(?P<machine>[0-9a-f]{16})/entries/(?P<entry>[0-9a-f]{12})/(?P<hash>[0-9a-f]{64})\.json"
)
_ROWS_PER_FILE = 5000


class _Revision(Strict):
    format: int
    files: dict[str, str]


def write_rows(
    machine: str, rows: Sequence[Arrival]
) -> Iterator[tuple[str, bytes, Sequence[Arrival]]]:
    """Each file's path and bytes, with the rows that it holds."""
    for start in range(0, len(rows), _ROWS_PER_FILE):
        batch = rows[start : start + _ROWS_PER_FILE]
        lines = [
            json.dumps({"format": FORMAT}),
            *(row.model_dump_json(exclude_unset=True) for row in batch),
        ]
        body = "\n".join([*lines, ""]).encode()
        yield f"machines/{machine}/rows/{_checksum(body)}.jsonl", body, batch


def read_rows(path: str, body: bytes) -> list[Arrival]:
    body = body.replace(b"\r\n", b"\n")
    header, *lines = body.removesuffix(b"\n").split(b"\n")
    read_header(path, header)
    names = [f"{path}, line {number}" for number in range(2, len(lines) + 2)]
    rows = [
        validate(Arrival, parse_object(line, name), name)
        for line, name in zip(lines, names, strict=True)
    ]
    if not path.endswith(f"/{_checksum(body)}.jsonl"):
        raise RematchError(f"{path} has been changed or cut short since it was written.")
    return rows


def write_revision(machine: str, entry_id: str, entry: Entry) -> tuple[str, bytes]:
    # Text stays readable, and bytes that are not UTF-8 survive as escapes.
    files = {
        path: body.decode(errors="surrogateescape") for path, body in sorted(entry.files.items())
    }
    body = json.dumps({"format": FORMAT, "files": files}, indent=2) + "\n"
    return f"machines/{machine}/entries/{entry_id}/{entry.revision}.json", body.encode()


def read_revision(path: str, body: bytes) -> Entry:
    files = validate(_Revision, read_header(path, body), path).files
    try:
        entry = Entry(
            "entry", {name: text.encode(errors="surrogateescape") for name, text in files.items()}
        )
        check_portable(entry)
    except (RematchError, UnicodeEncodeError) as error:
        raise RematchError(f"{path}: {error}") from None
    if not path.endswith(f"/{entry.revision}.json"):
        raise RematchError(f"{path} has been changed since it was written.")
    return entry


def read_header(path: str, body: bytes) -> Json:
    data = parse_object(body, path)
    NewerFormat.check(data, FORMAT, f"The profile's file {path}")
    if data.get("format") != FORMAT:
        raise RematchError(f"{path} does not say which format it has.")
    return data


def _checksum(body: bytes) -> str:
    return hashlib.sha256(body).hexdigest()[:32]
