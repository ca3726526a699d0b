"""Numbers that one hook keeps across sessions."""

import json
from collections.abc import Iterator, MutableMapping
from contextlib import suppress
from pathlib import Path

from rematch_core.base.files import write_atomic


class Numbers(MutableMapping[str, int]):
    """A session takes no lock, so of two changes at the same instant one is lost."""

    def __init__(self, path: Path) -> None:
        self._path = path
        #: Set while a hook is told of the past, whose changes were stored at the time.
        self.frozen = False

    def __getitem__(self, name: str) -> int:
        return self._read()[name]

    def __setitem__(self, name: str, number: int) -> None:
        self._write(self._read() | {name: number})

    def __delitem__(self, name: str) -> None:
        numbers = self._read()
        del numbers[name]
        self._write(numbers)

    def __iter__(self) -> Iterator[str]:
        return iter(self._read())

    def __len__(self) -> int:
        return len(self._read())

    def _read(self) -> dict[str, int]:
        try:
            return dict(json.loads(self._path.read_bytes()))
        except (OSError, ValueError):
            return {}

    def _write(self, numbers: dict[str, int]) -> None:
        if not self.frozen:
            with suppress(OSError):
                write_atomic(self._path, json.dumps(numbers))
