"""One rollout, from a fresh checkout to a verdict.

It touches no database, so several can run in threads.
"""

import os
import re
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from rematch_core.api import (
    OFF_VARIABLE,
    App,
    Attempt,
    Project,
    Record,
    RematchError,
    Reply,
    Rollout,
    Scrubber,
    Solver,
    Spent,
    Task,
    TimedOut,
    ToolCall,
    ToolResult,
    TurnEnd,
    Verdict,
    Verifier,
    clip,
    fingerprint,
    load_target,
    one_line,
    redact,
    run_bounded,
)
from rematch_plugins.batch.arms import Arm
from rematch_plugins.batch.checkouts import SourceCommit, remove_tree
from rematch_plugins.batch.define import check_task
from rematch_plugins.batch.protected import Baseline, Protected
from rematch_plugins.batch.python_path import PythonPath
from rematch_plugins.batch.supervisor import Supervisor
from rematch_plugins.batch.tasks import SavedTask
from rematch_plugins.kit.excerpts import describe_call

_DETAIL_LIMIT = 4000
_STEPS_KEPT = 40


@dataclass
class Result:
    """What is kept of a rollout. It is redacted, and never a trace."""

    passed: bool = False
    detail: str = ""
    #: The verifier's files that the agent had changed.
    restored: list[str] = field(default_factory=list)
    steps: list[str] = field(default_factory=list)
    provider: str = ""
    model: str = ""
    seconds: float = 0
    tokens: int = 0


class PreparedTask:
    """All that a task's rollouts need. Making one checks that they can run."""

    def __init__(self, app: App, task: SavedTask) -> None:
        self.task = task
        self.solver: Solver = load_target(app.plugins.choose("solver", task.options.harness).target)
        if not self.solver.available():
            raise RematchError(
                f"{task.options.harness} is not on the PATH. Install it, or name another --harness."
            )
        self._verify: Callable[[Task, Rollout], Verdict]
        self._verify = load_target(app.plugins.get(Verifier, task.verifier).target)
        self._excluded = app.policy.excluded_folders()
        self.source = source = SourceCommit(Path(task.top), task.commit)
        self.protected = Protected(task, cache(source.read), source.route)
        check_task(task, source, self.protected)
        self._python_path = PythonPath(Path(task.top))
        self._outside = {path: fingerprint(path) for path in self.protected.outside}

    def roll_out(self, arm: Arm, supervisor: Supervisor) -> Result:
        """Raises `RematchError` if there is no verdict, which is not the same as failing."""
        supervisor.check_tokens()
        folder = Path(tempfile.mkdtemp(dir=supervisor.scratch))
        began = time.monotonic()
        try:
            result = self._roll_out(arm, supervisor, folder)
        finally:
            remove_tree(folder)
            supervisor.check()
        if edited := [path for path, stamp in self._outside.items() if fingerprint(path) != stamp]:
            raise RematchError(
                f"The verifier's program {edited[0]} changed during the run. "
                "Check it, and run again."
            )
        result.seconds = round(time.monotonic() - began, 1)
        return result

    def _roll_out(self, arm: Arm, supervisor: Supervisor, folder: Path) -> Result:
        task = self.task
        options = self.task.options
        result = Result()
        tree = folder / "work" / self.source.top.name
        scratch = folder / "host"
        self.source.check_out(tree)
        scratch.mkdir()
        cwd = tree / task.folder
        env = _environment(cwd, folder) | self._python_path.variables_for(tree)
        self._set_up(cwd, env)
        baseline = Baseline(tree, self.protected, folder / "spare")
        scrubber = Scrubber(Project(str(tree), ()), self._excluded)
        prompt = _redirected(task, tree)
        offer = arm.write(scratch)
        whom = (options.provider, options.model)
        records: list[Record] = []
        try:
            self._solve(
                Attempt(prompt, cwd, scratch, offer, env, options.timeout, *whom),
                supervisor,
                records,
                result,
            )
        except TimedOut as late:
            if not records:  # the model may never have been reached
                raise RematchError(
                    f"{late} Check its login and provider, or raise --timeout."
                ) from None
            verdict = Verdict(False, f"the agent did not finish in {options.timeout:g} seconds")
        else:
            verdict = Verdict(False, "the agent removed its folder")
            if cwd.is_dir() and cwd.resolve() == cwd:
                result.restored = baseline.restore()[:_STEPS_KEPT]
                verdict = self._judge(
                    Rollout(cwd, list(map(_relative_to(tree), records)), env, options.timeout)
                )
        result.passed = bool(verdict.passed)
        result.detail = clip(
            redact(_without(tree, clip(verdict.detail, 50 * _DETAIL_LIMIT))), _DETAIL_LIMIT
        )
        steps = (_step(scrubber.clean(record)) for record in records)
        result.steps = [_without(tree, step) for step in steps if step][-_STEPS_KEPT:]
        return result

    def _set_up(self, cwd: Path, env: dict[str, str]) -> None:
        if line := self.task.setup:
            done = run_bounded(line, stdin="", cwd=cwd, env=env, seconds=self.task.options.timeout)
            if done.returncode:
                said = one_line(redact(done.stdout + done.stderr)[-300:], 300)
                raise RematchError(
                    f"The setup command exited with {done.returncode}: {said or 'it said nothing'}"
                )

    def _solve(
        self, attempt: Attempt, supervisor: Supervisor, records: list[Record], result: Result
    ) -> None:
        with closing(self.solver.solve(attempt)) as events:
            for event in events:
                if isinstance(event, Spent):
                    result.tokens += event.tokens
                    supervisor.spend(event.tokens)
                    continue
                records.append(event)
                if isinstance(event, ToolCall):
                    supervisor.check_tokens()
                elif isinstance(event, TurnEnd) and not event.agent:
                    result.provider = event.provider
                    result.model = event.model

    def _judge(self, rollout: Rollout) -> Verdict:
        try:
            return self._verify(self.task.contract, rollout)
        except RematchError:
            raise
        except Exception as error:
            raise RematchError(f"The verifier {self.task.verifier} crashed: {error!r}") from error


