"""Taking out of stored traces the secrets that version 0.1.0 did not know."""

import os
from copy import deepcopy
from pathlib import Path

from rematch_core.api import App, Run, Schema, append, read_part, redact_again
from rematch_plugins.history.step import SCHEMA as IMPORT_SCHEMA

_SCHEMA = Schema("old-secrets", [["CREATE TABLE redacted_sources (path BLOB PRIMARY KEY)"]])
#: Since that version, a source's stamp ends with the number of its reading.
_OLD_SOURCES = """SELECT path, harness, session FROM sources
    WHERE stamp NOT GLOB '*/[0-9]' AND path NOT IN (SELECT path FROM redacted_sources)"""


def redact_old_traces(app: App, run: Run) -> None:
    """Importing again does not reach a live trace, nor one whose transcript is gone."""
    app.store.ensure(IMPORT_SCHEMA)
    app.store.ensure(_SCHEMA)
    for path, harness, key in app.store.execute(_OLD_SOURCES).fetchall():
        keys = [key] if key else []
        if key == "":  # a file of many sessions
            keys = [session.key for session in app.sessions.all() if session.harness == harness]
        for session in keys:
            for part in app.traces.parts(session):
                _redact(part)
            app.sessions.index(session)
        app.store.put("redacted_sources", path=path)


def _redact(part: Path) -> None:
    size = part.stat().st_size
    stored = list(read_part(part))
    clean = redact_again(deepcopy(stored))
    if clean == stored:
        return
    draft = part.with_suffix(".redacted")
    draft.unlink(missing_ok=True)
    append(draft, clean)
    # A running session may have added to it meanwhile.
    append(draft, read_part(part, size))
    os.replace(draft, part)
