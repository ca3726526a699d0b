"""What rematch adds to a tool call in each real host, with 200 entries, 50 hooks and a
growing history.
"""

import random
from functools import partial

from benchmarks.commands import add_sessions
from benchmarks.host import added_to_a_call, with_rematch
from support.claude_code import ClaudeCode
from support.codex import Codex
from support.omp import Omp
from support.opencode import OpenCode
from support.pi import Pi


def with_history(harness, sessions, sandbox, repo):
    with_rematch(harness, sandbox, repo)
    add_sessions(sandbox, sandbox.repo("earlier"), sessions, random.Random(1))
    sandbox.run("learn", "--no-model")


def main():
    for kind in (ClaudeCode, Codex, Omp, OpenCode, Pi):
        setups = {
            sessions: partial(with_history, kind.name, sessions) for sessions in (10, 500, 5000)
        }
        bare, cost = added_to_a_call(kind, setups, sessions=1)
        figures = ", ".join(
            f"{added * 1000:.1f} ms at {sessions}" for sessions, added in cost.items()
        )
        print(
            f"{kind.name}: a bare tool call takes {bare * 1000:.1f} ms; "
            f"rematch adds {figures} sessions",
            flush=True,
        )
