from collections.abc import Iterator

from rematch_core.api import Harness, Provider, hookimpl
from rematch_opencode import NAME

REMATCH_API = 1


@hookimpl
def rematch_harnesses() -> Iterator[Harness]:
    yield Harness(
        NAME,
        live="rematch_opencode.live:main",
        history="rematch_opencode.history:HISTORY",
        installer="rematch_opencode.install:INSTALLER",
        capabilities=frozenset(
            {
                "deny",
                "add-context",
                "call-context",
                "continue-turn",
                "rewrite-request",
                "subagents",
                "approval-dialog",
            }
        ),
        agent_variables=("OPENCODE",),
    )


@hookimpl
def rematch_providers() -> Iterator[Provider]:
    yield Provider(NAME, "runner", "rematch_opencode.runner:OpenCodeRunner")
    yield Provider(NAME, "solver", "rematch_opencode.solver:SOLVER")
    yield Provider(NAME, "checkup", "rematch_opencode.checkup:CHECKUP")
    yield Provider(NAME, "team-layout", "rematch_opencode.layout:LAYOUT")
