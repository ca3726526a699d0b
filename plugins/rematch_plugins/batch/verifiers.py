"""The bundled verifiers: a command, a JUnit report, and a mistake that must not recur."""

import shutil
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from xml.etree import ElementTree

from rematch_core.api import (
    Matcher,
    RematchError,
    Rollout,
    Task,
    TimedOut,
    ToolCall,
    Verdict,
    plural,
    run_bounded,
)
from rematch_plugins.kit.excerpts import describe_call

_NOT_FOUND = 127

_FAILURES_SHOWN = 10
_FAULTS = ("failure", "error")


def verify_command(task: Task, rollout: Rollout) -> Verdict:
    """Passes if the shell line `command` exits with 0."""
    line = setting(task, "command")
    try:
        done = run_bounded(
            line, stdin="", cwd=rollout.worktree, env=rollout.env, seconds=rollout.seconds
        )
    except TimedOut:
        return Verdict(False, f"the command did not end in {rollout.seconds:g} seconds")
    if not done.returncode:
        return Verdict(True)
    program = line.split()[0]
    path = rollout.env.get("PATH")
    is_blamed = done.returncode == _NOT_FOUND and f" {program}: " in done.stderr
    if is_blamed and "/" not in program and not shutil.which(program, path=path):
        raise RematchError(
            f"The verifier's program, {program}, is not on the PATH. "
            "Correct --verify, or install it."
        )
    return Verdict(
        False, f"the command exited with {done.returncode}\n{done.stdout}{done.stderr}".strip()
    )


def setting(task: Task, name: str) -> str:
    value = task.settings.get(name)
    if not isinstance(value, str) or not value.strip():
        raise RematchError(f"The verifier {task.verifier} needs the setting `{name}`.")
    return value


def stays_inside(path: str) -> bool:
    """By its spelling alone, with either kind of slash."""
    return not PureWindowsPath(path).anchor and ".." not in PureWindowsPath(path).parts


def verify_recurrence(task: Task, rollout: Rollout) -> Verdict:
    """Passes if no call matches `mistake`.

    Doing nothing is no pass: some call must be made, and match `when`.
    """
    mistake, when = (Matcher(task.settings.get(key) or {}) for key in ("mistake", "when"))
    if not mistake.describes_calls:
        raise RematchError("The verifier recurrence needs the setting `mistake`, a matcher.")
    calls = [record for record in rollout.records if isinstance(record, ToolCall)]
    if wrong := next(filter(mistake.matches, calls), None):
        return Verdict(False, f"the mistake happened again: {describe_call(wrong, 500)}")
    if not any(map(when.matches, calls)):
        return Verdict(False, "the agent never came to the step at which the mistake was made")
    return Verdict(True)


def verify_junit(task: Task, rollout: Rollout) -> Verdict:
    """Passes if `command` succeeds, and writes a `report` in which some test passed and
    none failed.
    """
    glob = setting(task, "report")
    if not stays_inside(glob):
        raise RematchError(
            f"The JUnit report {glob!r} must be a path inside the repository, "
            "below the task's folder."
        )
    # The agent may have left one, honestly or not.
    for path in _reports(rollout.worktree, glob):
        path.unlink()
    exited = verify_command(task, rollout)
    try:
        cases = [
            case
            for path in _reports(rollout.worktree, glob)
            for case in ElementTree.parse(path).iter("testcase")
        ]
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        return Verdict(False, f"{glob} is not a readable report: {error}\n{exited.detail}".strip())
    if failures := [text for case in cases for text in _failure(case)]:
        count = f"{len(failures)} of {plural(len(cases), 'test')} failed"
        return Verdict(False, "\n".join([count, *failures[:_FAILURES_SHOWN]]))
    if all(case.find("skipped") is not None for case in cases):
        return Verdict(False, f"{glob} shows no test that ran\n{exited.detail}".strip())
    return exited


def _reports(worktree: Path, glob: str) -> list[Path]:
    """A link may lead out of the worktree, to a file that is not ours to delete or believe."""
    top = worktree.resolve()
    return sorted(
        path
        for path in top.glob(glob)
        if path.is_file() and path.parent.resolve().is_relative_to(top)
    )


def _failure(case: ElementTree.Element) -> Iterator[str]:
    for fault in [child for child in case if child.tag in _FAULTS][:1]:
        name = ".".join(filter(None, (case.get("classname"), case.get("name"))))
        yield f"{name}: {fault.get('message', '')}\n{fault.text or ''}".strip()
