"""What hooks stopped in this machine's sessions, and what their words cost."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from rematch_core.api import App, Firing, Json, Schema, Session

SCHEMA = Schema(
    "firings",
    [
        [
            """CREATE TABLE saves (
                session TEXT, entry TEXT, saves INTEGER, PRIMARY KEY (session, entry))""",
            """CREATE TABLE additions (
                session TEXT, mode TEXT, times INTEGER, size INTEGER, turns INTEGER,
                PRIMARY KEY (session, mode))""",
        ]
    ],
)
_BYTES_IN_A_TOKEN = 4


class Firings:
    def __init__(self, app: App) -> None:
        app.store.ensure(SCHEMA)
        self._store = app.store

    def note(self, session: Session, firings: Sequence[Firing], saves: Mapping[str, int]) -> None:
        """Replace what is known of the session. `saves` is by entry."""
        for table in ("saves", "additions"):
            self._store.execute(f"DELETE FROM {table} WHERE session = ?", session.key)
        for entry, count in saves.items():
            self._store.put("saves", session=session.key, entry=entry, saves=count)
        by_mode = defaultdict(list)
        for firing in firings:
            if firing.act in ("tell", "continue"):
                by_mode[firing.mode].append(firing)
        for mode, found in by_mode.items():
            self._store.put(
                "additions",
                session=session.key,
                mode=mode,
                times=len(found),
                size=sum(firing.size for firing in found),
                turns=sum(firing.act == "continue" for firing in found),
            )

    def saves(self) -> dict[str, int]:
        """By entry. One with none is left out."""
        return dict(
            self._store.execute("SELECT entry, sum(saves) FROM saves GROUP BY 1").fetchall()
        )

    def additions(self) -> dict[str, Json]:
        """By hook mode: how often it spoke, about how many tokens, and the turns that it added."""
        query = "SELECT mode, sum(times), sum(size), sum(turns) FROM additions GROUP BY 1"
        return {
            mode: {"times": times, "tokens": round(size / _BYTES_IN_A_TOKEN), "turns": turns}
            for mode, times, size, turns in self._store.execute(query)
        }
