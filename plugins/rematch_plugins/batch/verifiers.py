import shutil

from rematch_core.api import RematchError, Rollout, Task, TimedOut, Verdict, run_bounded

_NOT_FOUND = 127


def verify(task: Task, rollout: Rollout) -> Verdict:
    """Passes if the shell line `command` exits with 0."""
    line = setting(task, "command")
    try:
        done = run_bounded(line, stdin="", cwd=rollout.worktree, env=rollout.env, seconds=rollout.seconds)
    except TimedOut:
        return Verdict(False, f"the command did not end in {rollout.seconds:g} seconds")
    if not done.returncode:
        return Verdict(True)
    program, path = line.split()[0], rollout.env.get("PATH")
    is_blamed = done.returncode == _NOT_FOUND and f" {program}: " in done.stderr
    if is_blamed and "/" not in program and not shutil.which(program, path=path):
        raise RematchError(f"The verifier's program, {program}, is not on the PATH. Correct --verify, or install it.")
    return Verdict(False, f"the command exited with {done.returncode}\n{done.stdout}{done.stderr}".strip())


def setting(task: Task, name: str) -> str:
    value = task.settings.get(name)
    if not isinstance(value, str) or not value.strip():
        raise RematchError(f"The verifier {task.verifier} needs the setting `{name}`.")
    return value
