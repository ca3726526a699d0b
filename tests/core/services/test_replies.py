import json
from typing import Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rematch_core.api import RematchError, Strict
from rematch_core.services.prompts import _reply_schema
from rematch_core.services.replies import read_reply


class Label(Strict):
    kind: Literal["correction", "none"]
    quote: str = ""
    durable: bool = False
    concerns: list[str] = []


class Reply(Strict):
    labels: list[Label]
    best: Label | None = None


ANSWER = '{"labels": [{"kind": "none"}]}'
DRAFT = '{"labels": []}'


def read(text):
    return read_reply(text, Reply, _reply_schema(Reply))


@pytest.mark.parametrize(
    "text",
    [
        f"Here you are:\n```json\n{ANSWER}\n```",
        f"\ufeff```JSON\r\n{ANSWER}\r\n```\r\nI hope that {{this}} helps.",
        f'The user wrote {{"strict": true}}.\n{ANSWER}\nI ignored {{"a": 1}} and {{}}.',
        f'<think>Perhaps {DRAFT}, or {{"labels": [</think>\n{ANSWER}',
        f'Perhaps {{"labels": [ \n</think>\n\n{ANSWER}',
        f"[THINK]{DRAFT}[/THINK]{ANSWER}",
        f"I used no <think> block.\n{ANSWER}",
        f"{DRAFT}\nNo, rather:\n{ANSWER}",
        f"[{ANSWER}]",
        '{"labels": [{"kind": "None",},],}',
        '{"labels": [{"kind": "none", "quote": null, "durable": null, "concerns": '
        'null}], "best": null}',
        '{"labels": [{"kind": "none", "concerns": [null]}]}',
    ],
)
def test_a_good_answer_is_found_however_it_is_dressed(text):
    assert read(text) == Reply(labels=[Label(kind="none")])


def test_a_null_stands_for_the_default_inside_an_optional_object():
    assert read('{"labels": null, "best": {"kind": "none", "quote": null}}').best.quote == ""


@pytest.mark.parametrize(
    "text",
    [
        f"<think>Perhaps {ANSWER}",
        f"Perhaps {ANSWER}</think>",
        f"{DRAFT}\nNo, rather: {ANSWER[:-2]}",
        f'{DRAFT}\nNo, rather: {{"labels": [], "score": 1}}',
        '{"labels": [{"kind": null}]}',
        '{"a": ' * 50_000,
    ],
    ids=lambda text: text[:40],
)
def test_a_draft_or_a_part_is_never_taken_for_the_answer(text):
    with pytest.raises(RematchError, match="The model's reply"):
        read(text)


@given(
    st.lists(
        st.sampled_from(['"', "{", "}", ",}", "\\", "\n", "<think>", "</think>", "```", DRAFT])
    )
)
def test_text_inside_the_answer_is_unchanged(pieces):
    quote = "".join(pieces)
    answer = json.dumps({"labels": [{"kind": "correction", "quote": quote}]})
    assert read(f"<think>hm</think>\n```json\n{answer}\n```").labels[0].quote == quote
