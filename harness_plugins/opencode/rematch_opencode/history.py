"""Finding and telling apart OpenCode's stores.

A session that is in several gets the same records from each.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from rematch_core.api import Found, Json, Source, fingerprint
from rematch_opencode import database, documents
from rematch_opencode.places import all_databases, data_folder


def _is_database(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(database.MAGIC)) == database.MAGIC


class OpenCodeHistory:
    def locate(self, settings: Json) -> Iterable[Path]:
        return [*all_databases(), data_folder() / "storage" / "session"]

    def claims(self, path: Path) -> bool:
        if path.suffix != ".json":
            return path.match("opencode*.db")
        # An export has whatever name its owner gave it, and other hosts keep .json files among
        # their sessions.
        with suppress(OSError):
            return documents.is_tree_session(path) or (path.is_file() and documents.is_export(path))
        return False

    def recognises(self, path: Path) -> bool:
        if not _is_database(path):
            return documents.is_tree_session(path) or documents.is_export(path)
        with database.opened(path) as connection:
            return self.claims(path) or "session.id" not in database.missing_columns(connection)

    def divisible(self, path: Path) -> bool:
        return _is_database(path) and self.recognises(path)

    def companions(self, transcript: Path) -> Iterable[Path]:
        """A plugin is not told which build's database its host writes to."""
        return sorted(transcript.parent.glob("opencode-*.db"))

    def stamp(self, path: Path) -> str:
        if documents.is_tree_session(path):
            beside = documents.message_folder(path)
        else:
            beside = database.wal_of(path)
        return f"{fingerprint(path)}+{fingerprint(beside)}"

    def read(self, source: Source) -> Iterator[Found]:
        if _is_database(source.path):
            return database.read_database(source)
        if documents.is_tree_session(source.path):
            return documents.read_tree_session(source)
        return documents.read_export(source)


HISTORY = OpenCodeHistory()
