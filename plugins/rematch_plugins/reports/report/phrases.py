"""Phrases that the terminal and the page share."""

from datetime import date

from rematch_core.api import Json, plural

_PERIODS = {"day": "%b {}", "week": "%b {}", "month": "%b %Y"}


def period(start: str, unit: str) -> str:
    day = date.fromisoformat(start)
    return day.strftime(_PERIODS[unit].format(day.day))


def place(branch: str) -> str:
    """A branch without its hash."""
    return branch.rpartition("-")[0] or branch


def cautions(totals: Json) -> list[str]:
    """What the count of corrections does not show."""
    notes = []
    if unconfirmed := totals["unconfirmed"]:
        notes.append(
            "Flagged by wording alone, and confirmed by no model: "
            f"{unconfirmed:,} of {totals['corrections']:,}."
        )
    if totals["unread_sessions"]:
        notes.append(
            "Left out until `rematch reflect` has read them: "
            f"{plural(totals['unread_sessions'], 'session')}."
        )
    return notes


def spent(spend: Json) -> str:
    if not spend["calls"]:
        return "No model has been called."
    failed = f" ({spend['failed']:,} failed)" if spend["failed"] else ""
    total = f"{plural(spend['tokens'], 'token')} in {plural(spend['calls'], 'model call')}{failed}"
    return f"{total}; {spend['last_day']:,} in the last 24 hours."
