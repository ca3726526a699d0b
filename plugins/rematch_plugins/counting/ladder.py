"""An ignored lesson is not a wrong one, so it climbs: reminder, self-review, rewording, hook."""

from collections.abc import Iterator
from functools import cached_property

from rematch_core.api import (
    ACTIVE,
    FRAGMENT,
    SHARED,
    App,
    Entry,
    EntryState,
    Item,
    Origin,
    Reason,
    RematchError,
    Report,
    printable,
    say,
)
from rematch_plugins.counting.effect import Effect
from rematch_plugins.counting.outcomes import Outcomes
from rematch_plugins.kit.options import EntryId
from rematch_plugins.kit.terminal import describe_standing

REMINDER = "timely-reminder"
SELF_REVIEW = "self-review"
_RETIRED_AS_IGNORED = (Reason.RECURRED, Reason.RECURRED_LATELY)


class Ladder:
    def __init__(self, app: App) -> None:
        self._app = app

    def is_on(self, built_in: str) -> bool:
        state = self._built_ins.get(built_in)
        return bool(state and state.live)

    def next_step(self, state: EntryState) -> str:
        """What the user can do about an ignored lesson, as a sentence."""
        report = self._app.library.report(state, state.last_good)
        hook = self.hook_of(state)
        if hook and hook.live:
            return f"Nothing to do: {hook.name} stops the calls."
        steps = []
        if waiting := self._waiting_built_in(report):
            purpose = (
                "remind the agent" if waiting.source == REMINDER else "have it review its work"
            )
            steps.append(f"to {purpose}, `rematch library approve {waiting.name}`")
        if hook and hook.pending:
            steps.append(f"to stop the calls, `rematch library approve {hook.name}`")
        elif not hook and (report.mistake or report.omission):
            steps.append(f"to stop the calls, `rematch enforce {state.name}`")
        if not steps:
            steps.append(f"to reword it, `rematch library edit {state.name}`")
            if "prompt" not in state.current.parts:
                steps.append(f"to put it in the prompt, `rematch library fragment {state.name}`")
        sentence = "; ".join(steps)
        return f"T{sentence[1:]}."

    def hook_of(self, state: EntryState) -> EntryState | None:
        """The one that enforces it: a live one, if there is any."""
        names = (state.name, state.id)
        hooks = [
            hook
            for hook, enforced in self._hooks
            if enforced in names and hook.branch in (state.branch, SHARED)
        ]
        return max(hooks, key=lambda hook: (bool(hook.live), bool(hook.pending)), default=None)

    def _waiting_built_in(self, report: Report) -> EntryState | None:
        """The lowest step that could serve the lesson, and waits for approval."""
        about_commands = report.when.get("command") or report.mistake.get("command")
        about_calls = report.mistake or report.omission or report.when.keys() & {"tool", "path"}
        names = []
        if about_commands or about_calls:
            names.append(REMINDER)
        if not about_commands:
            names.append(SELF_REVIEW)
        found = (self._built_ins.get(name) for name in names)
        return next((state for state in found if state and state.pending), None)

    @cached_property
    def _built_ins(self) -> dict[str, EntryState]:
        shared = self._app.library.entries(SHARED)
        return {state.source: state for state in shared if state.made_by is Origin.BUILT_IN}

    @cached_property
    def _hooks(self) -> list[tuple[EntryState, str]]:
        library = self._app.library
        hooks = (state for state in library.entries() if state.kind == "hook")
        return [(hook, library.report(hook).enforces) for hook in hooks]


def not_working(app: App) -> Iterator[Item]:
    """Lessons that no hook can enforce. For the others, the proposed hook is the news."""
    outcomes = Outcomes(app)
    ladder = Ladder(app)
    for state in app.library.entries():
        retired = state.standing == "failed" and state.reason in _RETIRED_AS_IGNORED
        if state.kind != "skill" or not (retired or _is_ignored(state, outcomes)):
            continue
        report = app.library.report(state, state.last_good)
        if report.mistake or report.omission:
            continue
        if retired:
            advice = (
                f"Keep it anyway with `rematch library pin {state.name}`, "
                f"or put it into the main prompt with `rematch library fragment {state.name}`."
            )
        else:
            advice = ladder.next_step(state)
        text = (
            f"rematch: the lesson {state.name} is not working: you have had to repeat it. "
            f"{report.description}\n{advice}"
        )
        data = {"name": state.name, "status": state.status}
        key = f"not-working-{state.id}-{int(state.changed)}"
        yield Item(printable(text), key, data, state.branch)


def _is_ignored(state: EntryState, outcomes: Outcomes) -> bool:
    """Once the user has pinned it or made it a fragment, they have answered."""
    if not state.live or state.pinned or "prompt" in state.current.parts:
        return False
    return outcomes.of(state).effect is Effect.IGNORED


def make_fragment(app: App, entry_id: EntryId) -> None:
    """Add a skill's trigger line and text to the main agent's prompt.

    The fragment then waits for your approval.
    """
    app.gate.refresh()
    state = app.library.find(entry_id)
    content = app.library.content(state)
    if "text" not in state.current.parts or FRAGMENT in content.files:
        raise RematchError(f"{state.name} is not a skill, or has a fragment already.")
    lines = content.document().body.split("\n")
    units = [line for line in lines if line.strip() and not line.startswith("#")]
    fragment = "\n".join([content.description, *units, ""])
    evidence = app.sessions.record_request(f"library fragment {state.name}", state.branch)
    with app.store.transaction():
        if state.standing not in ACTIVE:
            app.gate.change(state.id, "revive", "user", Reason.MADE_FRAGMENT)
        entry = Entry(state.name, {**content.files, FRAGMENT: fragment.encode()})
        state = app.gate.amend(state.id, entry, [evidence], actor="user")
    say(describe_standing(state))
