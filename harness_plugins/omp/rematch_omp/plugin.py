from collections.abc import Iterator

from rematch_core.api import Harness, Provider, hookimpl
from rematch_harness_kit.pi_family import CAPABILITIES, OMP, SHELL_MARKS

REMATCH_API = 1


@hookimpl
def rematch_harnesses() -> Iterator[Harness]:
    yield Harness(
        OMP,
        live="rematch_omp.live:main",
        history="rematch_omp.profiles:HISTORY",
        installer="rematch_omp.install:INSTALLER",
        capabilities=CAPABILITIES | {"subagents"},
        agent_variables=(SHELL_MARKS[OMP],),
    )


@hookimpl
def rematch_providers() -> Iterator[Provider]:
    yield Provider(OMP, "runner", "rematch_omp.runner:OmpRunner")
    yield Provider(OMP, "solver", "rematch_omp.solver:SOLVER")
    yield Provider(OMP, "checkup", "rematch_omp.checkup:CHECKUP")
    yield Provider(OMP, "team-layout", "rematch_omp.layout:LAYOUT")
