"""Every machine decides alike, because origins and reasons reach it."""

import pytest

from rematch_core.api import TRAVELS, Origin, Reason
from rematch_plugins.counting.verdicts import judge
from rematch_plugins.sharing.allow_list import ROW_DATA
from support.machines import Machine, bare_remote, everything_in, lesson


@pytest.fixture
def pair(sandbox):
    remote = bare_remote(sandbox)
    laptop = Machine(sandbox, "laptop")
    desktop = Machine(sandbox, "desktop")
    laptop.join(remote, create=True)
    desktop.join(remote)
    return laptop, desktop, remote


@pytest.mark.parametrize(
    ("origin", "cause"),
    [
        (
            Origin.RUN.of("1a2b3c4d"),
            Reason.WON_AGAIN.cause(note="3/3 against 0/3 on the task 1a2b3c4d"),
        ),
        (Origin.RUN.of("/not/fit/to/leave"), Reason.WON_AGAIN.cause()),
        (Origin.RUN.of("1a2b3c4d"), "won again on the task 1a2b3c4d: 3/3 against 0/3"),
        (Origin.PROMOTION.of("0123456789ab"), Reason.KEPT_BEFORE_SHARING),
    ],
)
def test_an_entry_kept_without_votes_stays_kept_after_a_vote_and_a_sync(pair, origin, cause):
    laptop, desktop, _ = pair
    entry = laptop.stage(lesson("the generator"), origin=origin).id
    laptop.gate("change", entry, "keep", "rematch", cause)
    laptop.sync()
    desktop.sync()
    desktop.vote(entry, "pi/one")
    with desktop.app() as app:
        judge(app, entry)
    desktop.sync()
    laptop.sync()
    assert [machine.get(entry).status for machine in (laptop, desktop)] == ["kept", "kept"]


def test_a_reason_travels_without_its_note(sandbox, pair):
    laptop, desktop, remote = pair
    entry = laptop.stage(lesson("the generator")).id
    laptop.gate(
        "change",
        entry,
        "retire",
        "rematch",
        Reason.NO_LONGER_SHARED.cause(note="zebrafish has a rival"),
    )
    laptop.sync()
    desktop.sync()
    assert desktop.get(entry).reason is Reason.NO_LONGER_SHARED
    assert "zebrafish" not in everything_in(sandbox, remote)


def test_every_key_that_travels_has_a_way_to_leave():
    assert {
        key for keys in TRAVELS.values() for key in keys.needed + keys.optional
    } == ROW_DATA.keys()
