"""What an event costs through the relay, beside a hook that does nothing, with 200 entries and
50 hooks. Each real host runs with one and then the other, in turn.
"""

import json
import resource
import statistics
import subprocess

from benchmarks.measure import fill_library, scratch
from benchmarks.turns import contenders, in_turn, median_added, sessions, with_rematch
from rematch_core.testing import wait_for
from rematch_harness_kit.relay import relay_command
from support.copilot import Copilot
from support.gemini import Gemini

TURNS = 10
FILES = [f"file{number}.py" for number in range(100)]
#: One before a call, and one after it.
EVENTS = 2
BARE_EVENTS = 100


def with_empty_hooks(host, repo):
    if isinstance(host, Gemini):
        hook = {"hooks": [{"type": "command", "command": "true"}]}
        host.configure(hooks={"BeforeTool": [hook], "AfterTool": [hook]})
        return
    hook = {"type": "command", "bash": "true"}
    hooks = {"preToolUse": [hook], "postToolUse": [hook]}
    (host.folder / "hooks").mkdir(parents=True)
    (host.folder / "hooks" / "empty.json").write_text(json.dumps({"version": 1, "hooks": hooks}))


def measure(kind):
    """By name, the seconds of each call."""
    times = {"empty": [], "relayed": []}
    with contenders(kind, {"empty": with_empty_hooks, "relayed": with_rematch}, FILES) as found:
        with sessions(found) as chats:
            for turn in range(TURNS):
                for name, one in in_turn(found, turn):
                    steps = [one.host.read(one.repo / file) for file in FILES[turn::TURNS]]
                    times[name] += one.turn(chats[name], "read on", steps)[:-1]
        sandbox = found["relayed"].host.sandbox
        wait_for(lambda: not sandbox.processes(), "every process to end with its session", 5)
        assert found["relayed"].traced_calls() == len(FILES), "the session was not traced"
    return times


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
        sandbox.run("install", Copilot.name)
        fill_library(sandbox, repo, entries=200, hooks=50, skills=150)
        command = relay_command(sandbox.root, Copilot.name, "preToolUse")
        event = {"sessionId": "s", "cwd": str(repo), "toolName": "view", "toolArgs": {"path": "a"}}
        payload = json.dumps(event).encode()
        processor_seconds(sandbox, command, payload)  # starts the child
        return [processor_seconds(sandbox, each, payload) for each in ("true", command)]


def main():
    empty, relayed = without_a_host()
    print(f"CPU time of an event: {empty * 1000:.1f} ms empty, {relayed * 1000:.1f} ms relayed")
    for kind in (Gemini, Copilot):
        times = measure(kind)
        empty = statistics.median(times["empty"])
        added = median_added(times["relayed"], times["empty"])
        print(
            f"{kind.name}: a tool call with empty hooks takes {empty * 1000:.1f} ms; rematch adds "
            f"{added / EVENTS:.1f} ms to an event (target 15), "
            "and no process outlived its session",
            flush=True,
        )
