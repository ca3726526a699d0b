import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from rematch_core.api import (
    Asker,
    CapReached,
    Cause,
    CutOff,
    ModelReply,
    Models,
    NoAnswer,
    NotNow,
    Outage,
    Prompt,
    RematchError,
    Route,
    Strict,
    TooLarge,
    no_answer,
)
from rematch_core.services.processes import TimedOut
from support.reflection import configure


class Number(Strict):
    value: int


PROMPT = Prompt("number-1", "Give a number.", Number)
ROUTE = Route("host", "", "tiny")


class Runner:
    def __init__(self, answer):
        self.ask = answer


def asker_for(app, answer, **options):
    models = Models(app, **options)
    models.routes._available["host"] = Runner(answer)
    return Asker(models, ROUTE, urgent=True)


def answering(tokens):
    return lambda call: ModelReply('{"value": 1}', "", "tiny", tokens=tokens)


def raising(error):
    def answer(call):
        raise error

    return answer


def ask(asker):
    return asker.ask(PROMPT, {}, lambda reply: reply.value)


def reserved(asker):
    return asker.input_tokens(PROMPT, {}) + asker.limits.output_tokens


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ("You've hit your limit · resets 3pm (Europe/Oslo)", Cause.LIMIT),
        ("Claude AI usage limit reached|1799000000", Cause.LIMIT),
        ("Credit balance is too low", Cause.LIMIT),
        ('API Error: 529 {"type":"error"}', Cause.LIMIT),
        ("exceeded retry limit, last status: 429", Cause.LIMIT),
        ("Not logged in · Please run /login", Cause.LOGIN),
        ("unexpected status 401", Cause.LOGIN),
        ("502 Bad Gateway", Cause.UNREACHABLE),
        ("API Error: 500 oops", Cause.UNREACHABLE),
        ("stream disconnected before completion", Cause.UNREACHABLE),
        ("Unable to connect to API (ECONNREFUSED)", Cause.UNREACHABLE),
        ("model 'tiny' not found", Cause.SETUP),
    ],
)
def test_an_outage_is_told_from_a_hosts_words(message, cause):
    assert no_answer(f"host gave no answer: {message}").cause is cause


@pytest.mark.parametrize(
    ("message", "kind"),
    [
        ("Prompt is too long", TooLarge),
        ("Claude's response exceeded the 500 output token maximum.", CutOff),
        ("Context limit reached", TooLarge),
        ("length", CutOff),
        ("API Error: 400 Output blocked by content filtering policy", NoAnswer),
    ],
)
def test_a_fault_of_the_request_is_no_outage(message, kind):
    assert type(no_answer(f"host gave no answer: {message}")) is kind


@pytest.mark.parametrize(
    ("error", "charged"),
    [
        (CutOff("thought too long", tokens=24_000), 24_000),
        (RematchError("it said nothing"), None),
        (TimedOut("host", 120), None),
        (RematchError("usage limit reached"), 0),
    ],
)
def test_a_failed_call_is_charged_what_was_reported_or_else_reserved(sandbox, error, charged):
    with sandbox.app() as app:
        asker = asker_for(app, raising(error))
        with pytest.raises(NoAnswer):
            ask(asker)
        assert asker.models.spent() == (reserved(asker) if charged is None else charged)


def test_a_reply_with_no_usage_is_charged_what_was_reserved(sandbox):
    with sandbox.app() as app:
        asker = asker_for(app, answering(0))
        ask(asker)
        assert asker.models.spent() == reserved(asker) > 8000


def test_the_wait_after_an_outage_doubles_up_to_an_hour(sandbox):
    waits = []
    with sandbox.app() as app:
        asker = asker_for(app, raising(RematchError("usage limit reached")))
        for _ in range(7):
            with pytest.raises(Outage):
                ask(asker)
            with pytest.raises(NotNow, match="left alone"):
                ask(asker)
            wait = asker.models.rest(ROUTE).until - time.time()
            waits.append(round(wait / 60))
            app.store.execute("UPDATE model_calls SET at = at - ?", wait + 0.01)
        assert ask(asker_for(app, answering(10))) == 1
    assert waits == [5, 5, 10, 20, 40, 60, 60]


def test_calls_from_threads_overlap_and_never_pass_the_cap(sandbox):
    configure(sandbox, daily_tokens=35_000)
    together = threading.Barrier(4, timeout=30)

    def answer(call):
        together.wait()
        return answering(8000)(call)

    with sandbox.app() as app, ThreadPoolExecutor(8) as pool:
        asker = asker_for(app, answer)
        calls = [pool.submit(ask, asker) for _ in range(8)]
        outcomes = [type(call.exception() or call.result()) for call in calls]
        assert (outcomes.count(int), outcomes.count(CapReached)) == (4, 4)
        assert asker.models.spent() == 32_000


def test_an_agreed_cost_is_spent_outside_the_cap_and_no_further(sandbox):
    configure(sandbox, daily_tokens=1000)
    with sandbox.app() as app:
        asker = asker_for(app, answering(5000), agreed_tokens=16_000)
        assert [ask(asker) for _ in range(3)] == [1, 1, 1]
        with pytest.raises(CapReached):
            ask(asker)
        assert Models(app).left() == 1000
