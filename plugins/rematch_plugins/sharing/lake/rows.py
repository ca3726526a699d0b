"""This machine's records as the lake's rows.

Each field passes `Outbound`; this only arranges what comes out.
"""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping

from rematch_core.api import (
    App,
    EntryState,
    Input,
    Json,
    Row,
    Session,
    apply_row,
    charged_calls,
    redact_again,
)
from rematch_plugins.counting.outcomes import BASELINES
from rematch_plugins.reflection.lessons.store import Lessons
from rematch_plugins.reports import source
from rematch_plugins.sharing.lake.files import as_text
from rematch_plugins.sharing.lake.tables import (
    ERASED,
    EVIDENCE,
    FORGOTTEN,
    JOURNAL,
    SESSIONS,
)
from rematch_plugins.sharing.outbound import Outbound

#: Stands in for a row that stays here, such as an approval, if it changed the status.
_STATUS = "status"


def journal(decisions: Iterable[Row], outbound: Outbound) -> dict[str, list[Json]]:
    """The tables that come from the journal's rows other than votes, by name."""
    tables: dict[str, list[Json]] = {table.name: [] for table in (FORGOTTEN, EVIDENCE, JOURNAL)}
    states = dict[str, EntryState]()
    origins = dict[str, str]()
    for row in list(decisions):
        public = outbound.row(row)
        if row.event == "forgot":
            if public:
                tables[FORGOTTEN.name] += [{"session": name} for name in public.data["names"]]
        elif row.entry:
            after, changed = _advance(states, row)
            if not after or not (public or changed):
                continue
            if facts := outbound.figures("state", after, row.entry):
                public = public or row._replace(event=_STATUS, cause=_STATUS, data={})
                origin = origins.setdefault(row.entry, public.data.get("origin", ""))
                tables[EVIDENCE.name] += [
                    _evidence(row, item) for item in public.data.pop("evidence", ())
                ]
                told = {
                    "event": public.event,
                    "actor": public.actor,
                    "cause": public.cause,
                    "origin": origin,
                }
                tables[JOURNAL.name].append(
                    _head(row) | told | facts | {"data": as_text(public.data)}
                )
    return tables


def _advance(states: dict[str, EntryState], row: Row) -> tuple[Json | None, bool]:
    """What the entry is after `row`, and whether its status is new.

    A reader, lacking approvals, could not tell.
    """
    before = states.pop(row.entry, None)
    was = before and before.status
    if after := apply_row(before, row):
        states[row.entry] = after
    if (state := after or before) is None:
        return None, False
    status = after.status if after else ERASED
    facts = {
        "name": state.name,
        "branch": state.branch,
        "kind": state.kind,
        "status": status,
        "since": state.since,
    }
    return facts, status != was


def _head(row: Row) -> Json:
    return {
        "id": row.id,
        "author": row.machine,
        "clock": row.clock,
        "at": row.at,
        "entry": row.entry,
    }


def votes(app: App, outbound: Outbound, held: Container[tuple[str]]) -> Iterator[Json]:
    """Those whose keys are not `held`."""
    for row in app.journal.rows(event="vote"):
        if (row.id,) not in held and (public := outbound.row(row)):
            data = public.data
            yield _head(row) | {
                "session": data["voter"],
                "thread": data["thread"],
                "vote": data["vote"],
                "cause": public.cause,
                "offered_at": float(data["at"]),
                "model": data.get("model", ""),
            }


def _evidence(row: Row, item: Json) -> Json:
    return {
        "entry": row.entry,
        "record": item["record"],
        "session": item["session"],
        "at": item["at"],
        "added": row.at,
    }


def baselines(app: App, outbound: Outbound) -> Iterator[Json]:
    app.store.ensure(BASELINES)
    rows = app.store.execute("SELECT * FROM baselines").fetchall()
    return filter(None, (outbound.figures("baselines", dict(row)) for row in rows))


def calls(app: App, outbound: Outbound) -> Iterator[Json]:
    rows = (outbound.figures("calls", call._asdict()) for call in charged_calls(app.store))
    return filter(None, rows)


def corrections(app: App, outbound: Outbound) -> Iterator[Json]:
    """A prompt that tells several lessons is a repeat of the one that was told most."""
    repeats: dict[str, str] = {}
    for lesson in Lessons(app).listed():
        if lesson.sessions > 1:
            for told in lesson.tellings:
                repeats.setdefault(told.record, lesson.tellings[0].record)
    for redirect in app.redirects.all():
        row = vars(redirect) | {"repeat": repeats.get(redirect.record, "")}
        if redirect.kind != "failure" and (public := outbound.figures("corrections", row)):
            yield public


def sessions(app: App, outbound: Outbound) -> dict[str, Json]:
    """Hosts' sessions, by their keys here. The exporter adds where their events are."""
    found = {}
    session_counts = {counts.session: counts for counts in source.session_counts(app)}
    for session in reversed(app.sessions.recent()):
        if (public := outbound.session(session)) and (counts := session_counts.get(session.key)):
            row = public | (
                outbound.figures("reading", counts._asdict() | {"size": session.size}) or {}
            )
            row |= {"session": row["key"], "ended": bool(row["ended"]), "read": bool(row["read"])}
            found[session.key] = {name: row[name] for name in SESSIONS.columns if name in row}
    return found


def events(app: App, outbound: Outbound, key: str, name: str, *, traces: bool) -> Iterator[Json]:
    records = redact_again(app.trace_to_send(key)) if traces else app.traces.read(key)
    for position, record in enumerate(records):
        if event := outbound.event(record, traces=traces):
            take = event.pop
            yield {
                "session": name,
                "position": position,
                "at": float(take("at", 0)),
                "kind": take("kind"),
                "id": take("id", ""),
                "agent": take("agent", ""),
                "tool": take("tool", ""),
                "error": take("error", False),
                "data": _rest(event),
            }


def _rest(event: Json) -> str:
    if not any(event.values()):
        return "{}"
    return as_text({field: value for field, value in event.items() if value})


def quoted_records(app: App) -> dict[str, set[str]]:
    """Corrections, and the evidence for entries, by session."""
    wanted = defaultdict(set)
    for redirect in app.redirects.all():
        if redirect.kind != "failure":
            wanted[redirect.session].add(redirect.record)
    for state in app.library.entries():
        for item in state.evidence:
            wanted[item.session].add(item.record)
    return wanted


def quotes(app: App, outbound: Outbound, wanted: Mapping[str, set[str]]) -> Iterator[Json]:
    sessions: Iterable[Session] = filter(None, map(app.sessions.get, wanted))
    for session in sessions:
        if public := outbound.session(session):
            for record in redact_again(app.traces.read(session.key)):
                typed = isinstance(record, Input) and record.id in wanted[session.key]
                if typed and (event := outbound.event(record, traces=True)):
                    said = {"record": event["id"], "at": float(event["at"]), "text": event["text"]}
                    yield {"session": public["key"], "branch": public["branch"], **said}
