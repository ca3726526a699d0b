"""The record of runs: their state, their log and their table of results."""

import json
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from rematch_core.api import App, Json, RematchError, one_line, plural, redact, say, say_table
from rematch_plugins.batch.dead_runs import clear_dead_runs
from rematch_plugins.batch.tables import is_used


@dataclass
class Log:
    app: App
    run: str
    #: That of the task which is being run.
    session: str
    echo: Callable[[str], None]

    def note(self, text: str) -> None:
        self._write(text, is_result=False)
        self.echo(redact(text))

    def result(self, text: str) -> None:
        self._write(text, is_result=True)

    def _write(self, text: str, *, is_result: bool) -> None:
        row = {"run": self.run, "session": self.session, "at": time.time(), "is_result": is_result}
        self.app.store.put("batch_log", **row, text=redact(text).encode(errors="replace").decode())


def all_runs(app: App) -> list[Json]:
    """Newest first."""
    clear_dead_runs(app)
    if not is_used(app):
        return []
    rows = app.store.execute("SELECT * FROM batch_runs ORDER BY started DESC")
    shown = ("id", "state", "started", "ended", "tokens")
    return [{key: row[key] for key in shown} | {"tasks": json.loads(row["tasks"])} for row in rows]


def find_run(app: App, text: str | None) -> Json:
    """With no text, the latest."""
    runs = all_runs(app)
    if text is None:
        found = runs[:1]
    else:
        found = [run for run in runs if text and run["id"].startswith(text)]
    if len(found) == 1:
        return found[0]
    if not runs:
        raise RematchError("There has been no run.")
    raise RematchError(f"{text!r} is not the id of one run. See `rematch runs`.")


def refuse_if_running(app: App, task_ids: Sequence[str]) -> None:
    query = "SELECT r.id, t.key FROM batch_runs r, json_each(r.tasks) t WHERE state = 'running'"
    if not is_used(app):
        return
    for run, task in app.store.execute(query).fetchall():
        if task in task_ids:
            raise RematchError(
                f"The run {run} is at work on the task {task}. "
                f"Wait, or `rematch runs cancel {run}`."
            )


def log_of(app: App, run: Json) -> list[Json]:
    query = "SELECT at, text, is_result FROM batch_log WHERE run = ? ORDER BY rowid"
    return [
        dict(row) | {"is_result": bool(row["is_result"])}
        for row in app.store.execute(query, run["id"])
    ]


def details(app: App, run: Json) -> Json:
    rows = app.store.execute("SELECT * FROM batch_rollouts WHERE run = ? ORDER BY rowid", run["id"])
    rollouts = [
        {"task": row["task"], "arm": row["label"], "reused": bool(row["reused"])}
        | json.loads(row["data"])
        for row in rows
    ]
    return run | {
        "rollouts": rollouts,
        "results": [line["text"] for line in log_of(app, run) if line["is_result"]],
    }


def show(run: Json) -> None:
    """`run` comes from `details`."""
    arms: dict[tuple[str, str], list[Json]] = {}
    for rollout in run["rollouts"]:
        arms.setdefault((rollout["task"], rollout["arm"]), []).append(rollout)
    if arms:
        rows = [
            [run["tasks"][task], arm, *_cells(rollouts)] for (task, arm), rollouts in arms.items()
        ]
        say_table(["TASK", "ARM", "PASSED", "SECONDS", "TOKENS", "NOTE"], rows)
        say()
    paid = plural(sum(not rollout["reused"] for rollout in run["rollouts"]), "rollout")
    seconds = (run["ended"] or time.time()) - run["started"]
    say(
        f"Run {run['id']} ({run['state']}): {paid}, {run['tokens']:,} tokens, "
        f"{seconds:,.0f} seconds."
    )
    for line in run["results"]:
        say(line)
    if run["state"] not in ("running", "done"):
        say("Run the task again to carry on. Its finished rollouts are not paid for again.")


def _cells(rollouts: list[Json]) -> list[str]:
    failures = [r["detail"].partition("\n")[0] for r in rollouts if not r["passed"]]
    restored = sorted({path for rollout in rollouts for path in rollout["restored"]})
    notes = [one_line(text, 60) for text in failures[:1] if text]
    if restored:
        notes.append(f"put back {one_line(', '.join(restored), 40)}")
    if any(rollout["reused"] for rollout in rollouts):
        notes.append("from an unfinished run")
    seconds = sum(rollout["seconds"] for rollout in rollouts)
    tokens = sum(rollout["tokens"] for rollout in rollouts)
    return [
        f"{len(rollouts) - len(failures)}/{len(rollouts)}",
        f"{seconds:.0f}",
        f"{tokens:,}",
        "; ".join(notes),
    ]
