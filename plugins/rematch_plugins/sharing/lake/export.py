"""`lake export`."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from rematch_core.api import App, Json, exclusive, index_live_sessions, progress_bar, pseudonym
from rematch_plugins.sharing.lake import rows
from rematch_plugins.sharing.lake.files import Folder
from rematch_plugins.sharing.lake.forget import remember_lake, scrub_lake
from rematch_plugins.sharing.lake.tables import (
    BASELINES,
    CALLS,
    CORRECTIONS,
    EVENTS,
    EVIDENCE,
    FORGOTTEN,
    JOURNAL,
    QUOTES,
    SESSIONS,
    VOTES,
    WITHDRAWN,
)
from rematch_plugins.sharing.lake.writer import Writer
from rematch_plugins.sharing.outbound import Outbound

#: An export that is stopped loses the work on this many sessions at most.
_SESSIONS_IN_BATCH = 250


def export_lake(
    app: App, path: Path, *, quotes: bool = False, traces: bool = False, dry_run: bool = False
) -> dict[str, int]:
    """Returns the number of new rows in each table."""
    outbound = Outbound(app)
    folder = Folder(path)
    # Under the worker's lock, so that what is being forgotten just now is not written again.
    with exclusive(app):
        app.take_in_edits()
        list(index_live_sessions(app))
        writer = Writer(folder, app.journal.machine, dry_run=dry_run)
        from_journal = rows.journal(app, outbound)
        if not dry_run:
            remember_lake(app, path, words=quotes or traces)
            from_journal[FORGOTTEN.name] += scrub_lake(app, folder)
        for table in (FORGOTTEN, EVIDENCE, JOURNAL, VOTES):
            writer.add_new(table, from_journal[table.name])
        writer.add_new(BASELINES, rows.baselines(app, outbound))
        writer.add_new(CALLS, rows.calls(app, outbound))
        sessions = rows.sessions(app, outbound)
        writer.add_new(
            CORRECTIONS,
            _corrections(app, outbound, writer, {row["session"] for row in sessions.values()}),
        )
        if quotes or traces:
            writer.add_new(QUOTES, rows.quotes(app, outbound, _unquoted(app, writer)))
        _add_sessions(app, outbound, writer, sessions, traces)
    return dict(writer.written)


def _corrections(app: App, outbound: Outbound, writer: Writer, sessions: set[str]) -> list[Json]:
    current = {
        row["record"]: row for row in rows.corrections(app, outbound) if row["session"] in sessions
    }
    gone = [row for row in writer.held(CORRECTIONS).values() if row["record"] not in current]
    withdrawn = [
        row | {"kind": WITHDRAWN, "lesson": "", "repeat": ""}
        for row in gone
        if row["session"] in sessions
    ]
    return [*current.values(), *withdrawn]


def _unquoted(app: App, writer: Writer) -> dict[str, set[str]]:
    held = writer.held(QUOTES)
    unquoted = {}
    for session, records in rows.quoted_records(app).items():
        public = pseudonym(session)
        missing = {record for record in records if (public, pseudonym(record)) not in held}
        if missing:
            unquoted[session] = missing
    return unquoted


def _add_sessions(
    app: App, outbound: Outbound, writer: Writer, sessions: Mapping[str, Json], traces: bool
) -> None:
    """A session's row names the batch that has its events, and is written after them."""
    held = writer.held(SESSIONS)
    batches = writer.batches(EVENTS)
    same_events = []
    grown = []
    for key, row in sessions.items():
        old = held.get(SESSIONS.identity(row))
        if (
            old
            and old["size"] == row["size"]
            and old["traces"] >= traces
            and old["events_batch"] in batches
        ):
            same_events.append(row | {name: old[name] for name in ("events_batch", "traces")})
        else:
            grown.append(key)
    writer.add_new(SESSIONS, same_events)

    def events(keys: list[str], advance: Callable[[int], None]) -> Iterator[Json]:
        for key in keys:
            yield from rows.events(app, outbound, key, sessions[key]["session"], traces=traces)
            advance(1)

    with progress_bar("Exporting", len(grown)) as advance:
        for start in range(0, len(grown), _SESSIONS_IN_BATCH):
            keys = grown[start : start + _SESSIONS_IN_BATCH]
            writer.next_batch()
            writer.add(EVENTS, events(keys, advance))
            writer.add_new(
                SESSIONS,
                (sessions[key] | {"events_batch": writer.batch, "traces": traces} for key in keys),
            )
