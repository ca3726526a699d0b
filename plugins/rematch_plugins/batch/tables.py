"""What batch mode stores.

Every row names its task's session, so that `rematch forget` erases it.
"""

from rematch_core.api import App, Schema

#: A rollout or candidate is `open` until a verdict has used it. An unfinished run leaves such rows
#: to the next.
_SCHEMA = Schema(
    "batch",
    [
        [
            "CREATE TABLE batch_tasks (id TEXT PRIMARY KEY, session TEXT, name TEXT, at REAL, "
            "data TEXT)",
            """CREATE TABLE batch_runs (
                id TEXT PRIMARY KEY, session TEXT, tasks TEXT, started REAL, ended REAL, state TEXT,
                tokens INTEGER)""",
            "CREATE TABLE batch_log (run TEXT, session TEXT, at REAL, is_result INTEGER, "
            "text TEXT)",
            "CREATE INDEX batch_log_by_run ON batch_log (run)",
            """CREATE TABLE batch_rollouts (
                run TEXT, task TEXT, session TEXT, arm TEXT, label TEXT, open INTEGER,
                reused INTEGER, data TEXT)""",
            "CREATE INDEX batch_rollouts_by_run ON batch_rollouts (run)",
            "CREATE INDEX batch_rollouts_by_task ON batch_rollouts (task, open)",
            "CREATE TABLE batch_candidates (task TEXT, session TEXT, open INTEGER, proposal TEXT, "
            "outcome TEXT)",
        ]
    ],
)


def ensure_tables(app: App) -> None:
    app.store.ensure(_SCHEMA)


def is_used(app: App) -> bool:
    """Creating the tables is slow, and most users never run a task."""
    if used := bool(app.store.value("SELECT 1 FROM sqlite_master WHERE name = 'batch_tasks'")):
        ensure_tables(app)
    return used
