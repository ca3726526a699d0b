import pytest

from rematch_core.entries.origin import Cause, Origin, Reason, read_cause, read_origin

ENTRY = "0123456789ab"
SLOTS = {"count": 4, "total": 21, "date": "2025-01-02", "event": "retire", "entry": ENTRY}


@pytest.mark.parametrize("reason", Reason)
def test_a_reason_is_the_same_after_it_has_travelled(reason):
    here = read_cause(reason.cause(note="private\nwords", **SLOTS))
    assert here.reason is reason
    assert "private" not in here.phrase
    assert read_cause(here.phrase) == here


@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        ("won again on the task t1: 3/3 against 0/3", Cause(Reason.WON_AGAIN, "", "won again")),
        ("keep", Cause(Reason.WON_AGAIN, "", "keep")),
        (
            "no longer shared: shop has a, which may contradict it",
            Cause(Reason.NO_LONGER_SHARED, "", "no longer shared"),
        ),
        (f"superseded by {ENTRY}", Cause(Reason.SUPERSEDED, ENTRY, f"superseded by {ENTRY}")),
    ],
)
def test_causes_that_the_first_release_stored_are_read(stored, expected):
    assert read_cause(stored) == expected


@pytest.mark.parametrize(
    "stored", ["", "moved to /home/me", "kept in mind", "superseded by my own", "a recurrence"]
)
def test_other_text_gives_no_reason_and_does_not_travel(stored):
    assert read_cause(stored) == Cause(Reason.OTHER)


@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        ("model", (Origin.MODEL, "")),
        ("run:t1", (Origin.RUN, "t1")),
        ("built-in:stuck-detector", (Origin.BUILT_IN, "stuck-detector")),
        ("built-in-house", (Origin.OTHER, "")),
        (f"my-plugin:copy:{ENTRY}", (Origin.OTHER, ENTRY)),
    ],
)
def test_an_origin_is_read_with_its_source(stored, expected):
    assert read_origin(stored) == expected
