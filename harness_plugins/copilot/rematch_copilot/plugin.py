from collections.abc import Iterator

from rematch_copilot import NAME
from rematch_core.api import Harness, Provider, hookimpl

REMATCH_API = 1


@hookimpl
def rematch_harnesses() -> Iterator[Harness]:
    yield Harness(
        NAME,
        live="rematch_copilot.live:main",
        history="rematch_copilot.history:HISTORY",
        installer="rematch_copilot.install:INSTALLER",
        capabilities=frozenset(
            {
                "deny",
                "add-context",
                "call-context",
                "continue-turn",
                "persistent-context",
                "subagents",
            }
        ),
        # The user's `!` shell has it too, so nothing can be approved from there.
        agent_variables=("COPILOT_AGENT_SESSION_ID",),
    )


@hookimpl
def rematch_providers() -> Iterator[Provider]:
    yield Provider(NAME, "runner", "rematch_copilot.runner:CopilotRunner")
    yield Provider(NAME, "solver", "rematch_copilot.solver:SOLVER")
    yield Provider(NAME, "checkup", "rematch_copilot.checkup:CHECKUP")
    yield Provider(NAME, "team-layout", "rematch_copilot.layout:LAYOUT")
