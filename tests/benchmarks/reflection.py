"""What reflection costs without its model: CPU time at 5,000 sessions, and tokens on
the real histories.
"""

import os
import random
import tempfile
import time
from pathlib import Path

from rematch_core.api import (
    App,
    Asker,
    Input,
    Models,
    Question,
    Root,
    Route,
    Run,
    Start,
    TurnEnd,
    append,
    exchanges,
    run_phases,
)
from rematch_core.services.models import estimate_tokens
from rematch_plugins.reflection import classifier
from rematch_plugins.reflection.outcome import gather

HISTORIES = Path(__file__).resolve().parents[3] / "shared" / "histories" / "claude-code"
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
    timed("grouping their corrections", lambda: gather(app, run, {}))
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


def report_tokens(app):
    run_phases(app, ["import"], Run(history=True, paths=[HISTORIES]))
    asker = Asker(Models(app), Route("none"))
    tokens = []
    follow_ups = 0
    for session in app.sessions.recent():
        said = [
            exchange for exchange in exchanges(app.traces.read(session.key)) if not exchange.opening
        ]
        follow_ups += len(said)
        for start in range(0, len(said), classifier.BATCH):
            data = classifier._data(
                Question(said), said[start : start + classifier.BATCH], last=True
            )
            call = asker._call(classifier.PROMPT, data)
            tokens.append(estimate_tokens(call.system, call.prompt))
    print(
        f"classifying {follow_ups} real follow-ups: {len(tokens)} calls, "
        f"about {sum(tokens):,} input tokens"
    )


def main():
    for report in (report_speed, report_tokens):
        if report is report_tokens and not HISTORIES.exists():
            print("reflection's tokens: skipped, ../shared/histories is absent")
            continue
        with (
            tempfile.TemporaryDirectory() as folder,
            App(Root(Path(os.path.realpath(folder))), print) as app,
        ):
            report(app)


if __name__ == "__main__":
    main()
