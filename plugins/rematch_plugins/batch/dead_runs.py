"""Clearing up after runs that died. The supervisor is slow to import, so it is loaded only then."""

from rematch_core.api import App, Run
from rematch_plugins.batch.markers import marked_runs


def clear_dead_runs(app: App, run: Run | None = None) -> None:
    if marked_runs(app.root):
        from rematch_plugins.batch.supervisor import sweep

        sweep(app)