def _redirected(task: SavedTask, tree: Path) -> str:
    """A prompt that names a file of the user's checkout by its full path would send the
    agent there.
    """
    top = Path(task.top)
    home = Path.home().resolve()
    spellings = {task.top, top.as_posix(), top.as_posix().replace(" ", "\\ ")}
    if top.is_relative_to(home):
        spellings |= {
            f"{start}/{top.relative_to(home).as_posix()}" for start in ("~", "$HOME", Path.home())
        }
    pattern = rf"(?<![\w.-])(?:{'|'.join(map(re.escape, sorted(spellings)))})(?![\w-]|\.\w)"
    return re.sub(pattern, lambda _: str(tree), task.prompt)


def _environment(cwd: Path, folder: Path) -> dict[str, str]:
    """Nothing in it leads git to the user's repository, or a `rematch` that the agent
    runs to the user's root.
    """
    inherited = {
        name: value for name, value in os.environ.items() if not name.startswith(("GIT_", "OLDPWD"))
    }
    return inherited | {"PWD": str(cwd), OFF_VARIABLE: "1", "REMATCH_HOME": str(folder / "root")}


def _relative_to(tree: Path) -> Callable[[Record], Record]:
    """Matchers see paths from the repository's top."""
    project = Project(str(tree), ())

    def relative(record: Record) -> Record:
        if isinstance(record, ToolCall):
            record.paths = [project.relative(path) for path in record.paths]
        return record

    return relative


def _without(tree: Path, text: str) -> str:
    """The scratch path differs in every rollout, and an editor must not learn it."""
    return text.replace(f"{tree}{os.sep}", "").replace(str(tree), ".")


def _step(record: Record) -> str:
    if isinstance(record, ToolCall):
        return describe_call(record, 400)
    if isinstance(record, ToolResult) and record.error:
        return f"failed: {one_line(record.output, 400)}"
    if not isinstance(record, Reply):
        return ""
    return f"said: {one_line(record.text, 400)}"
