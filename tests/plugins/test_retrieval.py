import pytest

from rematch_plugins.kit.routers import split_skill
from rematch_plugins.kit.skills import Skill
from rematch_plugins.modes.indexing import index_entry
from support.authoring import HELD_OUT, TUNED, answer_questions, handbook, retrieved
from support.places import needs_shared


def index(body):
    return [index_entry(split_skill(Skill("guide", "When working, read this.", body), {}, 300)[0])]


@needs_shared
@pytest.mark.parametrize("questions", [TUNED, HELD_OUT])
def test_the_right_unit_is_delivered_for_most_questions(questions):
    answers = dict(answer_questions(questions))
    assert len(answers) >= 40
    assert sum(answers.values()) >= 0.85 * len(answers), [question for question in answers if not answers[question]]


def test_a_unit_is_found_by_the_headings_above_it_and_the_index_is_never_sent():
    body = (
        f"# Guide\n{handbook(5)}## Payment refunds\n### Cards\n{'Wait a day. ' * 200}\n### Cash\n{'Count it. ' * 200}"
    )
    message = retrieved(index(body), "payment refunds")
    assert "Count it." in message
    assert "00-index" not in message


def test_a_unit_too_large_to_send_is_pointed_to():
    message = retrieved(index("## Deploy script\n```\n" + "rollout canary\n" * 900 + "```\n"), "canary rollout")
    assert "Read units/01-deploy-script.md" in message
