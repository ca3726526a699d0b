from collections.abc import Iterator

from rematch_core.api import App, Item
from rematch_plugins.batch.dead_runs import clear_dead_runs
from rematch_plugins.batch.markers import marked_runs
from rematch_plugins.batch.tables import is_used
from rematch_plugins.counting.shared_branch import guarded, unfinished_copies
from rematch_plugins.counting.wins import awaits_second_win


def status(app: App) -> Iterator[Item]:
    clear_dead_runs(app)
    if not is_used(app):
        return
    running = marked_runs(app.root)
    states = app.library.entries()
    labels = dict(
        app.store.execute("SELECT id, coalesce(nullif(name, ''), id) FROM batch_tasks").fetchall()
    )
    waiting = {
        state.name: labels[state.source]
        for state in states
        if state.source in labels and state.live and awaits_second_win(app, state)
    }
    replays = [copy.name for copy, replaced in unfinished_copies(app) if guarded(app, replaced)]
    lines = [f"The run {run} is under way: `rematch runs status {run}`." for run in running]
    lines += [
        f"{name} has won once, and is kept if it wins again: `rematch run {task}`."
        for name, task in waiting.items()
    ]
    lines += [f"The shared copy of {name} waits for its replay: `rematch run`." for name in replays]
    if lines:
        yield Item(
            "\n".join(lines), "batch", {"running": running, "won_once": waiting, "replays": replays}
        )
