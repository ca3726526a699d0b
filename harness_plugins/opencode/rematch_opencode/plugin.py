from collections.abc import Iterator

from rematch_core.api import Harness, hookimpl
from rematch_opencode import NAME

REMATCH_API = 1


@hookimpl
def rematch_harnesses() -> Iterator[Harness]:
    yield Harness(NAME, history="rematch_opencode.history:HISTORY")
