from collections.abc import Iterator

from rematch_claude_code import NAME
from rematch_core.api import Harness, Provider, hookimpl

REMATCH_API = 1


@hookimpl
def rematch_harnesses() -> Iterator[Harness]:
    yield Harness(
        NAME,
        live="rematch_claude_code.live:main",
        history="rematch_claude_code.history:HISTORY",
        installer="rematch_claude_code.install:INSTALLER",
        capabilities=frozenset(
            {
                "deny",
                "add-context",
                "continue-turn",
                "persistent-context",
                "call-context",
                "subagents",
            }
        ),
        agent_variables=("CLAUDE_CODE_CHILD_SESSION",),
        # IDE extensions set it in the user's terminals. Older versions mark the model's with no
        # other.
        shared_variables=("CLAUDECODE",),
    )


@hookimpl
def rematch_providers() -> Iterator[Provider]:
    yield Provider(NAME, "runner", "rematch_claude_code.runner:ClaudeRunner")
    yield Provider(NAME, "solver", "rematch_claude_code.solver:SOLVER")
    yield Provider(NAME, "checkup", "rematch_claude_code.checkup:CHECKUP")
    yield Provider(NAME, "team-layout", "rematch_claude_code.layout:LAYOUT")
