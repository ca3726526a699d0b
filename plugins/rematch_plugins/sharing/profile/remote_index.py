"""What this machine knows to be in the remote.

Losing it costs only time: the next sync reads everything again.
"""

from collections.abc import Iterable, Mapping, Sequence

from rematch_core.api import App, Arrival, Schema
from rematch_plugins.sharing.profile.layout import REVISION, ROWS

SCHEMA = Schema(
    "profile",
    [
        [
            "CREATE TABLE profile_tip (tip TEXT)",
            "CREATE TABLE profile_files (path TEXT PRIMARY KEY, blob TEXT)",
            # `about` is the row's entry. Under that name it outlives the entry's erasure, which has
            # yet to be sent.
            "CREATE TABLE profile_rows (id TEXT, path TEXT, about TEXT, revision TEXT, "
            "PRIMARY KEY (id, path))",
            # A revision leaves under another hash when part of it stays behind.
            "CREATE TABLE profile_aliases (entry TEXT, revision TEXT, sent TEXT, "
            "PRIMARY KEY (entry, revision))",
        ]
    ],
)
#: Work on fewer entries than this is over before a progress bar could be read.
FEW = 20
#: An entry's id, and the hash of one of its revisions.
Key = tuple[str, str]


class RemoteIndex:
    def __init__(self, app: App) -> None:
        app.store.ensure(SCHEMA)
        self._store = app.store

    @property
    def tip(self) -> str:
        return str(self._store.value("SELECT tip FROM profile_tip") or "")

    def files(self) -> dict[str, str]:
        return dict(self._store.execute("SELECT path, blob FROM profile_files").fetchall())

    def machines(self) -> list[str]:
        return sorted({found["machine"] for found in map(ROWS.fullmatch, self.files()) if found})

    def named_revisions(self) -> set[Key]:
        """The revisions that rows in the remote refer to."""
        query = "SELECT DISTINCT about, revision FROM profile_rows WHERE revision != ''"
        return {(entry, revision) for entry, revision in self._store.execute(query)}

    def files_about(self, entries: set[str]) -> set[str]:
        rows = self._store.execute("SELECT DISTINCT about, path FROM profile_rows")
        return {path for entry, path in rows if entry in entries}

    def aliases(self) -> dict[Key, str]:
        return {
            (entry, own): sent
            for entry, own, sent in self._store.execute("SELECT * FROM profile_aliases")
        }

    def note_aliases(self, aliases: Mapping[Key, str]) -> None:
        with self._store.transaction():
            for (entry, revision), sent in aliases.items():
                self._store.put("profile_aliases", entry=entry, revision=revision, sent=sent)

    def note(
        self, tip: str, files: Mapping[str, str], rows: Mapping[str, Sequence[Arrival]]
    ) -> None:
        """The remote now has `files`. Rows of a file that has gone from it are unsent again."""
        store = self._store
        known = self.files()
        with store.transaction():
            store.execute("DELETE FROM profile_tip")
            store.put("profile_tip", tip=tip)
            for path in known.keys() - files.keys():
                store.execute("DELETE FROM profile_files WHERE path = ?", path)
            if any(map(ROWS.fullmatch, known.keys() - files.keys())):
                store.execute(
                    "DELETE FROM profile_rows WHERE path NOT IN (SELECT path FROM profile_files)"
                )
            for path, blob in files.items() - known.items():
                store.put("profile_files", path=path, blob=blob)
            for path, batch in rows.items():
                for row in batch:
                    store.put(
                        "profile_rows",
                        id=row.id,
                        path=path,
                        about=row.entry,
                        revision=row.data.revision.hash,
                    )

    def clear(self) -> None:
        self.note("", {}, {})


def revisions_in(paths: Iterable[str]) -> dict[str, Key]:
    return {
        found.string: (found["entry"], found["hash"])
        for found in map(REVISION.fullmatch, paths)
        if found
    }
