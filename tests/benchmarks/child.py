"""The session child by itself, with a small, a usual and a tenfold library that all applies."""

import json
import random
import statistics
import subprocess
import time
from collections import defaultdict
from itertools import count, islice

import psutil

from benchmarks.measure import (
    FIRING_TEXTS,
    WORDS,
    add_firing_entries,
    fill_library,
    median_seconds,
    report,
    scratch,
    seconds,
)
from rematch_core.api import exclusive
from support.claude_files import Child

#: Entries, and the hooks among them. The targets are for the usual size.
USUAL = (200, 50)
SIZES = ((10, 7), USUAL, (2000, 500))
EVENTS = 2000
FIRING_TURNS = 100


def events(chance, repo):
    def words(count):
        return " ".join(chance.choices(WORDS, k=count))

    while True:
        yield "UserPromptSubmit", {"prompt": f"now rework the {words(12)}", "prompt_id": words(5)}
        for _ in range(12):
            path = f"{repo}/src/{words(1)}/{words(1)}.ts"
            call = f"toolu_{chance.getrandbits(64)}"
            tool, arguments = chance.choice(
                [
                    (
                        "Bash",
                        {
                            "command": (
                                f"cd web && git log --grep '{words(3)}' 2>&1 | head "
                                f"-{chance.randrange(99)}"
                            )
                        },
                    ),
                    ("Bash", {"command": f"npm run {words(2)}", "description": words(4)}),
                    ("Read", {"file_path": path}),
                    ("Edit", {"file_path": path, "old_string": words(60), "new_string": words(90)}),
                ]
            )
            yield (
                "PreToolUse",
                {"tool_name": tool, "tool_input": json.dumps(arguments), "tool_use_id": call},
            )
            result = {
                "tool_use_id": call,
                "tool_input": arguments,
                "tool_response": words(chance.choice([9, 300, 2000])),
            }
            yield "PostToolBatch", {"tool_calls": json.dumps([result])}
        yield "Stop", {"last_assistant_message": words(80), "model": "claude-opus-5-6"}


def firing_events(repo):
    """Turns in which every mode fires, but `review` only as often as it may."""
    calls = count()
    for turn in range(FIRING_TURNS):
        yield "UserPromptSubmit", {"prompt": "carry on", "prompt_id": str(turn)}
        write = "Write", {"file_path": f"{repo}/new{turn}.js", "content": "var size;"}
        words = ("publish", "check", "forbidden")
        for tool, arguments in [write, *(("Bash", {"command": f"echo {w} {turn}"}) for w in words)]:
            call = {"tool_name": tool, "tool_input": arguments, "tool_use_id": f"c{next(calls)}"}
            yield "PreToolUse", call
            yield "PostToolBatch", {"tool_calls": [call | {"tool_response": "done"}]}
        yield "Stop", {"last_assistant_message": "Done.", "model": "claude-opus-5-6"}


def first_prompt(sandbox, repo):
    with Child(sandbox, repo) as child:
        child.prompt("hello")


def exchange(child, stream):
    """Each event's milliseconds and reply, and the memory of the process that answered them."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    timed = []
    with subprocess.Popen([child.launcher, "serve"], env=child.sandbox.env, **pipes) as process:
        for event, fields in stream:
            arguments = child.common | {"hook_event_name": event} | fields
            message = {"id": 1, "method": "tools/call", "params": {"arguments": arguments}}
            line = json.dumps(message).encode() + b"\n"
            began = time.perf_counter()
            process.stdin.write(line)
            process.stdin.flush()
            reply = process.stdout.readline()
            timed.append(((time.perf_counter() - began) * 1000, reply.decode()))
        memory = psutil.Process(process.pid).children()[0].memory_info().rss
    if child.sandbox.root.log_file.exists():
        raise RuntimeError(child.sandbox.root.log_file.read_text())
    return timed, memory


def report_steady(child, repo, is_usual):
    timed, memory = exchange(child, islice(events(random.Random(1), repo), EVENTS + 1))
    times = [taken for taken, _ in timed[1:]]
    median = statistics.median(times)
    p99 = statistics.quantiles(times, n=100)[98]
    first = statistics.median(times[:200])
    last = statistics.median(times[-200:])
    targets = " (targets 0.5 and 2)" if is_usual else ""
    print(f"an event, there and back: median {median:.2f} ms, p99 {p99:.2f} ms{targets}")
    print(f"the first call, which compiles the hooks' patterns: {times[0]:.1f} ms")
    print(f"first and last 200 events: {first:.2f} ms, {last:.2f} ms")
    print(f"child's memory: {memory / 1e6:.0f} MB" + (" (target 60)" if is_usual else ""))


def report_firings(child, repo):
    times = defaultdict(list)
    for taken, reply in exchange(child, firing_events(repo))[0]:
        for mode, text in FIRING_TEXTS.items():
            if text in reply:
                times[mode].append(taken)
    figures = [f"{mode} {statistics.median(times[mode]):.2f} ms" for mode in FIRING_TEXTS]
    print(f"an event in which a mode fires: {', '.join(figures)}")


def measure(entries, hooks):
    is_usual = (entries, hooks) == USUAL
    target = 20 if is_usual else None
    with scratch() as sandbox:
        repo = sandbox.repo("shop")
        sandbox.run("install", "claude-code")
        fill_library(sandbox, repo, entries - 3, hooks - 2, skills=entries)
        add_firing_entries(sandbox, repo)
        # The lock keeps the worker, which is not on the session's path, from sharing the cores.
        with Child(sandbox, repo) as child, sandbox.app() as app, exclusive(app):
            report("session start hook", median_seconds(child.start), target)
            taken = median_seconds(lambda: first_prompt(sandbox, repo))
            report("child's start and first prompt", taken, target)
            report_steady(child, repo, is_usual)
            report_firings(child, repo)
            big = {"file_path": "src/a.ts", "content": "secret = value " * 700_000}
            child.prompt("write it")
            report("a 10 MB write", seconds(lambda: child.call("Write", big)))


def main():
    for entries, hooks in SIZES:
        print(f"-- {entries:,} entries, {hooks} hooks")
        measure(entries, hooks)
