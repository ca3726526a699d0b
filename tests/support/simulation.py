"""Simulated sessions, put through the real voting code and keep policies.

An entry gets 30 matched sessions. The mistake's base rate is uniform in 0.15 to 0.6, and a helpful
entry cuts it to a tenth. Unrelated harm is uniform in 0.1 to 0.4 a session, and a tenth of it looks
related. A harmful entry is a helpful one that adds related harm in 40% of sessions.
"""

import random
from functools import cache

from rematch_core.api import Matcher, Start
from rematch_plugins.counting import trial as trial
from rematch_plugins.counting.votes import Subject, cast_vote, read_story
from support.records import PNPM, ran, typed

KINDS = ("helpful", "useless", "harmful")
SUBJECT = Subject("entry", Matcher(PNPM["when"]), Matcher(PNPM["mistake"]), is_text=True)


def sessions_of(kind, chance, count=30):
    """For each session: whether it has the mistake, harm that looks related, and harm
    that does not.
    """
    base = chance.uniform(0.15, 0.6)
    noise = chance.uniform(0.1, 0.4)
    for _ in range(count):
        trouble = chance.random()
        related = trouble < noise / 10 or (kind == "harmful" and chance.random() < 0.4)
        yield (
            chance.random() < (base if kind == "useless" else base / 10),
            related,
            noise / 10 <= trouble < noise,
        )


def records_of(mistake, related, unrelated):
    failing = ["pnpm build"] * 3 * related + ["make docs"] * 3 * unrelated
    failures = [record for command in failing for record in ran(command, error=True)]
    return [typed("go"), *ran("npm i" if mistake else "pnpm i"), *failures]


@cache
def vote_of(shape, strict):
    story = read_story([Start(offered={"entry": ""}), *records_of(*shape)])
    return cast_vote(SUBJECT, story, [], None, strict=strict)[0]


def standing_of(shapes, policy):
    return policy.verdict([vote_of(shape, policy.counts_any_harm) for shape in shapes])[0]


def share_kept(kind, policy, runs, seed=1):
    chance = random.Random(seed)
    return sum(standing_of(sessions_of(kind, chance), policy) == "kept" for _ in range(runs)) / runs


def run_trial(chance, base, left):
    """The verdict and the sessions that it took, when the entry leaves this share of
    the mistakes.
    """
    seen = []

    def outcomes():
        while True:
            offered = chance.random() < 0.5
            seen.append(offered)
            yield offered, chance.random() < base * (left if offered else 1)

    return trial.verdict(outcomes()), len(seen)
