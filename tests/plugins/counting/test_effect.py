import random

import pytest

from rematch_core.api import Ballot
from rematch_plugins.counting.effect import Rate, assess, baseline_of

VOTES = {"c": "clean", "r": "recurrence", "u": "unmeasured"}


def ballots(run):
    return [Ballot(f"s{at}", f"t{at}", VOTES[letter], at) for at, letter in enumerate(run)]


@pytest.mark.parametrize(
    ("before", "run", "effect"),
    [
        ((0, 0), "ccc", "too-early"),
        ((0, 0), "u" * 9, "too-early"),
        ((0, 0), "cccc", "no-objection"),
        ((2, 60), "c" * 40, "no-objection"),
        ((8, 10), "cccc", "too-early"),
        ((8, 10), "ccccc", "helped"),
        ((2, 2), "c" * 30, "no-objection"),
        ((20, 100), "c" * 10, "too-early"),
        ((20, 100), "c" * 25, "helped"),
        ((0, 0), "rr", "ignored"),
        ((0, 0), "rr" + "c" * 8, "no-objection"),
        ((90, 100), "c" * 60 + "rrrr", "ignored"),
    ],
)
def test_the_effect_goes_by_the_sessions_before_and_after(before, run, effect):
    assert assess(Rate(*before), ballots(run)).effect == effect


def test_a_rate_that_only_halves_is_not_credited_to_the_entry():
    assert assess(Rate(80, 100), ballots("rrccc" * 20 + "c" * 8)).effect == "no-objection"


def test_a_mistake_that_had_stopped_before_the_entry_is_not_credited_to_it():
    before = baseline_of([True] * 40 + [False] * 15)
    assert assess(before, ballots("c" * 50)).effect == "no-objection"


def test_a_habit_of_saying_it_prevents_helped_and_is_not_ignored():
    habit = [f"other{number}" for number in range(6)]
    assert assess(Rate(8, 10), ballots("c" * 8), habit).effect == "too-early"


def test_a_trial_can_show_what_earlier_sessions_cannot():
    assert assess(Rate(), ballots("cccc"), won_trial=True).effect == "helped"


def test_one_more_clean_session_never_takes_helped_away():
    chance = random.Random(1)
    helped = 0
    for _ in range(500):
        before = Rate(chance.randint(0, 30), 30)
        run = "".join(chance.choices("cr", (12, 1), k=chance.randint(1, 30)))
        if assess(before, ballots(run)).effect == "helped":
            helped += 1
            assert assess(before, ballots(run + "c")).effect == "helped"
    assert helped > 100
