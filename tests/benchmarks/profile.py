"""The profile against a local bare repository. Times are CPU seconds, git's included."""

import os
import time

from benchmarks.measure import scratch
from rematch_core.api import Ballot
from support.machines import Machine, bare_remote, lesson

SIZES = ((20, 200), (200, 5000), (1000, 50_000))


def cpu(action):
    before = sum(os.times()[:4])
    action()
    return f"{sum(os.times()[:4]) - before:.2f} s"


def measure(entries, votes):
    with scratch() as sandbox:
        remote = bare_remote(sandbox)
        first = Machine(sandbox, "first")
        second = Machine(sandbox, "second")
        with first.app() as app, app.store.transaction():
            said = [app.sessions.record_request("benchmark")]
            ids = [
                app.gate.stage(lesson(n, f"rule-{n}"), f"shop-{n // 40:08}", "test", said).id
                for n in range(entries)
            ]
            for number in range(votes):
                session = f"test/{number // entries}"
                app.votes.cast(
                    ids[number % entries], Ballot(session, session, "clean", time.time()), "test"
                )
        print(f"{entries:,} entries and {votes:,} votes")
        print("  init:", cpu(lambda: first.join(remote, create=True)))
        print("  adopt:", cpu(lambda: second.join(remote)))
        first.sync()
        print("  sync with no news:", cpu(first.sync))
        first.vote(ids[0], "test/new")
        print("  sending one vote:", cpu(first.sync))
        print("  receiving it:", cpu(second.sync), flush=True)


def main():
    for entries, votes in SIZES:
        measure(entries, votes)
