"""What reflection costs without its model: at 5,000 sessions, for one correction that
is repeated, and in the worker.
"""

import os
import random
import time
from unittest.mock import patch

from benchmarks.measure import fill_library, scratch
from rematch_core import worker
from rematch_core.api import End, EntryState, Input, Run, Start, TurnEnd, append, run_phases
from rematch_core.testing import ScriptedModel
from rematch_core.testing.wires import WIRES
from rematch_core.traces import files
from rematch_plugins.reflection.outcome import outcome_json
from support.reflection import PNPM, QUIET, configure, dialogue, edit, on_endpoint, skills

SESSIONS = 5000
ENTRIES = 100
CORRECTION = "no, use pnpm, not npm"


def processor_seconds():
    """Of this process, and of the ones that it has waited for."""
    return sum(os.times()[:4])


def timed(what, work):
    start = processor_seconds()
    result = work()
    print(f"{what}: {processor_seconds() - start:.2f} s of CPU", flush=True)
    return result


def store(app, numbers, records_of):
    with app.store.transaction():
        for number in numbers:
            records = [Start(branch="shop"), *records_of(number)]
            for position, record in enumerate(records):
                record.id = f"{number}-{position}"
                record.at = 1000.0 * number + position + 1
            append(app.traces.part(f"test/s{number}"), records)
            app.sessions.index(f"test/s{number}")


def without_a_model(app):
    run = run_phases(app, ["reflect"], Run(use_model=False))
    assert not run.failed
    return run


def many_sessions():
    chance = random.Random(0)

    def records_of(_):
        words = " ".join(f"word{int(chance.paretovariate(0.5))}" for _ in range(6))
        return [Input(text="hello"), Input(text=f"no, I meant {words}"), TurnEnd(provider="acme")]

    with scratch() as sandbox:
        with sandbox.app() as app:
            store(app, range(SESSIONS), records_of)
            run = timed(f"{SESSIONS:,} sessions, no model", lambda: without_a_model(app))
            timed("listing their lessons", lambda: outcome_json(app, run, {}))
        configure(sandbox, runner="endpoint", url="http://127.0.0.1", name="none", daily_tokens=0)
        with sandbox.app() as app:
            timed("a pass with the cap spent", lambda: run_phases(app, ["reflect"], Run()))
            timed("the sections of status", lambda: app.sections("status"))


def repeated(times, *, before):
    """The seconds to learn it, once it has been learned from `before` other sessions."""
    with scratch() as sandbox, sandbox.app() as app:
        store(app, range(before), lambda _: dialogue(CORRECTION))
        without_a_model(app)
        store(app, range(before, before + times), lambda _: dialogue(CORRECTION))
        start = processor_seconds()
        without_a_model(app)
        taken = processor_seconds() - start
        [state] = app.library.entries()
        assert len(state.evidence) == before + times
    return taken


def one_correction_repeated():
    for what, share in (("one correction", 0), ("  as often again", 1)):
        few, many = (repeated(times, before=times * share) for times in (200, 2000))
        print(
            f"{what}, in 200 and 2,000 sessions: {few:.2f} and {many:.2f} s of CPU, "
            f"{many / few:.1f} times as long (linear is 10)",
            flush=True,
        )


def worker_pass(what, text):
    with scratch() as sandbox, ScriptedModel(dict(WIRES)) as model:
        repo = sandbox.repo("shop")
        fill_library(sandbox, repo, ENTRIES, hooks=10, skills=10)
        reflector = on_endpoint(sandbox, model)
        reflector.corrections[QUIET] = {}
        reflector.edits.append(edit("add", PNPM))
        known = len(skills(sandbox))
        with sandbox.app() as app:
            records = [Start(cwd=str(repo), branch=app.projects.find(str(repo)).branch)]
        records += [*dialogue(text), End()]
        for position, record in enumerate(records):
            record.id = f"r{position}"
            record.at = time.time() - 10 + position
        part = files.Traces(sandbox.root).part("test/one")
        append(part, records)
        sandbox.root.marker("test/one").touch()
        (sandbox.root.run / "wake").touch()
        with (
            patch.object(files, "read_part", wraps=files.read_part) as read,
            patch.object(EntryState, "from_json", wraps=EntryState.from_json) as decoded,
        ):
            worker.work(sandbox.root)
        assert len(skills(sandbox)) == known + 1, "nothing was learned"
    reads = sum(call.args[0] == part for call in read.call_args_list)
    print(
        f"the worker, for {what}: reads of the trace {reads}, "
        f"loads of a library of {ENTRIES} entries {decoded.call_count / ENTRIES:.1f}",
        flush=True,
    )


def main():
    many_sessions()
    one_correction_repeated()
    worker_pass("a correction that a model reads", QUIET)
    worker_pass("a `remember:`", "remember: use pnpm, not npm")


if __name__ == "__main__":
    main()
