"""The report in the terminal: the top of each list."""

from rematch_core.api import Json, one_line, plural, repository_name, say, say_table
from rematch_plugins.reports.lessons import describe_additions, describe_kept, lesson_lines
from rematch_plugins.reports.report.phrases import (
    lesson_groups,
    spent,
    unread,
    without_entry,
)

_SHOWN = 10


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
    where = plural(totals["branches"], "repository", "repositories")
    say(f"{plural(totals['sessions'], 'session')} in {where}. {unread(totals)}".rstrip())
    for group, entries in lesson_groups(figures).items():
        if entries:
            say("\n" + "\n".join(lesson_lines({group: entries}, _SHOWN)))
    _repeats(without_entry(figures))
    say(f"\n{describe_kept(totals['kept_effects'])}")
    _entries([entry for entry in figures["entries"] if entry["counters"]["matched"]])
    say(f"\nCost: {spent(figures['spend'])}")
    if added := describe_additions(figures["spend"]["additions"]):
        say(f"Added to sessions: {'; '.join(added)}")
    say("\nFor all of it, with each entry's timeline: --html FILE")


def _repeats(repeats: list[Json]) -> None:
    if repeats:
        say("\nYou keep repeating these, and no live entry holds them (`rematch review`):")
    for item in repeats[:_SHOWN]:
        entry = item["entry"]
        held = f"  [{entry['name']}, {entry['status']}]" if entry else ""
        say(f"  {item['times']:>3} times  {one_line(item['quote'], 80) or '(no quote)'}{held}")


def _entries(entries: list[Json]) -> None:
    if entries:
        header = ["NAME", "REPOSITORY", "STATUS", "EFFECT", "MISTAKES BEFORE", "AFTER", "SAVES"]
        say()
        say_table(header, map(_cells, entries[:_SHOWN]))
    if entries[_SHOWN:]:
        say(f"and {len(entries) - _SHOWN:,} more that sessions have tested")


def _cells(entry: Json) -> list[object]:
    effect = entry["effect"]
    standing = [entry["name"], repository_name(entry["branch"]), entry["status"], effect["verdict"]]
    return [*standing, _rate(effect["before"]), _rate(effect["after"]), entry["saves"] or "-"]


def _rate(rate: Json) -> str:
    return f"{rate['mistakes']} in {rate['opportunities']}" if rate["opportunities"] else "-"
