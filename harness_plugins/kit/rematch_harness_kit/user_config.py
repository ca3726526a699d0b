"""Editing a JSON or TOML file that belongs to the user, so that the edit can be taken back without a trace."""

import os
import stat
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

from rematch_core.api import Json, RematchError, parse_object, pretty_json, write_atomic


class UserConfig:
    """Change `data`, then `save`. A file that does not parse raises `RematchError` here, before anything is written."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._real = Path(os.path.realpath(path))
        # Beside the file and not under the root, since it may hold credentials.
        self._backup = path.with_name(f"{path.name}.before-rematch")
        self._before = self._real.read_bytes() if self._real.exists() else None
        self._parsed = self._parse(self._before)
        self.data: Any = self._load(self._before or b"")

    @property
    def changed(self) -> bool:
        return self._plain() != self._parsed

    @property
    def writable(self) -> bool:
        folder = next(parent for parent in self._real.parents if parent.exists())
        paths = [path for path in (self._real, folder) if path.exists()]
        return all(os.access(path, os.W_OK) and path.stat().st_mode & stat.S_IWUSR for path in paths)

    def save(self, *, first: bool) -> None:
        """`first` says that the file held nothing of ours, and so is the one to go back to."""
        if self.changed:
            content = self._checked()
            if first and self._before is not None:
                write_atomic(self._backup, self._before)
            self._write(content)

    def restore(self, *, created: bool) -> None:
        """Save, with our entries taken out. If only layout then differs from the backup, its bytes go back.

        `created` says that there was no file before ours, so one with nothing left in it is deleted.
        """
        if self.changed:
            content = self._checked()
            if self._backup.exists() and self._same(content, backup := self._backup.read_bytes()):
                self._write(backup)
            elif created and self._same(content, b""):
                self._real.unlink()
            else:
                self._write(content)
        self._backup.unlink(missing_ok=True)

    def _checked(self) -> bytes:
        text = self._dump().replace("\r\n", "\n")
        crlf = (self._before or b"").partition(b"\n")[0].endswith(b"\r")
        content = (text.replace("\n", "\r\n") if crlf else text).encode()
        with suppress(RematchError):
            if _without_empties(self._parse(content)) == _without_empties(self._plain()):
                return content
        raise RematchError(f"{self.path} is laid out in a way that rematch cannot edit safely. It was left as it is.")

    def _write(self, content: bytes) -> None:
        write_atomic(self._real, content, stat.S_IMODE(self._real.stat().st_mode) if self._real.exists() else 0o600)

    def _parse(self, content: bytes | None) -> Json:
        raise NotImplementedError

    def _load(self, content: bytes) -> Any:
        return self._parse(content)

    def _plain(self) -> Json:
        return dict(self.data)

    def _dump(self) -> str:
        raise NotImplementedError

    def _same(self, content: bytes, backup: bytes) -> bool:
        return _without_empties(self._parse(content)) == _without_empties(self._parse(backup))


class JsonConfig(UserConfig):
    def _parse(self, content: bytes | None) -> Json:
        return parse_object(content, self.path) if content and content.strip() else {}

    def _dump(self) -> str:
        return pretty_json(self.data)


class TomlConfig(UserConfig):
    """Comments and layout survive."""

    def _parse(self, content: bytes | None) -> Json:
        try:
            return tomllib.loads((content or b"").decode("utf-8-sig"))
        except UnicodeDecodeError as error:
            raise RematchError(f"{self.path} is not UTF-8 (byte {error.start}). Save it as UTF-8.") from None
        except tomllib.TOMLDecodeError as error:
            raise RematchError(f"{self.path} is not valid TOML: {error}.") from None

    def _load(self, content: bytes) -> Any:
        import tomlkit

        return tomlkit.parse(content.decode("utf-8-sig").replace("\r\n", "\n"))

    def _plain(self) -> Json:
        return dict(self.data.unwrap())

    def _dump(self) -> str:
        return str(self.data.as_string())

    def _same(self, content: bytes, backup: bytes) -> bool:
        return super()._same(content, backup) and _comments(content) == _comments(backup)


def _comments(toml: bytes) -> list[bytes]:
    """Also the end of any string with a `#` in it, which does no harm in a comparison."""
    return [line.partition(b"#")[2].strip() for line in toml.splitlines() if b"#" in line]


def _without_empties(value: object) -> object:
    """Taking our entries out of a table or a list cannot tell whether it was there, empty, before them."""
    if not isinstance(value, dict):
        return value
    items = ((key, _without_empties(item)) for key, item in value.items())
    return {key: item for key, item in items if item not in ({}, [])}
