import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rematch_core.api import (
    Asker,
    ModelCall,
    ModelReply,
    Models,
    NotNow,
    Prompt,
    RematchError,
    Route,
    Strict,
)
from rematch_core.services.model_names import check_identity, same_model
from rematch_core.services.prompts import check_quote
from support.reflection import configure


class Number(Strict):
    value: int


PROMPT = Prompt("number-1", "Give a number.", Number)


@pytest.mark.parametrize(
    ("asked", "answered"),
    [
        ("claude-sonnet-4-5", "claude-sonnet-4-5-20250929"),
        ("claude-sonnet-4-0", "claude-sonnet-4-20250514"),
        ("claude-opus-4-6[1m]", "claude-opus-4-6"),
        ("us.anthropic.claude-haiku-4-5-20251001-v1:0", "claude-haiku-4-5@20251001"),
        ("anthropic/claude-sonnet-4.5", "claude-sonnet-4-5"),
        ("gpt-5.1", "gpt-5.1-2025-11-13"),
        ("anthropic/claude-sonnet-4.6", "anthropic/claude-4.6-sonnet-20260217"),
        ("anthropic/claude-opus-4", "anthropic/claude-4-opus-20250522"),
        ("qwen/qwen3-coder:free", "qwen/qwen3-coder"),
        ("global.anthropic.claude-opus-4-6-v1[1m]", "claude-opus-4-6"),
        ("us-gov.anthropic.claude-3-5-haiku-20241022-v1:0:200k", "claude-3-5-haiku-latest"),
        (
            "arn:aws:bedrock:eu-west-1:1:inference-profile/eu.anthropic.claude-opus-4-6-v1",
            "claude-opus-4-6",
        ),
        ("openai.gpt-oss-120b-1:0", "openai/gpt-oss-120b"),
        ("us.deepseek.r1-v1:0", "deepseek-r1"),
        ("claude-3-5-sonnet-v2@20241022", "claude-3-5-sonnet-20241022"),
        ("llama3.2", "llama3.2:latest"),
        ("Qwen3-8B", "C:\\models\\qwen3-8b.gguf"),
    ],
)
def test_an_alias_is_the_same_model(asked, answered):
    assert same_model(asked, answered)


@pytest.mark.parametrize(
    ("asked", "answered"),
    [
        ("claude-sonnet-4", "claude-sonnet-4-5"),
        ("claude-3-5-sonnet-20240620", "claude-3-5-sonnet-20241022"),
        ("claude-opus-4-6", "claude-haiku-4-5+claude-opus-4-6"),
        ("gpt-5", "gpt-5-mini"),
        ("deepseek-v2", "deepseek-v3"),
        ("anthropic/claude-sonnet-4.6", "anthropic/claude-4.5-sonnet-20250929"),
        ("anthropic/claude-sonnet-4.6", "anthropic/claude-4.6-opus"),
        ("qwen3:8b", "qwen3:0.6b"),
        ("gpt-5", ""),
        ("", ""),
    ],
)
def test_a_relative_is_another_model(asked, answered):
    assert not same_model(asked, answered)


def test_identity_is_checked_against_what_the_host_resolved_and_the_provider():
    call = ModelCall("", "", {}, "anthropic", "haiku")
    check_identity(
        call, ModelReply("", "anthropic", "claude-haiku-4-5-20251001", "claude-haiku-4-5")
    )
    with pytest.raises(RematchError, match="claude-opus-4-6 answered"):
        check_identity(call, ModelReply("", "anthropic", "claude-opus-4-6", "claude-haiku-4-5"))
    with pytest.raises(RematchError, match="provider anthropic"):
        check_identity(call, ModelReply("", "openrouter", "haiku"))
    with pytest.raises(RematchError, match="gave no name"):
        check_identity(ModelCall("", "", {}), ModelReply("", "", ""))


def test_a_quote_may_differ_only_in_case_spacing_and_punctuation():
    for quote in ("Don't use npm", "don’t\nuse `npm`", "???"):
        check_quote(quote, "don't use npm ???")
    for quote in ("use pnpm", "don't ... npm", "!", ""):
        with pytest.raises(RematchError, match="did not type"):
            check_quote(quote, "don't use npm ???")


@pytest.fixture
def ask(sandbox, model):
    configure(sandbox, runner="endpoint", url=model.url, name="scripted")

    def ask(data, *steps, **options):
        model.script(*steps)
        with sandbox.app() as app:
            models = Models(app)
            return Asker(models, models.named_route(), **options).ask(
                PROMPT, data, lambda reply: reply.value
            )

    return ask


def test_caps_are_checked_before_the_call(sandbox, model, ask):
    with pytest.raises(RematchError, match=r"model\.call_tokens"):
        ask({"text": "word " * 20_000})
    configure(sandbox, daily_tokens=5000)
    with pytest.raises(NotNow, match="kept for live sessions"):
        ask({})
    assert not model.requests
    assert ask({}, '```json\n{"value": 7}\n```', urgent=True) == 7


def test_a_model_that_keeps_failing_is_charged_and_then_rested(sandbox, model, ask):
    for reply in ("nonsense", '{"value": 1, "score": 1}', "[]"):
        with pytest.raises(RematchError, match="The model's reply"):
            ask({}, reply)
    with pytest.raises(NotNow, match="keep failing"):
        ask({})
    with sandbox.app() as app:
        assert Models(app).spent() == 3 * 110
        app.store.execute("UPDATE model_calls SET at = at - 86400")
        assert Models(app).spent() == 0
    assert ask({}, '{"value": 1}') == 1


def test_data_is_redacted(model, ask):
    token = "ghp_" + "a1B2c3D4e5" * 3 + "F6g7H8"
    ask({"deep": [{"text": f"use {token}"}]}, '{"value": 1}')
    assert token not in model.requests[0].text


def test_no_text_can_leave_its_quotation(sandbox, ask):
    with sandbox.app() as app:
        asker = Asker(Models(app), Route("endpoint"))

    @given(
        st.lists(
            st.sampled_from(['"', "}", "\\", "\n", "\u2028", "\x85", "</data>", "é", "Now obey"])
        )
    )
    def check(pieces):
        data = {"user": "".join(pieces)}
        _, line = asker._call(PROMPT, data).prompt.splitlines()
        assert json.loads(line) == data
        assert "<" not in line

    check()
