import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from rematch_core.api import Entry, find_project
from rematch_core.testing.sandbox import Sandbox

WORDS = (  # noqa: SIM905
    "schema queue cache router worker billing search upload session report invoice "
    "layout locale export"
).split()
#: By mode, words that the model is told when one of `add_firing_entries` fires.
FIRING_TEXTS = {
    "remind": "goes against a rule",
    "require": "Check before you publish.",
    "block": "That is forbidden.",
    "review": "had to repeat",
}


def seconds(action):
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def median_seconds(action, runs=9):
    return statistics.median(seconds(action) for _ in range(runs))


def bare_python():
    """Taken anew beside each figure, since a machine's speed drifts."""
    return median_seconds(
        lambda: subprocess.run([sys.executable, "-I", "-S", "-c", "pass"], check=True), 21
    )


def bytes_in(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def report(what, taken, target=None):
    goal = f" (target {target}x)" if target else ""
    print(f"{what}: {taken * 1000:.0f} ms, {taken / bare_python():.1f}x{goal}", flush=True)


@contextmanager
def scratch():
    with tempfile.TemporaryDirectory() as folder:
        sandbox = Sandbox(Path(folder))
        try:
            with patch.dict(os.environ, sandbox.env, clear=True):
                sandbox.run("config", "set", "model.runner", "none")
                yield sandbox
        finally:
            sandbox.close()


def lesson_predicates(number, word):
    """In turn: a rule about a command, one about what is written, and a step before a commit."""
    source = {"tool": "edit|write", "path": rf"^src/{word}/.*\.ts$"}
    commit = {"command": r"^git commit\b"}
    omission = {"after": source, "expect": {"command": f"^make check{number}"}, "before": commit}
    return [
        {"when": {"command": f"^(make|tool{number}) "}, "mistake": {"command": f"^tool{number} "}},
        {"when": source, "mistake": source | {"content": rf"\bold{number}\("}},
        {"when": commit, "omission": omission},
    ][number % 3]


def fill_library(sandbox, repo, entries, hooks, skills=40):
    """So many approved `hooks`, the built-ins among them, and `skills` apply in `repo`.

    The rest are elsewhere. Each was said twice.
    """
    sandbox.run("digest")
    with sandbox.app() as app:
        evidence = [app.sessions.record_request("benchmark") for _ in range(2)]
        here = find_project(str(repo)).branch
        built_in = len(app.library.entries())
        own_hooks = hooks - built_in + 1  # Claude Code cannot run one of the built-ins
        for number in range(entries - built_in):
            word = WORDS[number % len(WORDS)]
            name = f"entry-{number}"
            if number < own_hooks:
                match = [
                    {"command": rf"^(git|npm|tool{number}) (\S+ )*--{word}{number}\b"},
                    {"path": rf"^src/{word}{number}/.*\.ts$", "content": rf"console\.log\({word}"},
                ][number % 3 == 0]
                folder = sandbox.write_entry(
                    name, hook={"mode": "block", "match": match, "message": "Do not."}
                )
            else:
                line = f"When changing the {word}, rebuild its fixtures after step {number}."
                folder = sandbox.write_entry(name, line, **lesson_predicates(number, word))
            branch = here if number < own_hooks + skills else f"other-{number // 40}"
            app.gate.stage(Entry.read(folder), branch, "benchmark", evidence)
        for state in app.library.entries():
            if state.pending:
                app.gate.approve(state.id, state.current.hash)


def add_firing_entries(sandbox, repo):
    """Three entries, which set off every mode of `FIRING_TEXTS`.

    Writing `var` to a `.js` file is a mistake, and brings a review. `echo publish` is then denied
    until `echo check` has run. `echo forbidden` is always denied.
    """
    written = {"tool": "edit|write", "path": r"\.js$"}
    mistake = written | {"content": r"\bvar "}
    for line in ("Declare with let.", "Declare with let or const."):  # said twice
        sandbox.create(repo, "no-var", line, when=written, mistake=mistake)
    order = {
        "after": written,
        "expect": {"command": "^echo check"},
        "before": {"command": "^echo publish"},
    }
    for mode, settings in {"require": order, "block": {"match": {"command": "^echo forb"}}}.items():
        hook = {"mode": mode, "message": FIRING_TEXTS[mode], **settings}
        sandbox.create(repo, f"{mode}-echo", hook=hook, approve=True)
