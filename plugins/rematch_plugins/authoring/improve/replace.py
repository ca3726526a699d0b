from rematch_core.api import ACTIVE, App, Origin, Reason, Run


def replace_originals(app: App, run: Run) -> None:
    """Retire each original whose sibling is kept. That happens once, so an undo stands."""
    states = {state.id: state for state in app.library.entries()}
    for sibling in states.values():
        original = states.get(sibling.source) if sibling.made_by is Origin.IMPROVE else None
        # While a part of the sibling waits for approval, it cannot do all that the original does.
        if not original or sibling.status != "kept" or sibling.pending:
            continue
        replaced = any(
            row.successor == sibling.id for row in app.journal.rows(original.id, "retire")
        )
        if original.standing in ACTIVE and not original.pinned and not replaced:
            app.gate.change(
                original.id, "retire", "rematch", Reason.SUPERSEDED.cause(entry=sibling.id)
            )
