"""Asking a model which prompts tell a lesson."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Literal

from rematch_core.api import (
    Asker,
    Exchange,
    Json,
    Label,
    Question,
    Reading,
    RematchError,
    Strict,
    check_quote,
    clip,
    one_line,
    own_words,
)
from rematch_plugins.kit.excerpts import describe_call, typed_words, without_empty
from rematch_plugins.kit.prompts import read_prompt

VERSION = "classify-2"
_TEXT = 2500
_AGENT_SAID = 80
_SELF_CONTAINED = 160
_TASK = 300
_LINE = 70
_GIST = 200
_SESSION_CALLS = 30
_ENTRIES = 60


class Said(Strict):
    id: int
    quote: str


class Found(Strict):
    gist: str = ""
    kind: Literal["correction", "instruction", "failure", "routine"]
    durable: bool = False
    said: list[Said]
    known: str | None = None
    opposes: str | None = None


class Objection(Strict):
    id: int
    entry: str


class Reply(Strict):
    lessons: list[Found]
    corrected: list[int] = []
    failed: list[int] = []
    objections: list[Objection] = []
    situations: list[str] = []


PROMPT = read_prompt(__package__, VERSION, Reply)


def classify(asker: Asker, question: Question) -> Iterator[Reading]:
    """One call, or more if the prompts do not fit into one."""
    rest = question.follow_ups
    while rest:
        size = len(rest)
        while size > 1 and not asker.fits(PROMPT, _data(question, rest[:size])):
            size //= 2
        batch = rest[:size]
        rest = rest[size:]
        yield asker.ask(PROMPT, _data(question, batch), partial(_read, question, batch))


def _entry_keys(question: Question) -> dict[str, str]:
    """Short keys cost fewer tokens than ids, and are copied with fewer slips."""
    shown = list(question.entries)[:_ENTRIES]
    return {f"e{number}": entry for number, entry in enumerate(shown, 1)}


def _lesson_keys(question: Question) -> dict[str, str]:
    return {f"k{number}": lesson for number, lesson in enumerate(question.lessons, 1)}


def _data(question: Question, batch: Sequence[Exchange]) -> Json:
    calls = list(dict.fromkeys(describe_call(call, _LINE) for call in question.calls or ()))
    by_session = groupby(enumerate(batch, 1), lambda item: question.sessions.get(item[1].input.id))
    context = {
        "known": {key: question.lessons[one] for key, one in _lesson_keys(question).items()},
        "entries": {
            key: one_line(question.entries[one], _GIST)
            for key, one in _entry_keys(question).items()
        },
        "task": clip(question.task, _TASK),
        "calls": calls[:: len(calls) // _SESSION_CALLS + 1],
    }
    sessions = [[_prompt(question, *item) for item in items] for _, items in by_session]
    return without_empty(context) | {"sessions": sessions}


def _prompt(question: Question, number: int, exchange: Exchange) -> Json:
    words = typed_words(exchange.input.text, _TEXT)
    shown: Json = {"id": number}
    # A long prompt explains itself.
    if len(words) < _SELF_CONTAINED:
        shown["agent"] = " ".join(exchange.prev.split())[-_AGENT_SAID:]
    if exchange.interrupted and exchange.before:
        shown["stopped"] = describe_call(exchange.before[-1], _LINE)
    shown["user"] = words
    if (times := question.times.get(exchange.input.id, 1)) > 1:
        shown["times"] = times
    return without_empty(shown)


def _read(question: Question, batch: Sequence[Exchange], reply: Reply) -> Reading:
    """A telling with no true quote is dropped.

    A reply in which most are untrue is not trusted at all.
    """
    entries = _entry_keys(question)
    told: dict[int, list[Label]] = defaultdict(list)
    untrue: list[RematchError] = []
    for found in reply.lessons:
        for said in found.said:
            in_batch = 1 <= said.id <= len(batch)
            try:
                check_quote(
                    said.quote, own_words(batch[said.id - 1].input.text) if in_batch else ""
                )
            except RematchError as error:
                untrue.append(error)
            else:
                told[said.id].append(_telling(question, found, said.quote))
    if len(untrue) > sum(map(len, told.values())):
        raise untrue[0]
    labels = {}
    for number, exchange in enumerate(batch, 1):
        first, *others = told[number] or [Label(_plain_kind(reply, number))]
        objected = [entries.get(item.entry) for item in reply.objections if item.id == number]
        repeated = {label.repeats for label in told[number]}
        concerns = [entry for entry in objected if entry and entry not in repeated]
        labels[exchange.input.id] = replace(first, concerns=concerns, also=others)
    return Reading(labels, [entries[key] for key in reply.situations if key in entries])


def _telling(question: Question, found: Found, quote: str) -> Label:
    entries = _entry_keys(question)
    lessons = _lesson_keys(question)
    return Label(
        found.kind,
        durable=found.durable,
        gist=one_line(found.gist, _GIST),
        repeats=entries.get(found.known or "", ""),
        quote=quote,
        lesson=lessons.get(found.known or "", ""),
        opposes=(entries | lessons).get(found.opposes or "", ""),
    )


def _plain_kind(reply: Reply, number: int) -> str:
    if number in reply.corrected:
        return "correction"
    return "failure" if number in reply.failed else "none"
