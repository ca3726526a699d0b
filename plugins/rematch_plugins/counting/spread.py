"""An entry reaches other repositories by itself only on proof. Otherwise that is suggested."""

from collections.abc import Iterable, Iterator, Sequence

from rematch_core.api import SHARED, App, EntryState, Item, Origin, Schema
from rematch_plugins.counting.effect import Effect
from rematch_plugins.counting.outcomes import Outcomes
from rematch_plugins.counting.verdicts import goes_by_effect

SCHEMA = Schema(
    "suggestions",
    [["CREATE TABLE suggestions (entry TEXT, step TEXT, PRIMARY KEY (entry, step))"]],
)


class Proof:
    def __init__(self, app: App) -> None:
        self._app = app
        self._outcomes = Outcomes(app) if goes_by_effect(app) else None

    def holds_for(self, lesson: Sequence[EntryState]) -> bool:
        """Given the entries of one lesson: whether one helped, or two repositories were told it."""
        if self._outcomes is None:
            return True
        live = [state for state in lesson if state.live]
        if any(self._outcomes.of(state).effect is Effect.HELPED for state in live):
            return True
        # A second win in batch runs is a trial of its own.
        if any(state.made_by is Origin.RUN and state.status == "kept" for state in live):
            return True
        sessions = {item.session for state in live for item in state.evidence if item.human}
        branches = {branch for branch, _ in self._app.sessions.places(sessions).values()}
        return len(branches - {SHARED}) > 1


def suggest(app: App, step: str, states: Iterable[EntryState]) -> None:
    """Replace the suggestions that `step` has made."""
    app.store.ensure(SCHEMA)
    with app.store.transaction():
        app.store.execute("DELETE FROM suggestions WHERE step = ?", step)
        for state in states:
            app.store.put("suggestions", entry=state.id, step=step)


def suggestions(app: App) -> Iterator[Item]:
    app.store.ensure(SCHEMA)
    for (entry,) in app.store.execute("SELECT DISTINCT entry FROM suggestions").fetchall():
        state = app.journal.state(entry)
        if state and state.status == "kept" and state.branch != SHARED:
            text = (
                f"rematch: {state.name} may suit your other repositories, but has not been shown "
                f"to help. To offer it everywhere: `rematch library move {state.id} shared`."
            )
            yield Item(text, f"suggestion-{state.id}", {"name": state.name}, state.branch)
