"""What an event costs through the relay, beside a hook that does nothing, with 200 entries and
50 hooks. Each real host runs with one and then the other, in turn.
"""

import json
import statistics
import time
from contextlib import ExitStack
from itertools import pairwise

from benchmarks.host import with_rematch
from benchmarks.measure import scratch
from rematch_core.testing import ScriptedModel, wait_for
from rematch_core.testing.wires import WIRES
from support.copilot import Copilot
from support.gemini import Gemini

SESSIONS = 8
CALLS = 25
#: One before a call, and one after it.
EVENTS = 2


def with_empty_hooks(host):
    if isinstance(host, Gemini):
        hook = {"hooks": [{"type": "command", "command": "true"}]}
        host.configure(hooks={"BeforeTool": [hook], "AfterTool": [hook]})
        return
    hook = {"type": "command", "bash": "true"}
    hooks = {"preToolUse": [hook], "postToolUse": [hook]}
    (host.folder / "hooks").mkdir(parents=True)
    (host.folder / "hooks" / "empty.json").write_text(json.dumps({"version": 1, "hooks": hooks}))


def gaps(host, repo):
    """From one model request to the next."""
    arrivals = []
    aside = host.model.aside
    host.model.aside = lambda request: aside(request) or arrivals.append(time.perf_counter())
    host.once(repo, "read on", *map(host.read, sorted(repo.glob("*.py"))))
    host.model.aside = aside
    host.model.requests.clear()
    wait_for(lambda: not host.sandbox.processes(), "every process to end with its session", 5)
    return [later - earlier for earlier, later in pairwise(arrivals)]


def measure(kind):
    with ExitStack() as stack:
        hosts = []
        for _ in range(2):
            sandbox = stack.enter_context(scratch())
            repo = sandbox.repo("shop", *(f"file{number}.py" for number in range(CALLS)))
            hosts.append((kind(sandbox, stack.enter_context(ScriptedModel(dict(WIRES)))), repo))
        (empty, _), (relayed, repo) = hosts
        with_empty_hooks(empty)
        with_rematch(kind.name, relayed.sandbox, repo)
        times = [[], []]
        for _ in range(SESSIONS):
            for found, pair in zip(times, hosts, strict=True):
                found += gaps(*pair)
        traced = relayed.sandbox.json("status")["traces"]["tool_calls"]
        assert traced == SESSIONS * CALLS, "the sessions were not traced"
    return [statistics.median(found) for found in times]


def main():
    for kind in (Gemini, Copilot):
        empty, relayed = measure(kind)
        print(
            f"{kind.name}: a tool call with empty hooks takes {empty * 1000:.1f} ms; rematch adds "
            f"{(relayed - empty) / EVENTS * 1000:.1f} ms to an event (target 15), "
            "and no process outlived its session",
            flush=True,
        )
