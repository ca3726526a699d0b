"""What batch mode adds to a rollout, beside git's own cost for a worktree.

The host is a shell script.
"""

import os

from benchmarks.measure import scratch
from rematch_core.testing.scripted import ScriptedModel
from support.batch import Lab, task_repo

ROLLOUTS = 4


def processor_seconds(action):
    """This process's and its children's."""
    before = sum(os.times()[:4])
    action()
    return sum(os.times()[:4]) - before


def measure(sandbox, count):
    files = {
        f"{'tests' if n % 5 == 0 else 'src'}/part{n % 200}/file{n}.py": f"n = {n}\n" * 100
        for n in range(count)
    }
    repo = task_repo(sandbox, f"repo{count}", **files)
    arguments = [
        "run",
        "--yes",
        "--prompt",
        "Build.",
        "--verify",
        "sh check.sh",
        "--editors",
        "0",
        "--repeats",
    ]
    sandbox.run(*arguments, 1, cwd=repo)
    one, many = (
        processor_seconds(lambda n=n: sandbox.run(*arguments, n, cwd=repo))
        for n in (1, 1 + ROLLOUTS)
    )
    tree = sandbox.folder / "tree"
    git = processor_seconds(
        lambda: [sandbox.git(repo, "worktree", verb, tree) for verb in ("add", "remove")]
    )
    print(
        f"batch, {count:,} files, processor time: a run of one rollout {one * 1000:.0f} ms, "
        f"each further rollout {(many - one) / ROLLOUTS * 1000:.0f} ms, "
        f"git worktree add and remove {git * 1000:.0f} ms"
    )


def main():
    with scratch() as sandbox, ScriptedModel({}) as model:
        Lab(sandbox, model)
        for count in (10, 10_000):
            measure(sandbox, count)
