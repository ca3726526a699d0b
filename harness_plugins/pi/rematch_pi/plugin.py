from collections.abc import Iterator

from rematch_core.api import Harness, Provider, hookimpl
from rematch_harness_kit.pi_family import CAPABILITIES, PI, SHELL_MARKS

REMATCH_API = 1


@hookimpl
def rematch_harnesses() -> Iterator[Harness]:
    yield Harness(
        PI,
        live="rematch_harness_kit.pi_family.live:main",
        history="rematch_pi.history:HISTORY",
        installer="rematch_pi.install:INSTALLER",
        capabilities=CAPABILITIES,
        agent_variables=(SHELL_MARKS[PI],),
    )


@hookimpl
def rematch_providers() -> Iterator[Provider]:
    yield Provider(PI, "runner", "rematch_pi.runner:PiRunner")
    yield Provider(PI, "solver", "rematch_pi.solver:SOLVER")
    yield Provider(PI, "checkup", "rematch_pi.checkup:CHECKUP")
    yield Provider(PI, "team-layout", "rematch_pi.layout:LAYOUT")
