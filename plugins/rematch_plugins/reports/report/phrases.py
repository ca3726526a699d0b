"""Phrases that the terminal and the page share."""

from datetime import date

from rematch_core.api import ACTIVE, Json, plural

_PERIODS = {"day": "%b {}", "week": "%b {}", "month": "%b %Y"}


def period(start: str, unit: str) -> str:
    day = date.fromisoformat(start)
    return day.strftime(_PERIODS[unit].format(day.day))


def lesson_groups(figures: Json) -> dict[str, list[Json]]:
    by_id = {entry["id"]: entry for entry in figures["entries"]}
    return {group: [by_id[id_] for id_ in ids] for group, ids in figures["lessons"].items()}


def without_entry(figures: Json) -> list[Json]:
    """The repeats that no live entry holds. The others are shown by their entries."""
    return [
        repeat
        for repeat in figures["repeated"]
        if not repeat["entry"] or repeat["entry"]["status"] not in ACTIVE
    ]


def unread(totals: Json) -> str:
    if not totals["unread_sessions"]:
        return ""
    sessions = plural(totals["unread_sessions"], "session")
    return f"Left out until `rematch reflect` has read them: {sessions}."


def spent(spend: Json) -> str:
    if not spend["calls"]:
        return "No model has been called."
    failed = f" ({spend['failed']:,} failed)" if spend["failed"] else ""
    total = f"{plural(spend['tokens'], 'token')} in {plural(spend['calls'], 'model call')}{failed}"
    return f"{total}; {spend['last_day']:,} in the last 24 hours."
