"""What became of the lessons, which `status`, `why` and `report` all lead with."""

from collections.abc import Iterable, Iterator, Mapping

from rematch_core.api import ACTIVE, App, EntryState, Json, plural
from rematch_plugins.counting.effect import FEWEST_FOR_A_VERDICT, Effect
from rematch_plugins.counting.firings import Firings
from rematch_plugins.counting.ladder import Ladder
from rematch_plugins.counting.outcomes import Outcomes, said, tellings_of
from rematch_plugins.reports.rates import effect_json

HEADINGS = {
    "stopped": "You have stopped having to repeat",
    "ignored": "Still ignored",
    "still_said": "You still say these, though the agent is given them",
    "untested": "Learned from your repeats, and too new to judge",
}
_BEST_FIRST = (Effect.HELPED, Effect.NO_OBJECTION, Effect.TOO_EARLY, Effect.IGNORED)


class Progress:
    """The figures of this machine's entries."""

    def __init__(self, app: App) -> None:
        self._outcomes = Outcomes(app)
        self._saves = Firings(app).saves()
        self._ladder = Ladder(app)

    def of(self, state: EntryState) -> Json:
        outcome = self._outcomes.of(state)
        ignored = outcome.effect is Effect.IGNORED and state.live
        return {
            "effect": effect_json(outcome),
            "said": said(tellings_of(state), state.created)._asdict(),
            "saves": self._saves.get(state.id, 0),
            "advice": self._ladder.next_step(state) if ignored else "",
        }


def sort_lessons(entries: Iterable[Json]) -> dict[str, list[Json]]:
    """Each live lesson goes under one of the `HEADINGS`, or none. The most said come first."""
    groups: dict[str, list[Json]] = {name: [] for name in HEADINGS}
    for entry in sorted(entries, key=lambda entry: (-sum(entry["said"].values()), entry["name"])):
        if entry["kind"] == "skill" and entry["status"] in ACTIVE and (group := _group(entry)):
            groups[group].append(entry)
    return groups


def _group(entry: Json) -> str:
    effect = entry["effect"]
    if effect["verdict"] == Effect.IGNORED:
        return "ignored"
    if effect["verdict"] == Effect.HELPED:
        return "stopped"
    if entry["said"]["since"]:
        return "still_said"
    if entry["said"]["before"] < 2:
        return ""
    return "stopped" if effect["after"]["opportunities"] >= FEWEST_FOR_A_VERDICT else "untested"


def describe_said(entry: Json) -> str:
    """As in "said in 5 sessions before, 0 since; came up in 12"."""
    before = entry["said"]["before"]
    since = entry["said"]["since"]
    tested = entry["effect"]["after"]["opportunities"]
    if not (tested or since):
        return f"said in {plural(before, 'session')}"
    return f"said in {plural(before, 'session')} before, {since:,} since; came up in {tested:,}"


def describe_lapses(entry: Json) -> str:
    lately = entry["effect"]["lately"]
    text = (
        f"broken in {lately['mistakes']} of its last {plural(lately['opportunities'], 'session')}"
    )
    if entry["saves"]:
        text += f"; a hook stopped {plural(entry['saves'], 'call')}"
    return text


def lesson_lines(groups: dict[str, list[Json]], shown: int) -> Iterator[str]:
    for group, entries in groups.items():
        if not entries:
            continue
        yield f"{HEADINGS[group]}:"
        width = max(len(entry["name"]) for entry in entries[:shown])
        for entry in entries[:shown]:
            name = entry["name"].ljust(width)
            if group == "ignored":
                yield f"  {name}  {describe_lapses(entry)}"
                if entry["advice"]:
                    yield f"    {entry['advice']}"
            elif group == "stopped":
                yield f"  {name}  {describe_said(entry)} ({entry['effect']['verdict']})"
            else:
                yield f"  {name}  {describe_said(entry)}"
        if entries[shown:]:
            yield f"  and {len(entries) - shown:,} more"


def describe_additions(additions: Json) -> list[str]:
    """What hooks have added to sessions, one phrase for each mode."""
    nouns = {"remind": "reminder", "review": "self-review"}
    phrases = []
    for mode, added in additions.items():
        cost = f"about {plural(added['tokens'], 'token')}"
        if added["turns"]:
            cost += f" and {plural(added['turns'], 'extra turn')}"
        phrases.append(f"{plural(added['times'], nouns.get(mode, f'`{mode}` message'))}, {cost}")
    return phrases


def describe_kept(effects: Mapping[str, int]) -> str:
    """Being kept shows only that nobody objected, so the effects go with it."""
    counts = [f"{effects[effect]:,} {effect}" for effect in _BEST_FIRST if effects.get(effect)]
    detail = f" ({', '.join(counts)})" if counts else ""
    return f"Skills kept from real use: {sum(effects.values()):,}{detail}"
