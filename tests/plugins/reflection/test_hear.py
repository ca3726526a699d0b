"""Noting prompts and plain rules in a long history, with no model."""

import time

import pytest

from rematch_core.api import Reply, Run, append, run_phases
from rematch_plugins.kit import pool
from rematch_plugins.reflection.reflect import hear
from support.reflection import configure, dialogue, lessons, reflect, skills

PNPM = "no, use pnpm, not npm"
NPM = "no, use npm, not pnpm"


def store_in_turn(sandbox, shop, sessions):
    began = time.time() - 9 * 86400
    return [
        sandbox.store_session(shop, records, at=began + 3600 * number)
        for number, records in enumerate(sessions)
    ]


@pytest.mark.parametrize("worthwhile", [0, 10**9], ids=["in other processes", "in this one"])
def test_each_session_gets_its_own_prompts_though_a_long_one_is_read_first(
    sandbox, shop, monkeypatch, worthwhile
):
    monkeypatch.setattr(pool, "_WORTHWHILE_BYTES", worthwhile)
    monkeypatch.setattr(hear, "_BATCH_BYTES", 1)
    monkeypatch.setattr(hear, "_LONG_BYTES", 5000)
    long = [Reply(text="Looking. " * 1000), *dialogue(PNPM)]
    keys = store_in_turn(sandbox, shop, [dialogue("thanks"), long, dialogue("no, undo that")])
    reflect(sandbox, use_model=False)
    with sandbox.app() as app:
        flagged = {
            one.session: app.traces.quote(one.session, one.record) for one in app.redirects.all()
        }
    assert flagged == {keys[1]: PNPM, keys[2]: "no, undo that"}
    [state] = skills(sandbox).values()
    assert [item.session for item in state.evidence] == [keys[1]]


def test_every_repeat_is_evidence_and_a_telling(sandbox, shop):
    keys = store_in_turn(sandbox, shop, [dialogue(PNPM) for _ in range(5)])
    reflect(sandbox, use_model=False)
    [state] = skills(sandbox).values()
    assert [item.session for item in state.evidence] == keys
    assert [lesson.sessions for lesson in lessons(sandbox).values()] == [5]


def test_a_repeat_outweighs_an_opposite_that_came_before_it_and_is_read_after_it(sandbox, shop):
    first, resumed, _ = store_in_turn(
        sandbox,
        shop,
        [
            dialogue(PNPM),
            dialogue("thanks"),
            dialogue(NPM, before="pnpm add left-pad", after="npm install left-pad"),
        ],
    )
    again = dialogue(PNPM)
    for number, record in enumerate(again):
        record.id = f"again-{number}"
        record.at = time.time() - 86400 + number
    with sandbox.app() as app:
        append(app.traces.part(resumed), again)
        app.sessions.index(resumed)
    reflect(sandbox, use_model=False)
    [state] = skills(sandbox).values()
    assert state.live
    assert [item.session for item in state.evidence] == [first, resumed]


@pytest.mark.parametrize("use_model", [False, True], ids=["learn --no-model", "the worker"])
def test_a_session_that_could_not_be_heard_is_not_passed_over(
    sandbox, shop, monkeypatch, use_model
):
    def full_disk(*_):
        raise OSError("No space left on device")

    configure(sandbox, runner="none")
    sandbox.store_session(shop, dialogue(PNPM))
    with monkeypatch.context() as patch, sandbox.app() as app:
        patch.setattr(hear.Listener, "store", full_disk)
        assert run_phases(app, ["reflect"], Run(use_model=use_model)).failed
    reflect(sandbox, use_model=use_model)
    assert list(skills(sandbox)) == ["use-pnpm"]
