"""The session child by itself: 200 entries in the library, 50 hooks loaded, a session
of 2,000 events.
"""

import json
import random
import statistics
import subprocess
import time

import psutil

from benchmarks.measure import WORDS, fill_library, median_seconds, report, scratch, seconds
from rematch_core.api import exclusive
from support.claude_files import Child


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


def main():
    with scratch() as sandbox:
        repo = sandbox.repo("shop")
        sandbox.run("install", "claude-code")
        fill_library(sandbox, repo, entries=200, hooks=50, skills=150)
        with Child(sandbox, repo) as child:
            # The lock keeps the worker, which is not on the session's path, from sharing the cores.
            with sandbox.app() as app, exclusive(app):
                report("session start hook", median_seconds(child.start), 20)
                report(
                    "child's start and first prompt",
                    median_seconds(lambda: first_prompt(sandbox, repo)),
                    20,
                )
            sandbox.settle()
            times, memory = steady(sandbox, child, repo)
            big = "secret = value " * 700_000
            report(
                "a 10 MB write",
                seconds(lambda: child.call("Write", {"file_path": "src/a.ts", "content": big})),
            )
    print(
        f"an event, there and back: median {statistics.median(times):.2f} ms (target 0.5)", end=", "
    )
    print(f"p99 {statistics.quantiles(times, n=100)[98]:.2f} ms (target 2)")
    print(
        f"first and last 200 events: {statistics.median(times[:200]):.2f} ms, "
        f"{statistics.median(times[-200:]):.2f} ms"
    )
    print(f"child's memory: {memory / 1e6:.0f} MB (target 60)")


def first_prompt(sandbox, repo):
    with Child(sandbox, repo) as child:
        child.prompt("hello")


def steady(sandbox, child, repo):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    times = []
    with subprocess.Popen([child.launcher, "serve"], env=sandbox.env, **pipes) as process:
        for _, (event, fields) in zip(range(2001), events(random.Random(1), repo), strict=False):
            arguments = child.common | {"hook_event_name": event} | fields
            line = (
                json.dumps(
                    {"id": 1, "method": "tools/call", "params": {"arguments": arguments}}
                ).encode()
                + b"\n"
            )
            began = time.perf_counter()
            process.stdin.write(line)
            process.stdin.flush()
            process.stdout.readline()
            times.append((time.perf_counter() - began) * 1000)
        memory = psutil.Process(process.pid).children()[0].memory_info().rss
    if sandbox.root.log_file.exists():
        raise RuntimeError(sandbox.root.log_file.read_text())
    return times[1:], memory
