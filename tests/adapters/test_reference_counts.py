import shutil

import pytest

from rematch_core.api import COUNTS
from support.histories import HISTORIES, import_history, reference_counts
from support.places import needs_shared

pytestmark = needs_shared


def test_every_real_file_has_reference_counts():
    files = {path.relative_to(HISTORIES).as_posix() for path in HISTORIES.rglob("*.json*")}
    assert (len(files), files) == (29, {row["file"] for row in reference_counts()})


@pytest.mark.parametrize("row", reference_counts(), ids=lambda row: row["file"])
def test_a_real_file_gives_its_reference_counts_once_wherever_it_lies(sandbox, row):
    source = HISTORIES / row["file"]
    copy = shutil.copyfile(source, sandbox.home / f"session{source.suffix}")
    assert import_history(sandbox, copy) == {"sessions": 1, "skipped": 0} | {
        name: int(row[name]) for name in COUNTS
    }
    assert not any(import_history(sandbox, copy).values())
    assert sandbox.warnings == []
    with sandbox.app() as app:
        (session,) = app.sessions.recent()
        start = next(app.traces.read(session.key))
    assert (session.harness, session.commands) == (row["file"].split("/")[0], int(row["commands"]))
    assert start.cwd.startswith("/")
    assert start.at
