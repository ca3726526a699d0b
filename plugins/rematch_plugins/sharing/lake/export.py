"""`lake export`."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from rematch_core.api import App, Json, exclusive, index_live_sessions, progress_bar, pseudonym
from rematch_plugins.kit.pool import mapper
from rematch_plugins.sharing.lake import rows
from rematch_plugins.sharing.lake.events import Batch, EventPacker, in_batches
from rematch_plugins.sharing.lake.files import Folder, Packed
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
        from_journal = rows.journal(app.journal.besides_votes(), outbound)
        if not dry_run:
            remember_lake(app, path, words=quotes or traces)
            from_journal[FORGOTTEN.name] += scrub_lake(app, folder)
        for table in (FORGOTTEN, EVIDENCE, JOURNAL):
            writer.add_new(table, from_journal[table.name])
        sessions = rows.sessions(app, outbound)
        unchanged, grown = _sort_sessions(writer, sessions, traces)
        batches = in_batches(grown, after=writer.batch)
        with mapper(len(batches), sum(batch.size for batch in batches)) as spread:
            # Other processes pack the events while this one writes the other tables.
            events = spread(EventPacker(app, outbound, traces).pack, batches)
            writer.add_new(VOTES, rows.votes(app, outbound, writer.held(VOTES)))
            writer.add_new(BASELINES, rows.baselines(app, outbound))
            writer.add_new(CALLS, rows.calls(app, outbound))
            names = {row["session"] for row in sessions.values()}
            writer.add_new(CORRECTIONS, _corrections(app, outbound, writer, names))
            if quotes or traces:
                writer.add_new(QUOTES, rows.quotes(app, outbound, _unquoted(app, writer)))
            writer.add_new(SESSIONS, unchanged)
            _add_events(writer, batches, events, traces)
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


def _sort_sessions(
    writer: Writer, sessions: Mapping[str, Json], traces: bool
) -> tuple[list[Json], dict[str, Json]]:
    """The rows of those whose events the lake has, and the others by key."""
    held = writer.held(SESSIONS)
    batches = writer.batches(EVENTS)
    same_events = []
    grown = {}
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
            grown[key] = row
    return same_events, grown


def _add_events(
    writer: Writer, batches: Sequence[Batch], events: Iterable[Packed], traces: bool
) -> None:
    """A session's row names the batch that has its events, and is written after them."""
    with progress_bar("Exporting", sum(len(batch.sessions) for batch in batches)) as advance:
        for batch, content in zip(batches, events, strict=True):
            writer.batch = batch.number
            writer.add(EVENTS, content)
            place = {"events_batch": batch.number, "traces": traces}
            writer.add_new(SESSIONS, (row | place for row in batch.sessions.values()))
            advance(len(batch.sessions))
