"""The report as JSON. The terminal and the page both show this."""

import time
from collections import Counter
from collections.abc import Mapping, Sequence

from rematch_core.api import DAY, CorrectionCount, Json, counters
from rematch_plugins.counting.wins import is_kept_by_use
from rematch_plugins.reports.lessons import sort_lessons
from rematch_plugins.reports.report.periods import Periods
from rematch_plugins.reports.source import EntryHistory, Ledger, Repeat

FORMAT = 1
_REPEATS_LISTED = 50
_STATUS_ORDER = {"kept": 0, "provisional": 1, "stale": 2, "pending": 3}


def gather(ledger: Ledger, *, quotes: bool = True) -> Json:
    session_counts = ledger.session_counts()
    repeats = sorted(ledger.repeats(), key=lambda repeat: -repeat.times)
    entries = sorted((_entry(ledger, history) for history in ledger.histories()), key=_prominence)
    by_id = {entry["id"]: entry for entry in entries}
    # A session with no time, or from a clock that was far ahead, has no place on a chart.
    tomorrow = time.time() + DAY
    dated = [session for session in session_counts if 0 < session.started < tomorrow]
    times = [session.started for session in dated]
    read = [session for session in session_counts if session.read]
    kept = [entry["effect"]["verdict"] for entry in entries if _is_kept_skill(entry)]
    lessons = sort_lessons(entries)
    return {
        "format": FORMAT,
        "generated": time.time(),
        "machines": list(ledger.machines),
        "totals": {
            "sessions": len(session_counts),
            "unread_sessions": len(session_counts) - len(read),
            "branches": len({session.branch for session in session_counts}),
            "harnesses": dict(Counter(session.harness for session in session_counts).most_common()),
            "first": min(times, default=None),
            "last": max(times, default=None),
            "corrections": sum(session.corrections for session in session_counts),
            "unconfirmed": sum(session.unconfirmed for session in session_counts),
            "repeated": len(repeats),
            "said_again": sum(repeat.times - 1 for repeat in repeats),
            "skills_kept": len(kept),
            "kept_effects": dict(Counter(kept)),
            "entries": dict(Counter(entry["status"] for entry in entries)),
        },
        "lessons": {group: [entry["id"] for entry in lessons[group]] for group in lessons},
        "repeated": [_repeat(repeat, by_id, quotes) for repeat in repeats[:_REPEATS_LISTED]],
        "trend": _trend([session for session in dated if session.read]),
        "branches": _branches(read),
        "entries": entries,
        "spend": _spend(ledger.calls()) | {"additions": ledger.additions()},
    }


def _entry(ledger: Ledger, entry: EntryHistory) -> Json:
    now = entry.transitions[-1]
    counts, progress, ballots = ledger.standing(entry)
    figures = {
        "id": entry.id,
        "name": now.name,
        "kind": entry.kind,
        "branch": now.branch,
        "status": now.status,
        "origin": entry.origin,
        "description": entry.description,
        "counters": counters(counts),
        "unmeasured": counts["unmeasured"],
        "timeline": [transition.as_json() for transition in entry.transitions],
        "recent_votes": [{"at": ballot.at, "vote": ballot.vote} for ballot in ballots],
    }
    if entry.machine:
        figures["machine"] = entry.machine
    return figures | progress


def _is_kept_skill(entry: Json) -> bool:
    kept = entry["kind"] == "skill" and entry["status"] == "kept"
    return kept and is_kept_by_use(entry["origin"], entry["counters"]["clean"])


def _prominence(entry: Json) -> tuple[bool, int, int, str, str]:
    """Those that sessions have tested come first."""
    rank = _STATUS_ORDER.get(entry["status"], len(_STATUS_ORDER))
    matched = entry["counters"]["matched"]
    return not matched, rank, -matched, entry["name"], entry["id"]


def _repeat(repeat: Repeat, entries: Mapping[str, Json], quotes: bool) -> Json:
    entry = entries.get(repeat.lesson)
    return {
        "quote": repeat.quote if quotes else "",
        **{key: getattr(repeat, key) for key in ("times", "branches", "first", "last")},
        "entry": entry and {key: entry[key] for key in ("id", "name", "status")},
    }


def _trend(session_counts: Sequence[CorrectionCount]) -> Json:
    periods = Periods([session.started for session in session_counts])
    rows: list[Json] = [
        {"start": str(start), "sessions": 0, "corrections": 0} for start in periods.starts
    ]
    for session in session_counts:
        if (position := periods.position(session.started)) >= 0:
            rows[position]["sessions"] += 1
            rows[position]["corrections"] += session.corrections
    for row in rows:
        row["per_session"] = row["corrections"] / row["sessions"] if row["sessions"] else None
    return {"unit": periods.unit, "periods": rows}


def _branches(session_counts: Sequence[CorrectionCount]) -> list[Json]:
    sessions = Counter(session.branch for session in session_counts)
    corrections = Counter[str]()
    for session in session_counts:
        corrections[session.branch] += session.corrections
    return [
        {"branch": name, "sessions": sessions[name], "corrections": n}
        for name, n in corrections.most_common()
    ]


def _spend(calls: Sequence[tuple[float, str, int, str]]) -> Json:
    periods = Periods([call[0] for call in calls])
    yesterday = time.time() - DAY
    by_period = Counter[int]()
    by_purpose = Counter[str]()
    for at, purpose, tokens, _ in calls:
        by_period[periods.position(at)] += tokens
        by_purpose[purpose] += tokens
    return {
        "calls": len(calls),
        "failed": sum(outcome not in ("ok", "unfinished") for _, _, _, outcome in calls),
        "tokens": by_purpose.total(),
        "last_day": sum(tokens for at, _, tokens, _ in calls if at > yesterday),
        "purposes": dict(by_purpose.most_common()),
        "unit": periods.unit,
        "periods": [
            {"start": str(start), "tokens": by_period[at]}
            for at, start in enumerate(periods.starts)
        ],
    }
