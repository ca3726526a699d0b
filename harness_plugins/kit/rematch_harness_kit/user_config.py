"""Editing a JSON or TOML file that belongs to the user, so that the edit can be taken
back without a trace.
"""

import codecs
import difflib
import os
import re
import stat
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.items import Table

from rematch_core.api import (
    Change,
    Json,
    RematchError,
    clear_scratch,
    parse_object,
    parse_toml,
    pretty_json,
    redact,
    write_atomic,
)

_DOOMED = "removed by rematch"


def clear_copies(path: Path) -> None:
    """Delete what a killed edit of this file left beside it, which may hold credentials."""
    clear_scratch(Path(os.path.realpath(path)))
    clear_scratch(_backup_of(path))


def _backup_of(path: Path) -> Path:
    """Beside the file and not under the root, since it may hold credentials."""
    return path.with_name(f"{path.name}.before-rematch")


class UserConfig:
    """A file that does not parse raises `RematchError` here, and nothing is written
    until `save` or `restore`.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._real = Path(os.path.realpath(path))
        self._backup = _backup_of(path)
        self._before = self._real.read_bytes() if self._real.exists() else b""
        try:
            self.data = self._load(self._before)
        except RematchError as error:
            raise RematchError(
                f"{str(error).rstrip('.')}. Correct that file, then try again."
            ) from error

    @property
    def changed(self) -> bool:
        return _without_empties(self.data) != _without_empties(self._parse(self._before))

    @property
    def writable(self) -> bool:
        folder = next(parent for parent in self._real.parents if parent.exists())
        paths = [path for path in (self._real, folder) if path.exists()]
        return all(
            os.access(path, os.W_OK) and path.stat().st_mode & stat.S_IWUSR for path in paths
        )

    def plan(self, what: str) -> Iterator[Change]:
        """The edit so far, as `what` is done to the file.

        Its diff has no context, which could hold credentials.
        """
        if self.changed:
            before = type(self)(self.path)._dump().splitlines() if self._before.strip() else []
            diff = difflib.unified_diff(before, self._dump().splitlines(), n=0, lineterm="")
            lines = list(diff)[2:]
            yield Change(self.path, f"{what} {self.path}", redact("\n".join(lines)))

    def save(self, *, first: bool) -> None:
        """`first` says that the file held nothing of ours, and so is the one to go back to."""
        clear_copies(self.path)
        if self.changed:
            if first and self._real.exists():
                write_atomic(self._backup, self._before)
            self._write(self._content())

    def restore(self, *, created: bool) -> None:
        """Save, with our entries taken out.

        If only layout then differs from the backup, its bytes go back.

        `created` says that there was no file before ours, so one with nothing left in it is
        deleted.
        """
        clear_copies(self.path)
        if self.changed:
            content = self._content()
            if self._backup.exists() and self._same(content, backup := self._backup.read_bytes()):
                self._write(backup)
            elif created and self._same(content, b""):
                self._real.unlink()
            else:
                self._write(content)
        self._backup.unlink(missing_ok=True)

    def _content(self) -> bytes:
        crlf = self._before.partition(b"\n")[0].endswith(b"\r")
        return re.sub("\r?\n", "\r\n" if crlf else "\n", self._dump()).encode(
            errors="backslashreplace"
        )

    def _write(self, content: bytes) -> None:
        write_atomic(
            self._real,
            content,
            stat.S_IMODE(self._real.stat().st_mode) if self._real.exists() else 0o600,
        )

    def _parse(self, content: bytes) -> Json:
        raise NotImplementedError

    def _load(self, content: bytes) -> Json:
        """A subclass that edits the text itself keeps it here."""
        return self._parse(content)

    def _dump(self) -> str:
        raise NotImplementedError

    def _same(self, content: bytes, backup: bytes) -> bool:
        return _without_empties(self._parse(content)) == _without_empties(self._parse(backup))


class JsonConfig(UserConfig):
    """Change `data` directly. It is saved with no byte order mark, which JSON parsers refuse."""

    def _parse(self, content: bytes) -> Json:
        if not content.strip():
            return {}
        return parse_object(content, self.path)

    def _dump(self) -> str:
        return pretty_json(self.data)


class TomlConfig(UserConfig):
    """Change it with `put` and `remove`, which keep comments and layout, and check the result."""

    _text: str

    def put(self, *keys: str, value: object) -> None:
        """Set a value.

        A new table goes at the end, where it comes between no comment and its subject.
        """
        reduce(lambda table, key: table.setdefault(key, {}), keys[:-1], self.data)[keys[-1]] = value
        addition: Any = reduce(lambda inner, key: {key: inner}, reversed(keys), value)
        if not self._text:
            gap = ""
        elif self._text.endswith("\n"):
            gap = "\n"
        else:
            gap = "\n\n"
        if not self._accept(self._text + gap + tomlkit.dumps(addition)):
            document = tomlkit.parse(self._text)
            _inside(document, keys[:-1])[keys[-1]] = value
            self._require(document.as_string())

    def remove(self, *keys: str) -> None:
        """Remove a table, and those around it that it leaves empty."""
        del _inside(self.data, keys[:-1])[keys[-1]]
        document = tomlkit.parse(self._text)
        table = _inside(document, keys)
        if isinstance(table, Table) and not table.is_super_table():
            # tomlkit would take the comments that follow with it, so the header is cut from the
            # text instead.
            for key in list(table):
                del table[key]
            table.comment(_DOOMED)
        else:
            del _inside(document, keys[:-1])[keys[-1]]
        self._require(re.sub(rf"(?m)(^\n)?^.*# {_DOOMED}$\n?", "", document.as_string()))
        with suppress(KeyError):  # one with no header of its own has already gone
            if keys[1:] and not _inside(self.data, keys[:-1]):
                self.remove(*keys[:-1])

    def _accept(self, text: str) -> bool:
        with suppress(tomllib.TOMLDecodeError):
            parsed = tomllib.loads(text)
            if _without_empties(parsed) == _without_empties(self.data):
                self._text = text
                self.data = parsed
                return True
        return False

    def _require(self, text: str) -> None:
        if not self._accept(text):
            raise RematchError(
                f"{self.path} is laid out in a way that rematch cannot edit safely. "
                "It is unchanged."
            )

    def _parse(self, content: bytes) -> Json:
        return parse_toml(content, self.path)

    def _load(self, content: bytes) -> Json:
        data = self._parse(content)
        self._text = content.decode("utf-8-sig").replace("\r\n", "\n")
        return data

    def _dump(self) -> str:
        if self._before.startswith(codecs.BOM_UTF8):
            return "\ufeff" + self._text
        return self._text

    def _same(self, content: bytes, backup: bytes) -> bool:
        return super()._same(content, backup) and _comments(content) == _comments(backup)


def _inside(table: Any, keys: tuple[str, ...]) -> Any:
    return reduce(getitem, keys, table)


def _comments(toml: bytes) -> list[bytes]:
    """Also the end of any string with a `#` in it, which does no harm in a comparison."""
    return [line.partition(b"#")[2].strip() for line in toml.splitlines() if b"#" in line]


def _without_empties(value: object) -> object:
    """Taking our entries out of a table or a list cannot tell whether it was there,
    empty, before them.
    """
    if not isinstance(value, dict):
        return value
    items = ((key, _without_empties(item)) for key, item in value.items())
    return {key: item for key, item in items if item not in ({}, [])}
