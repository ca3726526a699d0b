from collections.abc import Iterator

from rematch_codex import NAME
from rematch_core.api import Harness, Provider, hookimpl

REMATCH_API = 1


@hookimpl
def rematch_harnesses() -> Iterator[Harness]:
    yield Harness(
        NAME,
        live="rematch_codex.live:main",
        history="rematch_codex.history:HISTORY",
        installer="rematch_codex.install:INSTALLER",
        capabilities=frozenset(
            {
                "deny",
                "add-context",
                "continue-turn",
                "persistent-context",
                "call-context",
                "subagents",
                "shell-approval",
            }
        ),
        agent_variables=("CODEX_TOOL_CALL_ID",),
        unhooked=("write_stdin", "wait", "fetch", "tool_search"),
    )


@hookimpl
def rematch_providers() -> Iterator[Provider]:
    yield Provider(NAME, "runner", "rematch_codex.runner:CodexRunner")
    yield Provider(NAME, "solver", "rematch_codex.solver:SOLVER")
    yield Provider(NAME, "checkup", "rematch_codex.checkup:CHECKUP")
    yield Provider(NAME, "team-layout", "rematch_codex.layout:LAYOUT")
