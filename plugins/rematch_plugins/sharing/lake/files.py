"""A lake on disk: `v1/<table>/<machine>-<batch>-<digest>.jsonl.gz`.

A file appears whole, and never changes.
"""

import gzip
import hashlib
import io
import json
import re
import zlib
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import orjson

from rematch_core.api import App, Json, NewerFormat, RematchError
from rematch_plugins.sharing.lake.tables import FORMAT, Table

LINE_LIMIT = 4_000_000
_NAME = re.compile(r"([0-9a-f]{16})-(\d{13})-[0-9a-f]{8}\.jsonl\.gz")
_encode = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False, check_circular=False).encode


class Damaged(RematchError):
    pass


class File(NamedTuple):
    table: Table
    path: Path
    machine: str
    batch: int

    def rows(self, *, check: bool = True) -> Iterator[Json]:
        try:
            with gzip.open(self.path, "rt", encoding="utf-8", newline="\n") as lines:
                while line := lines.readline(LINE_LIMIT if check else -1):
                    if check and len(line) == LINE_LIMIT:
                        raise ValueError(f"a line is over {LINE_LIMIT:,} characters")
                    row = orjson.loads(line)
                    if not isinstance(row, dict):
                        raise ValueError("a line is no JSON object")
                    if check:
                        self.table.check(row)
                    yield row
        except (
            ValueError,
            TypeError,
            EOFError,
            RecursionError,
            gzip.BadGzipFile,
            zlib.error,
        ) as error:
            advice = (
                "Copy it again, or delete it: its machine's next export writes what is missing."
            )
            raise Damaged(f"{self.path} is damaged ({error}). {advice}") from None


def own_lake(app: App) -> Path:
    return app.root.path / "lake"


def as_text(data: Json) -> str:
    """For fields that differ from row to row. As text, they leave the columns' types alone."""
    if not data:
        return "{}"
    return _encode(data)


class Packed(NamedTuple):
    """A file that has yet to be written."""

    machine: str
    name: str
    rows: int
    data: bytes


def pack(machine: str, batch: int, rows: Iterable[Json]) -> Packed:
    stamp = {"machine": machine, "batch": batch}
    count = 0
    digest = hashlib.sha256()
    lines = (_line(stamp | row) for row in rows)
    buffer = io.BytesIO()
    with gzip.GzipFile("", "wb", 1, buffer, mtime=0) as packed:
        while chunk := list(islice(lines, 1000)):
            data = b"".join(chunk)
            packed.write(data)
            digest.update(data)
            count += len(chunk)
    name = f"{machine}-{batch:013}-{digest.hexdigest()[:8]}.jsonl.gz"
    return Packed(machine, name, count, buffer.getvalue())


def _line(row: Json) -> bytes:
    try:
        return orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE)
    except orjson.JSONEncodeError:
        # Half of an emoji becomes "?", because DuckDB refuses it in any spelling.
        return f"{_encode(row)}\n".encode(errors="replace")


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.tables = path / f"v{FORMAT}"
        for other in path.glob("v[0-9]*"):
            if (
                other.name[1:].isdecimal()
                and int(other.name[1:]) > FORMAT
                and (other / "journal").is_dir()
            ):
                raise NewerFormat(other)

    def files(self, table: Table, machine: str = "") -> list[File]:
        """Oldest first. Anything with another name, such as a sync tool's copy, is passed over."""
        named = (
            (path, _NAME.fullmatch(path.name))
            for path in (self.tables / table.name).glob(f"{machine}*")
        )
        found = [
            File(table, path, name[1], int(name[2]))
            for path, name in named
            if name and path.is_file()
        ]
        return sorted(found, key=lambda file: (file.batch, file.path))

    def write(self, table: Table, content: Packed) -> None:
        """With no rows, there is no file."""
        if not content.rows:
            return
        # Spark passes over a name that starts with a dot.
        scratch = self.tables / table.name / f".{content.machine}.tmp"
        scratch.parent.mkdir(parents=True, exist_ok=True)
        try:
            scratch.write_bytes(content.data)
            scratch.replace(scratch.with_name(content.name))
        finally:
            scratch.unlink(missing_ok=True)

    def remove_scraps(self, machine: str) -> None:
        """What a killed export was writing."""
        for scratch in self.tables.glob(f"*/.{machine}.tmp"):
            scratch.unlink()
