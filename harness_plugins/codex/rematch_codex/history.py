"""Finding and opening Codex's rollouts: current, archived and compressed."""

import io
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import IO, cast

import zstandard

from rematch_codex.home import codex_home
from rematch_codex.rollout import Reader, is_bare_header
from rematch_core.api import Found, Json, RematchError, Source
from rematch_harness_kit.jsonl import JsonlHistory

_ENVELOPES = ("session_meta", "response_item", "event_msg", "turn_context")
#: A header names its parent and its source before its long instructions.
_HEADER_BYTES = 4096
_CHUNK = 1 << 18


class _Unpacked(io.BufferedReader):
    def seek(self, offset: int, whence: int = 0) -> int:
        """Forwards from the start only, which is all that a compressed stream allows."""
        while self.read(min(_CHUNK, offset - self.tell())):
            pass
        return self.tell()


class CodexHistory(JsonlHistory):
    reader = Reader

    def locate(self, settings: Json) -> Iterable[Path]:
        return [codex_home() / "sessions", codex_home() / "archived_sessions"]

    def claims(self, path: Path) -> bool:
        return path.name.endswith((".jsonl", ".jsonl.zst"))

    def is_own(self, row: Json) -> bool:
        if row.get("type") == "thread.started" and "thread_id" in row:
            raise RematchError(
                "it is the output of `codex exec --json`, which holds no prompts, "
                "and not a session history. "
                f"Import the session's rollout, under {codex_home() / 'sessions'}."
            )
        return (row.get("type") in _ENVELOPES and "payload" in row) or is_bare_header(row)

    def open(self, path: Path) -> IO[bytes]:
        if path.suffix != ".zst":
            return super().open(path)
        stream = zstandard.ZstdDecompressor().stream_reader(
            path.open("rb"), read_across_frames=True
        )
        return _Unpacked(cast(io.RawIOBase, stream), _CHUNK)

    def recognises(self, path: Path) -> bool:
        with suppress(zstandard.ZstdError):
            return super().recognises(path)
        return False

    def read(self, source: Source) -> Iterator[Found]:
        try:
            yield from super().read(source)
        except zstandard.ZstdError as error:
            source.cursor.clear()
            source.report(
                f"its compressed data is damaged ({error}). What came before that was read."
            )

    def companions(self, transcript: Path) -> Iterable[Path]:
        """Subagents' rollouts lie among all the others, so look at the headers of those
        begun while this one ran.
        """
        thread = transcript.stem[-36:].encode()
        for path in _begun_during(transcript):
            with suppress(OSError), path.open("rb") as file:
                header = file.readline(_HEADER_BYTES)
                if thread in header and b'"subagent"' in header:
                    yield path


def _begun_during(transcript: Path) -> Iterator[Path]:
    try:
        day = datetime(*map(int, transcript.parts[-4:-1]))  # type: ignore[arg-type]
        last = datetime.fromtimestamp(transcript.stat().st_mtime) + timedelta(days=1)
    except (OSError, TypeError, ValueError):
        return
    while day <= last:
        folder = transcript.parents[3] / f"{day:%Y/%m/%d}"
        yield from (path for path in folder.glob("rollout-*.jsonl") if path.name > transcript.name)
        day += timedelta(days=1)


HISTORY = CodexHistory()
