"""What sessions are told by a process that read the policy before the user changed it."""

import math


def test_a_pass_that_began_before_off_does_not_switch_rematch_on_again(sandbox, shop):
    session = sandbox.live(shop)
    assert session.active
    with sandbox.app() as worker:
        assert worker.policy.enabled
        sandbox.run("off")
        worker.publish()
    assert not session.active
    assert sandbox.root.pause.exists()
    with sandbox.app() as app:
        assert [end for _, end in app.sessions.tombstones.pauses] == [math.inf]


def test_a_pass_that_began_before_an_exclusion_does_not_lift_it(sandbox, shop):
    session = sandbox.live(shop)
    assert session.active
    with sandbox.app() as worker:
        assert not worker.policy.excluded_folders()
        sandbox.run("config", "set", "exclude", shop)
        worker.publish()
    assert not session.active
