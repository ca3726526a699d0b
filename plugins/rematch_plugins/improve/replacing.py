from rematch_core.api import ACTIVE, SUPERSEDED, App, Run
from rematch_plugins.kit.lineage import IMPROVED


def replace_originals(app: App, run: Run) -> None:
    """Retire each original whose sibling is kept. That happens once, so an undo stands."""
    states = {state.id: state for state in app.library.entries()}
    for sibling in states.values():
        original = states.get(sibling.origin.removeprefix(IMPROVED)) if sibling.origin.startswith(IMPROVED) else None
        # While a part of the sibling waits for approval, it cannot do all that the original does.
        if not original or sibling.status != "kept" or sibling.pending:
            continue
        cause = f"{SUPERSEDED} by {sibling.id}"
        replaced = any(row.cause == cause for row in app.journal.rows(original.id, "retire"))
        if original.standing in ACTIVE and not original.pinned and not replaced:
            app.gate.change(original.id, "retire", "rematch", cause)
