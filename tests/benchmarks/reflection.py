"""What reflection costs without its model, in CPU time at 5,000 sessions."""

import os
import random
import tempfile
import time
from pathlib import Path

from rematch_core.api import (
    App,
    Input,
    Root,
    Run,
    Start,
    TurnEnd,
    append,
    run_phases,
)
from rematch_plugins.reflection.outcome import outcome_json

SESSIONS = 5000


def timed(what, work):
    start = time.process_time()
    result = work()
    print(f"{what}: {time.process_time() - start:.2f} s")
    return result


def report_speed(app):
    rng = random.Random(0)
    with app.store.transaction():
        for number in range(SESSIONS):
            words = " ".join(f"word{int(rng.paretovariate(0.5))}" for _ in range(6))
            said = [
                Input(id=f"a{number}", text="hello"),
                Input(id=f"b{number}", text=f"no, I meant {words}"),
            ]
            append(
                app.traces.part(f"test/s{number}"),
                [Start(at=1, branch="shop"), *said, TurnEnd(provider="acme")],
            )
            app.sessions.index(f"test/s{number}")
    run = timed(
        f"{SESSIONS:,} sessions, no model",
        lambda: run_phases(app, ["reflect"], Run(use_model=False)),
    )
    timed("listing their lessons", lambda: outcome_json(app, run, {}))
    app.save_settings(
        {
            "model": {
                "runner": "endpoint",
                "url": "http://127.0.0.1",
                "name": "none",
                "daily_tokens": 0,
            }
        }
    )
    timed("a pass with the cap spent", lambda: run_phases(app, ["reflect"], Run()))
    timed("the sections of status", lambda: app.sections("status"))


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        App(Root(Path(os.path.realpath(folder))), print) as app,
    ):
        report_speed(app)


if __name__ == "__main__":
    main()
