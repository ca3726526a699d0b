"""What the counters say about an entry: numbers, and never a prompt, a session or a
repository's name.
"""

from rematch_core.api import SHARED, App, EntryState, Json, plural, tally
from rematch_plugins.counting.baseline import find_baselines
from rematch_plugins.reflection.lineage import same_lessons
from rematch_plugins.reports.lessons import Progress
from rematch_plugins.reports.rates import MEANINGS, describe_rate, rate_json

REPOSITORIES_TO_SHIP = 2


def repositories(app: App) -> dict[str, int]:
    """For each entry, in how many repositories it has matched, or a copy of its lesson has."""
    states = [state for state in app.library.entries() if state.last_good and state.kind != "hook"]
    counts: dict[str, int] = {}
    for group in same_lessons(app, states):
        branches = {branch for state in group for branch in app.votes.branches(state)}
        counts |= dict.fromkeys((state.id for state in group), len(branches))
    return counts


def proven(app: App, branches: tuple[str, ...], matched_in: dict[str, int]) -> list[EntryState]:
    states = app.library.entries(*branches, SHARED)
    return [
        state
        for state in states
        if state.live and matched_in.get(state.id, 0) >= REPOSITORIES_TO_SHIP
    ]


def describe(app: App, state: EntryState, revision: str, matched_in: int) -> str:
    """A stopped call speaks for a hook and against its lesson's text, so the two are told apart."""
    progress = Progress(app).of(state)
    counts = tally(app.votes.of(state))
    where = f"; its lesson has matched in {matched_in} repositories" if matched_in > 1 else ""
    lines = ["Evidence, counted by rematch in one user's sessions:", ""]
    lines.append(f"- Status: {state.status}{where}")
    if state.kind == "hook":
        lines += _of_hook(progress, counts)
    else:
        # The counters keep a baseline only once an entry has votes, and a new rule has none.
        (before,) = find_baselines(app, [state])
        lines += _of_text(progress, counts, rate_json(before))
    if rules := sorted({finding.rule for finding in app.library.report(state, revision).findings}):
        lines.append(f"- Lint findings to look at: {', '.join(rules)}")
    return "\n".join(lines)


def _of_text(progress: Json, counts: dict[str, int], before: Json) -> list[str]:
    found = progress["effect"]
    lines = []
    if (sessions := sum(progress["said"].values())) > 1:
        lines.append(f"- The user had to say it in {sessions:,} sessions")
    lines += [
        "- Counters: " + ", ".join(f"{name} {count}" for name, count in counts.items()),
        f"- Before the entry: {describe_rate(before)}",
        f"- After the entry: {describe_rate(found['after'])}",
        f"- Effect: {found['verdict']} ({MEANINGS[found['verdict']]})",
    ]
    if progress["saves"]:
        calls = plural(progress["saves"], "call")
        lines.append(f"- The text was ignored in {calls} that a hook then stopped")
    return lines


def _of_hook(progress: Json, counts: dict[str, int]) -> list[str]:
    return [
        f"- Calls that it stopped: {progress['saves']:,}",
        f"- Sessions in which it could have fired: {counts['matched']:,}",
        f"- Sessions in which it did harm: {counts['harm']:,}",
    ]
