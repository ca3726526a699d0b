from collections.abc import Iterator

from rematch_core.api import Harness, Provider, hookimpl
from rematch_gemini import NAME

REMATCH_API = 1


@hookimpl
def rematch_harnesses() -> Iterator[Harness]:
    yield Harness(
        NAME,
        live="rematch_gemini.live:main",
        history="rematch_gemini.history:HISTORY",
        installer="rematch_gemini.install:INSTALLER",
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
        agent_variables=("GEMINI_CLI",),
    )


@hookimpl
def rematch_providers() -> Iterator[Provider]:
    yield Provider(NAME, "runner", "rematch_gemini.runner:GeminiRunner")
    yield Provider(NAME, "solver", "rematch_gemini.solver:SOLVER")
    yield Provider(NAME, "checkup", "rematch_gemini.checkup:CHECKUP")
    yield Provider(NAME, "team-layout", "rematch_gemini.layout:LAYOUT")
