"""The conformance suite's own checks can fail, and say what was wanted."""

from types import SimpleNamespace

import pytest

from rematch_core.testing import AdapterConformance
from rematch_core.testing.expectations import expect_sent

HARNESSES = ("claude-code", "codex", "copilot", "gemini", "omp", "opencode", "pi")


@pytest.mark.parametrize("name", HARNESSES)
def test_every_bundled_capability_has_a_test_that_shows_it(sandbox, name):
    host = SimpleNamespace(sandbox=sandbox, name=name)
    AdapterConformance().test_each_declared_capability_has_a_test_that_shows_it(host)


def test_a_capability_whose_test_was_taken_out_fails(sandbox):
    class Partial(AdapterConformance):
        test_a_subagent_is_listed_only_once_approved = None

    host = SimpleNamespace(sandbox=sandbox, name="gemini")
    with pytest.raises(AssertionError, match="no test here shows these"):
        Partial().test_each_declared_capability_has_a_test_that_shows_it(host)


def test_a_failure_says_why_and_what_the_model_got():
    wanted = r"(?s)Offer it once\..*Wanted 1 of 'x', and the model got 2, in:.*x and x"
    with pytest.raises(pytest.fail.Exception, match=wanted):
        expect_sent("x and x", "x", "Offer it once.")
