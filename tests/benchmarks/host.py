"""What rematch adds to a tool call in the real Claude Code, beside what its peers add.

The hosts run side by side and take turns. What is timed is the gap between one model request and
the next, less the same gap in a bare host.
"""

import shlex
import statistics
import sys
from collections import defaultdict

from benchmarks.peers import FORBIDDEN, REFUSAL, available_peers
from benchmarks.turns import (
    contenders,
    in_turn,
    median_added,
    sessions,
    with_nothing,
    with_rematch,
)
from rematch_harness_kit.launcher import launcher_path
from support.claude_code import ClaudeCode

HOOKS = 50
SESSIONS = 3
TURNS = 10
TOOLS = ("read", "write", "shell")
#: Of each tool, in a turn.
CALLS = 2
FILES = [f"src/file{number}.py" for number in range(TURNS * CALLS)]
FLOOR = "rematch's hooks, answered by an empty server"


def with_rule(host, repo):
    with_rematch(host, repo, entries=199, hooks=HOOKS - 1)
    hook = {"mode": "block", "match": {"command": f"^{FORBIDDEN}"}, "message": REFUSAL}
    host.sandbox.create(repo, "no-marker", hook=hook, approve=True)


def with_empty_server(host, repo):
    """The host's own share of rematch's cost."""
    host.sandbox.run("install", host.name)
    server = "from rematch_harness_kit.mcp import serve; serve(None, lambda event: {})"
    script = f'#!/bin/sh\n[ "$1" != serve ] || exec {shlex.join([sys.executable, "-c", server])}\n'
    launcher_path(host.sandbox.root, host.name).write_text(script)


def steps(one, session, turn):
    host = one.host
    for number in range(turn * CALLS, (turn + 1) * CALLS):
        yield host.read(one.repo / FILES[number])
        yield host.write(f"new{session}-{number}.js", f"export const size = {number};")
        yield host.shell(f"echo step {number}")


def is_denied(one, chat):
    """nokori denies only in a turn whose prompt matches the rule, so the prompt is the command."""
    chat.say(FORBIDDEN, one.host.shell(FORBIDDEN))
    return not (one.repo / "marker").exists()


def measure(setups):
    """By name and tool, the seconds of each call."""
    times = defaultdict(list)
    with contenders(ClaudeCode, setups, FILES) as found:
        for session in range(SESSIONS):
            with sessions(found) as chats:
                for turn in range(TURNS):
                    for name, one in in_turn(found, session * TURNS + turn):
                        gaps = one.turn(chats[name], "carry on", steps(one, session, turn))
                        for tool, gap in zip(TOOLS * CALLS, gaps[:-1], strict=True):
                            times[name, tool].append(gap)
                for name, one in found.items():
                    assert len(list(one.repo.glob(f"new{session}-*"))) == TURNS * CALLS, name
                    has_rule = name not in ("bare", FLOOR)
                    assert is_denied(one, chats[name]) == has_rule, f"{name} and {FORBIDDEN!r}"
            calls = TURNS * CALLS * len(TOOLS) + 1
            assert found["rematch"].traced_calls() == calls, "the session was not traced"
    return times


def main():
    peers = available_peers(HOOKS)
    setups = {"rematch": with_rule, FLOOR: with_empty_server} | peers
    times = measure({"bare": with_nothing} | setups)
    bare = {tool: 1000 * statistics.median(times["bare", tool]) for tool in TOOLS}
    print(f"a call in the bare host: {_by_tool(bare)} ({SESSIONS * TURNS * CALLS} calls of each)")
    mean = {}
    for name in setups:
        added = {tool: median_added(times[name, tool], times["bare", tool]) for tool in TOOLS}
        mean[name] = statistics.mean(added.values())
        print(f"added by {name}: {mean[name]:.1f} ms on average; {_by_tool(added)}")
    for name in peers:
        target = " (target 0.05)" if name == "hookify" else ""
        print(f"rematch / {name}: {mean['rematch'] / mean[name]:.3f}{target}")
    print(f"denied the forbidden command in every session: {'; '.join(['rematch', *peers])}")


def _by_tool(milliseconds):
    return ", ".join(f"{tool} {value:.1f} ms" for tool, value in milliseconds.items())
