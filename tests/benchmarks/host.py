"""The cost of an event through the real Claude Code, beside that of a minimal Python command hook.

Three hosts run side by side and take turns: one bare, one with rematch, and one with the command
hook on the same two events of a tool call. What is timed is the gap between one model request and
the next.
"""

import json
import shlex
import statistics
import sys
import time
from contextlib import ExitStack
from functools import partial
from itertools import pairwise

from benchmarks.measure import fill_library, scratch
from rematch_core.testing.scripted import ScriptedModel
from rematch_core.testing.wires import WIRES
from support.claude_code import ClaudeCode

EVENTS = ("PreToolUse", "PostToolBatch")
SESSIONS = 12
TURNS = 12
CALLS = 10


def with_rematch(harness, sandbox, repo):
    sandbox.run("install", harness)
    fill_library(sandbox, repo, entries=200, hooks=50)


def with_command_hook(sandbox, repo):
    hook = {
        "type": "command",
        "command": shlex.join([sys.executable, "-c", "import json, sys; json.load(sys.stdin)"]),
    }
    (sandbox.home / ".claude").mkdir()
    settings = {"hooks": {event: [{"hooks": [hook]}] for event in EVENTS}}
    (sandbox.home / ".claude" / "settings.json").write_text(json.dumps(settings))


def gaps(host, chat, files):
    arrivals = []
    host.model.aside = lambda request: arrivals.append(time.perf_counter())
    chat.say("read on", *map(host.read, files))
    host.model.requests.clear()
    return [later - earlier for earlier, later in pairwise(arrivals)]


def added_to_a_call(kind, setups, sessions=SESSIONS):
    """The bare host's time for a tool call, and what each other setup adds to it, in seconds."""
    names = [f"src/file{number}.py" for number in range(TURNS * CALLS)]
    with ExitStack() as stack:
        hosts = {}
        for name, setup in {"bare": lambda sandbox, repo: None, **setups}.items():
            sandbox = stack.enter_context(scratch())
            repo = sandbox.repo("shop", *names)
            for file in names:
                (repo / file).write_text(f"print({file!r})\n" * 20)
            hosts[name] = kind(sandbox, stack.enter_context(ScriptedModel(dict(WIRES)))), repo
            setup(sandbox, repo)
        times = {name: [] for name in hosts}
        for _ in range(sessions):
            with ExitStack() as running:
                chats = {
                    name: running.enter_context(host.session(repo))
                    for name, (host, repo) in hosts.items()
                }
                for name, (host, _) in hosts.items():
                    chats[name].say("hello")
                    host.sandbox.settle()
                for turn in range(TURNS):
                    for name, (host, repo) in hosts.items():
                        times[name] += gaps(
                            host,
                            chats[name],
                            [repo / file for file in names[turn * CALLS :][:CALLS]],
                        )
        for host, _ in hosts.values():
            if host.sandbox.root.harness(kind.name).exists():
                with host.sandbox.app() as app:
                    assert app.sessions.recent()[0].tool_calls == TURNS * CALLS, (
                        "the session was not traced"
                    )
    added = {
        name: [t - bare for t, bare in zip(times[name], times["bare"], strict=True)]
        for name in setups
    }
    return statistics.median(times["bare"]), {
        name: statistics.median(values) for name, values in added.items()
    }


def main():
    setups = {"rematch": partial(with_rematch, "claude-code"), "command hook": with_command_hook}
    bare, cost = added_to_a_call(ClaudeCode, setups)
    print(
        f"a tool call in the bare host: {bare * 1000:.1f} ms "
        f"({SESSIONS * TURNS * CALLS} calls each)"
    )
    for name, added in cost.items():
        print(f"added to each event by {name}: {added / len(EVENTS) * 1000:.2f} ms")
    print(f"rematch / command hook: {cost['rematch'] / cost['command hook']:.3f} (target 0.1)")
