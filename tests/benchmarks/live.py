"""Each hook mode, firing in each real host, with a small and a large library.

A bare host takes the same steps. In it the denied commands run, and no review comes.
"""

import random
import statistics
from collections import defaultdict
from functools import partial

from benchmarks.commands import add_sessions
from benchmarks.measure import FIRING_TEXTS, add_firing_entries
from benchmarks.turns import (
    contenders,
    in_turn,
    median_added,
    sessions,
    with_nothing,
    with_rematch,
)
from support.claude_code import ClaudeCode
from support.codex import Codex
from support.copilot import Copilot
from support.gemini import Gemini
from support.omp import Omp
from support.opencode import OpenCode
from support.pi import Pi

TURNS = 4
#: `remind` objects to one mistake three times in a turn.
ROUNDS = 3
READS = 3
#: `review` earns back one review in six turns.
PROMPTS_A_REVIEW = 6
FILES = [f"web/file{number}.py" for number in range(TURNS * ROUNDS * READS)]
STORED_SESSIONS = 5000
NO_HOOK = "no hook"


def with_library(entries, hooks, host, repo):
    with_rematch(host, repo, entries, hooks)
    add_firing_entries(host.sandbox, repo)
    host.sandbox.env["RUST_LOG"] = "off"  # Codex would print each denial


def with_history(host, repo):
    with_library(200, 50, host, repo)
    add_sessions(host.sandbox, host.sandbox.repo("earlier"), STORED_SESSIONS, random.Random(1))
    host.sandbox.run("learn", "--no-model")


LIBRARIES = {
    "10 entries": partial(with_library, 7, 5),
    "200 entries": partial(with_library, 197, 48),
}


def script(one, turn):
    """The model's answers, each with the mode that it sets off."""
    host = one.host
    for number in range(turn * ROUNDS, (turn + 1) * ROUNDS):
        for file in FILES[number * READS :][:READS]:
            yield NO_HOOK, host.read(one.repo / file)
        yield "remind", host.write(f"new{number}.js", f"var size = {number};")
        yield "require", host.shell(f"echo publish {number}")
        yield "", host.shell(f"echo check {number}")
        yield "block", host.shell(f"echo forbidden {number}")
    yield "review", "Done."


def check_fired(name, modes, requests):
    """Each mode's text must reach the model in the very next request."""
    texts = [request.text for request in requests]
    assert len(texts) == len(modes) + 1, f"{name}: no review"
    for mode, before, after in zip(modes, texts, texts[1:], strict=False):
        if text := FIRING_TEXTS.get(mode):
            assert after.count(text) > before.count(text), f"{name}: {mode} did not fire"


def measure(kind, setups):
    """By name and mode, the seconds of each step."""
    times = defaultdict(list)
    with (
        contenders(kind, {"bare": with_nothing} | setups, FILES) as found,
        sessions(found) as chats,
    ):
        for turn in range(TURNS):
            for name, one in in_turn(found, turn):
                modes, steps = zip(*script(one, turn), strict=True)
                gaps = one.turn(chats[name], f"work on part {turn}", steps)
                if name != "bare":
                    check_fired(f"{kind.name}, {name}", modes, one.host.model.requests)
                for mode, gap in zip(modes, gaps, strict=False):
                    times[name, mode].append(gap)
                if 0 < turn < TURNS - 1:
                    for number in range(PROMPTS_A_REVIEW - 1):
                        chats[name].say(f"thanks for step {number}")
    return times


def cell(times, name, mode):
    """Only a call that runs in both hosts can be compared."""
    if (name, mode) == ("bare", "review"):
        return "-"
    taken = f"{1000 * statistics.median(times[name, mode]):.1f}"
    if name == "bare" or mode not in (NO_HOOK, "remind"):
        return taken
    return f"{taken} ({median_added(times[name, mode], times['bare', mode]):+.1f})"


def print_row(label, cells):
    print(f"{label:<42}" + "".join(f"{text:<16}" for text in cells).rstrip(), flush=True)


def main():
    modes = (NO_HOOK, *FIRING_TEXTS)
    print("Median ms from the model's answer to the next request (and what rematch added)")
    print_row("", modes)
    for kind in (ClaudeCode, Codex, Copilot, Gemini, Omp, OpenCode, Pi):
        setups = dict(LIBRARIES)
        if kind is ClaudeCode:  # one host is enough, since they share the child
            setups[f"200 entries, {STORED_SESSIONS:,} sessions"] = with_history
        times = measure(kind, setups)
        for name in ("bare", *setups):
            print_row(f"{kind.name}, {name}", [cell(times, name, mode) for mode in modes])
