"""Running arms in parallel, and paying for no rollout twice."""

import json
import threading
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from dataclasses import asdict, dataclass

from rematch_core.api import App, one_line, progress_bar
from rematch_plugins.batch.arms import Arm
from rematch_plugins.batch.rollouts import PreparedTask, Result
from rematch_plugins.batch.runs import Log
from rematch_plugins.batch.supervisor import Supervisor


@dataclass(frozen=True)
class TaskRun:
    app: App
    prepared: PreparedTask
    supervisor: Supervisor
    log: Log

    def run_arms(self, *arms: Arm) -> list[list[Result]]:
        """Each arm's results.

        If one rollout has no verdict, those under way are finished and stored first.
        """
        results = {arm.key: self._left_over(arm) for arm in arms}
        options = self.prepared.task.options
        wanted = [
            arm for turn in range(options.repeats) for arm in arms if len(results[arm.key]) <= turn
        ]
        trouble = threading.Event()
        errors: list[BaseException] = []

        def roll_out(arm: Arm) -> Result | None:
            try:
                if trouble.is_set():
                    return None
                return self.prepared.roll_out(arm, self.supervisor)
            except BaseException:
                trouble.set()
                raise

        def collect(future: Future[Result | None]) -> None:
            arm = futures.pop(future)
            if error := future.exception():
                errors.append(error)
            elif result := future.result():
                self._store(arm, result, reused=False)
                results[arm.key].append(result)

        with (
            ThreadPoolExecutor(options.parallel) as pool,
            progress_bar("Rollouts", len(wanted)) as advance,
        ):
            futures = {pool.submit(roll_out, arm): arm for arm in wanted}
            try:
                for future in as_completed(list(futures)):
                    collect(future)
                    advance(1)
            except BaseException:
                self.supervisor.stop("cancelled", "The run was cancelled.")
                for future in list(futures):
                    collect(future)
                raise
        if errors:
            raise errors[0]
        return [results[arm.key] for arm in arms]

    def _left_over(self, arm: Arm) -> list[Result]:
        """The rollouts of an unfinished run, which become this one's."""
        store = self.app.store
        task = self.prepared.task
        query = (
            "SELECT rowid, data FROM batch_rollouts WHERE task = ? AND arm = ? AND open = 1 "
            "ORDER BY rowid LIMIT ?"
        )
        results = []
        with store.transaction():
            rows = store.execute(query, task.id, arm.key, task.options.repeats).fetchall()
            for row, data in rows:
                store.execute("UPDATE batch_rollouts SET open = 0 WHERE rowid = ?", row)
                results.append(Result(**json.loads(data)))
                self._store(arm, results[-1], reused=True)
        return results

    def _store(self, arm: Arm, result: Result, *, reused: bool) -> None:
        store = self.app.store
        task = self.prepared.task
        run = self.supervisor.run
        owners = {
            "run": run,
            "task": task.id,
            "session": task.session,
            "arm": arm.key,
            "label": arm.label,
        }
        store.put(
            "batch_rollouts", **owners, open=True, reused=reused, data=json.dumps(asdict(result))
        )
        store.execute("UPDATE batch_runs SET tokens = ? WHERE id = ?", self.supervisor.tokens, run)
        verdict = "passed" if result.passed else f"failed: {one_line(result.detail, 160)}"
        label = f"{arm.label} (from an unfinished run)" if reused else arm.label
        self.log.note(f"{label} {verdict}")


def passes(results: Sequence[Result]) -> int:
    return sum(result.passed for result in results)


def score(results: Sequence[Result]) -> str:
    return f"{passes(results)}/{len(results)}"
