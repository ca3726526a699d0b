"""Labelling follow-ups in bounded batches."""

from collections.abc import Iterator, Sequence
from functools import partial
from importlib.resources import files
from typing import Literal

from rematch_core.api import (
    Asker,
    Exchange,
    Json,
    Label,
    Prompt,
    Question,
    Reading,
    RematchError,
    Strict,
    check_quote,
    clip,
    one_line,
)
from rematch_plugins.kit.excerpts import describe_call, describe_input, without_empty

VERSION = "classify-1"
BATCH = 20
_TEXT = 1200
_TASK = 400
_LINE = 120
_CALLS_BEFORE = 3
_SESSION_CALLS = 40
_ENTRIES = 60


class Answer(Strict):
    id: int
    kind: Literal["correction", "failure", "none"]
    quote: str = ""
    durable: bool = False
    about: Literal["repository", "user"] | None = None
    gist: str = ""
    repeats: str | None = None
    concerns: list[str] = []


class Reply(Strict):
    labels: list[Answer]
    situations: list[str] = []


PROMPT = Prompt(
    VERSION, (files(__package__) / "prompts" / f"{VERSION}.md").read_text(encoding="utf-8"), Reply
)


def classify(asker: Asker, question: Question) -> Iterator[Reading]:
    """One call for each batch, made when its reading is asked for."""
    rest = question.follow_ups
    while True:
        size = min(BATCH, len(rest))
        while size > 1 and not asker.fits(
            PROMPT, _data(question, rest[:size], last=size == len(rest))
        ):
            size //= 2
        batch = rest[:size]
        rest = rest[size:]
        yield asker.ask(
            PROMPT, _data(question, batch, last=not rest), partial(_read, question, batch)
        )
        if not rest:
            return


def _data(question: Question, batch: Sequence[Exchange], *, last: bool) -> Json:
    calls = list(dict.fromkeys(describe_call(call, _LINE) for call in question.calls or () if last))
    context = {
        "task": clip(question.task, _TASK),
        "entries": {
            entry: one_line(line, 2 * _LINE)
            for entry, line in list(question.entries.items())[:_ENTRIES]
        },
        "session_calls": calls[:: len(calls) // _SESSION_CALLS + 1],
    }
    return without_empty(context) | {
        "follow_ups": [_follow_up(*item) for item in enumerate(batch, 1)]
    }


def _follow_up(number: int, exchange: Exchange) -> Json:
    did = [describe_call(call, _LINE) for call in exchange.before[-_CALLS_BEFORE:]]
    return without_empty({"id": number, "agent_did": did}) | describe_input(exchange, _TEXT)


def _read(question: Question, batch: Sequence[Exchange], reply: Reply) -> Reading:
    if sorted(answer.id for answer in reply.labels) != list(range(1, len(batch) + 1)):
        raise RematchError(
            f"The model's reply does not have one label for each of the {len(batch)} follow-ups."
        )
    labels = {}
    for answer in reply.labels:
        typed = batch[answer.id - 1].input
        if answer.kind == "correction" or (answer.kind == "failure" and answer.quote):
            check_quote(answer.quote, typed.text)
        labels[typed.id] = _label(question, answer)
    return Reading(labels, [entry for entry in reply.situations if entry in question.entries])


def _label(question: Question, answer: Answer) -> Label:
    """Entries that were not offered are ignored, and so is a claim with no quote behind it."""
    if answer.kind == "none" or not answer.quote:
        return Label(answer.kind)
    repeats = answer.repeats if answer.repeats and answer.repeats in question.entries else ""
    concerns = [
        entry for entry in answer.concerns if entry in question.entries and entry != repeats
    ]
    if answer.kind == "failure":
        return Label(answer.kind, concerns=concerns)
    gist = one_line(answer.gist, 2 * _LINE)
    return Label(answer.kind, answer.durable, answer.about or "repository", gist, repeats, concerns)
