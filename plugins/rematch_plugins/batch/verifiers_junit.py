from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from rematch_core.api import RematchError, Rollout, Task, Verdict, plural
from rematch_plugins.batch import verifiers
from rematch_plugins.batch.verifiers_relative import stays_inside

_FAILURES_SHOWN = 10
_FAULTS = ("failure", "error")


def verify(task: Task, rollout: Rollout) -> Verdict:
    """Passes if `command` succeeds, and writes a `report` in which some test passed and none failed."""
    glob = verifiers.setting(task, "report")
    if not stays_inside(glob):
        raise RematchError(f"The JUnit report {glob!r} must be a path inside the repository, below the task's folder.")
    # The agent may have left one, honestly or not.
    for path in _reports(rollout.worktree, glob):
        path.unlink()
    exited = verifiers.verify(task, rollout)
    try:
        cases = [case for path in _reports(rollout.worktree, glob) for case in ElementTree.parse(path).iter("testcase")]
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
    return sorted(path for path in top.glob(glob) if path.is_file() and path.parent.resolve().is_relative_to(top))


def _failure(case: ElementTree.Element) -> Iterator[str]:
    for fault in [child for child in case if child.tag in _FAULTS][:1]:
        name = ".".join(filter(None, (case.get("classname"), case.get("name"))))
        yield f"{name}: {fault.get('message', '')}\n{fault.text or ''}".strip()
