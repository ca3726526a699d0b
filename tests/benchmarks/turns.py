"""Real hosts side by side, and the time from one of their model requests to the next."""

import random
import statistics
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from benchmarks.measure import fill_library, scratch
from rematch_core.testing import Host, ScriptedModel
from rematch_core.testing.wires import WIRES


@dataclass
class Contender:
    """One host, in a home and a repository of its own."""

    host: Host
    repo: Path

    def turn(self, chat, prompt, steps):
        """The seconds after each of the model's answers: to its next request, or the turn's end.

        Afterwards the model's `requests` are this turn's.
        """
        model = self.host.model
        aside = model.aside
        arrivals = []

        def note_arrival(request):
            answer = aside(request)
            if answer is None:
                arrivals.append(time.perf_counter())
            return answer

        model.requests.clear()
        model.script(*steps)
        model.aside = note_arrival
        chat.conversation.begin(prompt)
        chat.conversation.finish()
        arrivals.append(time.perf_counter())
        model.aside = aside
        return [later - earlier for earlier, later in pairwise(arrivals)]

    def traced_calls(self):
        with self.host.sandbox.app() as app:
            return app.sessions.recent()[0].tool_calls


def with_rematch(host, repo, entries=200, hooks=50):
    """Every built-in is on, and the whole library applies in `repo`."""
    host.sandbox.run("install", host.name)
    fill_library(host.sandbox, repo, entries, hooks, skills=entries)


def with_nothing(host, repo):
    pass


@contextmanager
def contenders(kind, setups, files):
    """By name, one for each of `setups`. Its repository has these files, of 20 lines each."""
    with ExitStack() as stack:
        found = {}
        for name, setup in setups.items():
            sandbox = stack.enter_context(scratch())
            repo = sandbox.repo("shop", *files)
            for file in files:
                (repo / file).write_text(f"print({file!r})\n" * 20)
            host = kind(sandbox, stack.enter_context(ScriptedModel(dict(WIRES))))
            setup(host, repo)
            found[name] = Contender(host, repo)
        yield found


@contextmanager
def sessions(found):
    """By name, a running session of each contender that has had its first prompt."""
    with ExitStack() as stack:
        chats = {}
        for name, one in found.items():
            chats[name] = stack.enter_context(one.host.session(one.repo))
            chats[name].say("hello")
            one.host.sandbox.settle()
        yield chats


def in_turn(found, seed):
    """In a new order each time, since a host that has just had its turn is still tidying up."""
    return random.Random(seed).sample(list(found.items()), len(found))


def median_added(times, bare):
    """In milliseconds. Each time is paired with that of the same step in the other host."""
    return 1000 * statistics.median(taken - base for taken, base in zip(times, bare, strict=True))
