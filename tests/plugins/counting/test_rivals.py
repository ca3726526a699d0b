import pytest

from rematch_plugins.counting.rivals import are_near
from support.kept_entries import FOR_NPM, FOR_PNPM


@pytest.mark.parametrize(
    ("other", "near"),
    [
        (FOR_NPM, True),
        ("use npm, not pnpm", True),
        ("When adding packages, use yarn, not npm.", True),
        ("When adding packages, pin their versions.", False),
        ("Publish with npm from the release job.", False),
    ],
)
def test_a_reversal_is_near_and_a_neighbouring_lesson_is_not(other, near):
    assert are_near(FOR_PNPM, other) == are_near(other, FOR_PNPM) == near
