"""The report in the terminal: the top of each list."""

from rematch_core.api import Json, one_line, plural, say, say_table
from rematch_plugins.reports.report.phrases import cautions, period, place, spent

_SHOWN = 10
_BAR = 24


def show(figures: Json) -> None:
    totals = figures["totals"]
    if not totals["sessions"] and not figures["entries"]:
        say(
            "There is nothing to report yet. `rematch learn` reads your history; "
            "--lake shows imported ones."
        )
        return
    if figures["machines"]:
        say(f"From the lake: {', '.join(figures['machines'])}")
    say(f"Skills kept from real use: {totals['skills_kept']:,}")
    where = plural(totals["branches"], "repository", "repositories")
    say(
        f"{plural(totals['corrections'], 'correction')} in "
        f"{plural(totals['sessions'], 'session')} and {where}."
    )
    for note in cautions(totals):
        say(note)
    _repeated(figures["repeated"])
    _trend(figures["trend"])
    _entries(figures["entries"])
    say(f"\nSpend: {spent(figures['spend'])}")
    say("\nFor all of it, with each entry's timeline: --html FILE")


def _repeated(repeats: list[Json]) -> None:
    say("\nRepeated corrections:" if repeats else "\nNo correction was made twice.")
    for item in repeats[:_SHOWN]:
        entry = item["entry"]
        lesson = f"{entry['name']}, {entry['status']}" if entry else "no entry"
        say(
            f"  {item['times']:>3} times  {one_line(item['quote'], 80) or '(no quote)'}  [{lesson}]"
        )


def _trend(trend: Json) -> None:
    periods = [row for row in trend["periods"] if row["sessions"]][-_SHOWN:]
    if periods:
        say(f"\nCorrections per session, by {trend['unit']}:")
    top = max((row["per_session"] for row in periods), default=0) or 1
    for row in periods:
        bar = "#" * round(_BAR * row["per_session"] / top)
        counts = f"{row['corrections']:,} in {plural(row['sessions'], 'session')}"
        say(
            f"  {period(row['start'], trend['unit']):<8}  {row['per_session']:5.2f}  "
            f"{bar:<{_BAR}}  {counts}"
        )


def _entries(entries: list[Json]) -> None:
    if entries:
        say(
            "\nEntries"
            f"{f' (the first {_SHOWN} of {len(entries):,})' if len(entries) > _SHOWN else ''}:"
        )
        header = ["NAME", "BRANCH", "STATUS", "MATCHED", "MISTAKES BEFORE", "AFTER", "VERDICT"]
        say_table(header, map(_cells, entries[:_SHOWN]))


def _cells(entry: Json) -> list[object]:
    cells = [entry["name"], place(entry["branch"]), entry["status"], entry["counters"]["matched"]]
    if not (effect := entry["effect"]):
        return [*cells, "-", "-", "-"]
    sides = (
        f"{effect[side]['mistakes']} in {effect[side]['opportunities']}"
        for side in ("before", "after")
    )
    return [*cells, *sides, effect["verdict"]]
