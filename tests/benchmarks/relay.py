"""What an event costs through the relay, beside a hook that does nothing, with 200 entries and
50 hooks. Each real host runs with one and then the other, in turn.
"""

import json
import resource
import statistics
import subprocess
import time
from contextlib import ExitStack
from itertools import pairwise

from benchmarks.host import with_rematch
from benchmarks.measure import scratch
from rematch_core.testing import ScriptedModel, wait_for
from rematch_core.testing.wires import WIRES
from rematch_harness_kit.relay import relay_command
from support.copilot import Copilot
from support.gemini import Gemini

SESSIONS = 4
CALLS = 25
#: One before a call, and one after it.
EVENTS = 2
BARE_EVENTS = 100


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


def processor_seconds(sandbox, command, payload):
    """Of a hook's processes and of the warm child. A busy machine changes it little."""
    children = [process for process in sandbox.processes() if "serve" in process.cmdline()]

    def used():
        waited = resource.getrusage(resource.RUSAGE_CHILDREN)
        return waited.ru_utime + waited.ru_stime + sum(sum(p.cpu_times()[:2]) for p in children)

    before = used()
    for _ in range(BARE_EVENTS):
        subprocess.run(["bash", "-c", command], input=payload, env=sandbox.env, check=True)
    return (used() - before) / BARE_EVENTS


def without_a_host():
    with scratch() as sandbox:
        repo = sandbox.repo("shop")
        with_rematch(Copilot.name, sandbox, repo)
        command = relay_command(sandbox.root, Copilot.name, "preToolUse")
        event = {"sessionId": "s", "cwd": str(repo), "toolName": "view", "toolArgs": {"path": "a"}}
        payload = json.dumps(event).encode()
        processor_seconds(sandbox, command, payload)  # starts the child
        return [processor_seconds(sandbox, each, payload) for each in ("true", command)]


def main():
    empty, relayed = without_a_host()
    print(f"CPU time of an event: {empty * 1000:.1f} ms empty, {relayed * 1000:.1f} ms relayed")
    for kind in (Gemini, Copilot):
        empty, relayed = measure(kind)
        print(
            f"{kind.name}: a tool call with empty hooks takes {empty * 1000:.1f} ms; rematch adds "
            f"{(relayed - empty) / EVENTS * 1000:.1f} ms to an event (target 15), "
            "and no process outlived its session",
            flush=True,
        )
