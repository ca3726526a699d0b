"""The report as one page, with no script and nothing to fetch."""

import math
from datetime import date
from itertools import groupby
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from rematch_core.api import Json, one_line, plural, printable, repository_name
from rematch_plugins.reports import lessons
from rematch_plugins.reports.rates import MEANINGS
from rematch_plugins.reports.report import phrases
from rematch_plugins.reports.source import plausible

#: The journal's events, as a reader would say them. Any other is shown as it is.
_EVENTS = {
    "staged": "Created",
    "repeated": "Said again",
    "keep": "Kept",
    "fail": "Retired by its counters",
    "retire": "Retired",
    "drift": "Went stale",
    "probation": "Back on probation",
    "disable": "Disabled",
    "enable": "Enabled",
    "revive": "Brought back",
    "examined": "Checked again",
    "status": "Status changed",
}


def render(figures: Json, title: str) -> str:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        # Escaping leaves control characters, which can reorder the text around a quote. Markup is a
        # subclass.
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters |= {
        "day": _day,
        "steps": _steps,
        "number": "{:,}".format,
        "percent": "{:.0%}".format,
        "short": _short,
        "one_line": one_line,
        "plural": plural,
        "period": phrases.period,
        "place": repository_name,
    }
    environment.globals |= {
        "ceiling": _ceiling,
        "spent": phrases.spent,
        "HEADINGS": lessons.HEADINGS,
        "MEANINGS": MEANINGS,
        "describe_lapses": lessons.describe_lapses,
        "groups": phrases.lesson_groups(figures),
        "loose": phrases.without_entry(figures),
        "unread": phrases.unread(figures["totals"]),
        "added": lessons.describe_additions(figures["spend"]["additions"]),
    }
    return environment.get_template("report.html").render(figures, title=title)


def _steps(timeline: list[Json]) -> list[Json]:
    """A run of like rows is one step.

    Its cause and its status are left out where its title has said them.
    """
    steps = []
    status = ""
    for _, like in groupby(
        timeline, lambda row: (row["event"], row["by"], row["cause"], row["status"])
    ):
        first, *others = like
        title = _EVENTS.get(first["event"], first["event"].capitalize())
        if first["by"] == "user":
            title += " by the user"
        plain = first["event"] == "staged" or first["cause"] in f"{first['event']} {title.lower()}"
        notes = [] if plain else [first["cause"]]
        if others:
            notes.append(f"{len(others) + 1} times")
        changed = first["status"] != status
        status = first["status"]
        news = changed and status not in title.lower()
        steps.append(
            {
                "at": first["at"],
                "title": title,
                "note": ", ".join(notes),
                "status": status,
                "news": news,
            }
        )
    return steps


def _day(at: float) -> str:
    day = date.fromtimestamp(plausible(at))
    return day.strftime(f"%b {day.day}, %Y")


def _short(value: float) -> str:
    for size, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if value >= size * 0.9995:
            return f"{value / size:.3g}{suffix}"
    return f"{round(value, 2):.3g}"


def _ceiling(values: list[float | None]) -> float:
    """A round number for the top of an axis, whose half is round too."""
    top = max(filter(None, values), default=1)
    power = 10.0 ** math.floor(math.log10(top))
    return next(step * power for step in (1, 2, 3, 4, 6, 8, 10) if step * power >= top)
