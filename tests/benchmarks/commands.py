"""Whole commands, with 1,000 entries and a growing history.

`python -m benchmarks.commands 50000` takes other numbers of sessions.
"""

import random
import statistics
import subprocess
import sys
import time
from typing import NamedTuple

from benchmarks.measure import WORDS, bare_python, fill_library, scratch
from rematch_core.api import DAY, End, Redirect, Scrubber, Start, append, find_project
from rematch_plugins.reflection.lessons.records import Kind, Source, Telling
from rematch_plugins.reflection.lessons.store import Lessons, lesson_id
from support.records import ran, typed

SESSIONS = (10, 500, 5000)
ENTRIES = 1000
#: The targets hold at this many sessions.
USUAL_SESSIONS = 5000
#: Each is run several times. The targets are in x.
QUICK = {
    "--help": 16,
    "status": 30,
    "lessons": 30,
    "library ls": 30,
    "why entry-5": 30,
    "report": 30,
}
#: Each is run once, in this order, and some have a target in seconds. `ship`, `profile`, `run` and
#: `split` have benchmarks of their own.
OTHERS = {
    "doctor": 1,
    "lake export": 3,
    "lake index": None,
    "forget {session} --yes": 1,
    "report --json": None,
    "report --html {page}": None,
    "lessons --json": None,
    "backtest entry-1": None,
    "backtest entry-6": None,
    "enforce entry-6 --no-model --yes": None,
    "audit --no-model": None,
    "check": None,
    "review --json": None,
    "team": None,
    "join {fork} {repo}": None,
    "learn --no-model": None,
    "import --history": None,
    "reflect --no-model": None,
    "digest": None,
    "library show entry-5": None,
    "library pin entry-5": None,
    "library disable entry-9": None,
    "library undo": None,
    "trial entry-7": None,
    "lint {folder}": None,
    "create --from {folder}": None,
    "library retire brief": None,
    "builtins ls": None,
    "harnesses": None,
    "plugins ls": None,
    "config": None,
    "off": None,
    "on": None,
    "init --dry-run --harness pi": None,
    "install claude-code": None,
    "doctor --repair": None,
    "uninstall claude-code": None,
    "tasks": None,
    "runs": None,
}
#: A process of its own starts the command, since a fork inherits its parent's peak memory.
_USAGE = """import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
taken = time.perf_counter() - began
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(taken, used.ru_utime + used.ru_stime, used.ru_maxrss / 1000)"""


class Usage(NamedTuple):
    seconds: float
    cpu: float
    #: Of the largest process.
    megabytes: float

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.cpu:.2f} s of CPU, {self.megabytes:.0f} MB"


def usage(sandbox, repo, words):
    rematch = [sandbox.python, "-I", "-m", "rematch_core", *words]
    command = [sys.executable, "-I", "-S", "-c", _USAGE, *rematch]
    figures = subprocess.check_output(command, cwd=repo, env=sandbox.env)
    return Usage(*map(float, figures.split()))


def median_usage(runs):
    return Usage(*map(statistics.median, zip(*runs, strict=True)))


def add_sessions(sandbox, repo, count, chance):
    """Sessions of 40 calls, each offered the repository's entries."""
    project = find_project(str(repo))
    with sandbox.app() as app, app.store.transaction():
        offered = {state.id: "revision" for state in app.library.entries(project.branch)}
        for _ in range(count):
            name = f"{chance.getrandbits(64):x}"
            commands = [
                chance.choice(
                    ["make test", "git status", "cd web && ls | head", "npm run lint 2>&1"]
                )
                for _ in range(40)
            ]
            calls = [
                record
                for number, command in enumerate(commands)
                for record in ran(f"{command} {name}{number}")
            ]
            records = [
                Start(cwd=str(repo), branch=project.branch, offered=offered),
                typed("go", id=name),
                *calls,
                End(),
            ]
            for record in records:
                record.at = time.time()
            append(app.traces.part(f"test/{name}"), map(Scrubber(project).clean, records))
            app.sessions.index(f"test/{name}")


def add_corrections(sandbox, chance):
    """One session in three has one, and many are alike. The sessions are spread over a year."""
    with sandbox.app() as app:
        lessons = Lessons(app)
        with app.store.transaction():
            for number, session in enumerate(app.sessions.recent()):
                if number % 3 == 0:
                    _correct(app, lessons, session, f"said-{number}", chance)
                app.sessions.mark_done(app.sessions.index(session.key), "flag")
                started = time.time() - chance.random() * 365 * DAY
                app.store.execute(
                    "UPDATE sessions SET started = ? WHERE session = ?", started, session.key
                )


def _correct(app, lessons, session, record, chance):
    length = chance.choice([2, 9, 15])
    words = [f"{chance.choice(WORDS)}{chance.randrange(30)}" for _ in range(length)]
    text = f"no, {' '.join(words)}"
    at = session.last
    append(app.traces.part(session.key), [typed(text, id=record, at=at), End(at=at)])
    app.redirects.save(Redirect(record, session.key, session.branch, at, 0.9))
    lesson = lesson_id(words[0])
    told = Telling(lesson, record, session.key, at, Kind.CORRECTION, Source.MODEL, text, text)
    lessons.add(told, grouped=True)


def build(sandbox, sessions, chance):
    """Returns the repository, which has instructions and a change that is not committed."""
    repo = sandbox.repo("shop", *(f"src/{word}/index.ts" for word in WORDS))
    rules = [f"- Never run `tool{number}`.\n" for number in range(20)]
    (repo / "AGENTS.md").write_text("".join(rules))
    for word in WORDS:
        (repo / f"src/{word}/index.ts").write_text("more();\n" * 30)
    fill_library(sandbox, repo, ENTRIES, hooks=5)
    add_sessions(sandbox, repo, sessions, chance)
    add_corrections(sandbox, chance)
    return repo


def measure(sessions):
    def show(what, used, target="", detail=""):
        goal = f" (target {target})" if target and sessions == USUAL_SESSIONS else ""
        print(f"  {what}: {detail}{used}{goal}", flush=True)

    chance = random.Random(1)
    with scratch() as sandbox:
        repo = build(sandbox, sessions, chance)
        print(f"{sessions:,} sessions, {ENTRIES:,} entries")
        show("count, of all sessions", usage(sandbox, repo, ["count"]), "8 s")
        for command, target in QUICK.items():
            used = median_usage(usage(sandbox, repo, command.split()) for _ in range(5))
            show(command, used, f"{target}x", f"{used.seconds / bare_python():.1f}x, ")
        runs = []
        for _ in range(3):
            add_sessions(sandbox, repo, 1, chance)
            runs.append(usage(sandbox, repo, ["count"]))
        show("count, of one new session", median_usage(runs))
        names = {
            "folder": sandbox.write_entry("brief", "When replying, be brief."),
            "page": sandbox.folder / "report.html",
            "repo": repo,
            "fork": sandbox.repo("fork"),
        }
        add_sessions(sandbox, names["fork"], 1, chance)
        with sandbox.app() as app:
            names["session"] = app.sessions.recent()[sessions // 2].key
        for command, target in OTHERS.items():
            words = [word.format(**names) for word in command.split()]
            show(command, usage(sandbox, repo, words), target and f"{target} s")


def main(sizes=SESSIONS):
    for sessions in sizes:
        measure(sessions)


if __name__ == "__main__":
    main(map(int, sys.argv[1:]))
