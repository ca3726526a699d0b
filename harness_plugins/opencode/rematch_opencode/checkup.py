"""What `init` and `doctor` know about OpenCode."""

from collections.abc import Iterable
from pathlib import Path

from rematch_core.api import Found, Json, Root, Start
from rematch_harness_kit.checkup import HostCheckup
from rematch_opencode import NAME, database
from rematch_opencode.history import HISTORY
from rematch_opencode.places import all_databases

_SESSIONS = """SELECT id, directory, time_created FROM session WHERE time_created > ?
AND parent_id IS NULL
AND EXISTS (SELECT 1 FROM message WHERE session_id = session.id
AND message.time_created >= session.time_created)"""


class OpenCodeCheckup(HostCheckup):
    host = program = NAME
    history = HISTORY
    oldest = "1.19.5"
    upgrade = "opencode upgrade"
    by_hand = "restart OpenCode, if it is running."
    probe = {"hook": "config", "directory": ".", "worktree": "."}
    expected = '"permission"'

    def sessions_since(self, root: Root, settings: Json, since: float) -> Iterable[Found]:
        """One file holds every session.

        A fork that has only its parent's messages has had no event.
        """
        for path in filter(Path.is_file, dict.fromkeys(all_databases())):
            with database.opened(path) as connection:
                rows = connection.execute(_SESSIONS, (since * 1000,)).fetchall()
            yield from (
                Found(name, Start(at=created / 1000, cwd=folder)) for name, folder, created in rows
            )


CHECKUP = OpenCodeCheckup()
