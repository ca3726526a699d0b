import pytest

from rematch_core.api import Entry
from rematch_plugins.authoring.routers import split_skill
from rematch_plugins.authoring.skills import Skill
from rematch_plugins.modes.index import index_entry
from support.authoring import (
    HELD_OUT,
    SIX_SKILLS,
    TUNED,
    added_to_unrelated_prompts,
    answer_questions,
    handbook,
    retriever,
)
from support.places import needs_shared


def retriever_of(body):
    return retriever(
        [index_entry(split_skill(Skill("guide", "When working, read this.", body), {}, 300)[0])]
    )


@needs_shared
@pytest.mark.parametrize("questions", [TUNED, HELD_OUT])
def test_the_right_unit_is_delivered_for_most_questions(questions):
    answers = dict(answer_questions(questions))
    assert len(answers) >= 40
    assert sum(answers.values()) >= 0.8 * len(answers), [
        question for question in answers if not answers[question]
    ]


@needs_shared
def test_most_unrelated_prompts_get_nothing():
    added = added_to_unrelated_prompts(held_out=True, skills=SIX_SKILLS)
    assert sum(map(bool, added)) < 0.05 * len(added)


def test_two_stems_in_passing_bring_a_lesson_but_not_a_long_unit():
    lesson = (
        f"Drain the queue before a restart. {'Otherwise jobs are lost, and customers notice. ' * 8}"
    ).strip()
    message = retriever_of(
        f"{handbook(5)}## Queue\n{' '.join(f'job{n}' for n in range(40))}. Restart it.\n"
    )
    lessons = retriever(
        [index_entry(Entry("ops", {"SKILL.md": f"## Lessons\n- {lesson}\n".encode()}))]
    )
    passing = (
        "restart the preview server, rename the sidebar button, darken its border, "
        "then queue a pull request"
    )
    assert (lesson in lessons(passing), message(passing)) == (True, "")
    assert "Restart it." in message("restart the queue")


def test_a_unit_is_found_by_the_headings_above_it_and_the_index_is_never_sent():
    body = (
        f"# Guide\n{handbook(5)}## Payment refunds\n### Cards\n{'Wait a day. ' * 200}\n### Cash\n"
        f"{'Count it. ' * 200}"
    )
    message = retriever_of(body)("payment refunds")
    assert "Count it." in message
    assert "00-index" not in message


def test_a_unit_too_large_to_send_is_pointed_to():
    message = retriever_of("## Deploy script\n```\n" + "rollout canary\n" * 900 + "```\n")(
        "canary rollout"
    )
    assert "Read units/01-deploy-script.md" in message
