"""What can be told from a session's trace alone, in one read of it.

Nothing here touches the store, so that it can run in other processes.
"""

import hashlib
from collections.abc import Sequence, Set
from functools import cache, lru_cache
from typing import NamedTuple

from rematch_core.api import (
    FLAG_THRESHOLD,
    FLAGGER,
    Exchange,
    Flagger,
    Provider,
    Session,
    Traces,
    exchanges,
    own_words,
)
from rematch_plugins.kit.related import signature
from rematch_plugins.kit.stems import stems
from rematch_plugins.reflection.embedded.editor import may_state_a_rule
from rematch_plugins.reflection.embedded.sentences import whole_sentences
from rematch_plugins.reflection.lessons.records import Telling
from rematch_plugins.reflection.reflect.fixes import FixFinder, fix_telling
from rematch_plugins.reflection.reflect.progress import Heard
from rematch_plugins.reflection.reflect.repeats import Sentence
from rematch_plugins.reflection.reflect.wishes import Wish, wish_in

#: The score of a `remember:` rule.
RULE_SCORE = 1.0
_SHORT_PROMPT = 60
_MOST_SENTENCES = 12
#: Forks, templates and short answers bring the same words again and again.
_TEXTS_KEPT = 1024


class PromptNotes(NamedTuple):
    prompt: Heard
    score: float
    sentences: list[Sentence]


class SessionNotes(NamedTuple):
    #: The ids of all its typed prompts.
    records: set[str]
    #: Those that it was not known to have.
    new: list[PromptNotes]
    fixes: list[Telling]
    #: Whether the embedded editor may make something of it.
    may_hold_a_rule: bool


class _Wording(NamedTuple):
    """What a prompt's text says, wherever it was typed."""

    signature: str
    #: "No, not that" means something else each time.
    is_bare: bool
    #: The stems, the text and the wish of each sentence that could state a lesson.
    wishes: list[tuple[str, str, Wish]]


def take_notes(
    traces: Traces, flagger: Provider | None, sessions: Sequence[tuple[Session, Set[str]]]
) -> list[SessionNotes]:
    """Each session comes with the ids of its known prompts."""
    return [_session_notes(traces, flagger, session, known) for session, known in sessions]


def _session_notes(
    traces: Traces, flagger: Provider | None, session: Session, known: Set[str]
) -> SessionNotes:
    records = traces.read(session.key)
    finder = FixFinder()
    if session.tool_errors:
        records = finder.watch(records)
    ids = set()
    new = []
    may_hold_a_rule = False
    for exchange in exchanges(records):
        ids.add(exchange.input.id)
        may_hold_a_rule = may_hold_a_rule or may_state_a_rule(exchange)
        if exchange.input.id not in known:
            new.append(_prompt_notes(session.key, exchange, flagger))
    fixes = [fix_telling(session.key, fix) for fix in finder.fixes]
    return SessionNotes(ids, new, fixes, may_hold_a_rule)


def _prompt_notes(session: str, exchange: Exchange, flagger: Provider | None) -> PromptNotes:
    typed = exchange.input
    wording = _wording(typed.text, flagger)
    is_a_rule = bool(typed.rule)
    score = RULE_SCORE if is_a_rule else _score(exchange, flagger)
    flagged = score >= FLAG_THRESHOLD
    if flagged and wording.is_bare:
        digest = _digest(typed.id)
    else:
        digest = _digest(wording.signature or typed.text)
    where = (typed.id, session, typed.at)
    if is_a_rule or typed.forgets or not typed.text.strip():
        return PromptNotes(Heard(*where, digest, flagged, read=True), score, [])
    whole = _digest(wording.signature)
    found = [Sentence(*where, *wish, whole, exchange.opening) for wish in wording.wishes]
    return PromptNotes(Heard(*where, digest, flagged), score, found)


@lru_cache(_TEXTS_KEPT)
def _wording(text: str, flagger: Provider | None) -> _Wording:
    words = own_words(text)
    wishes = []
    for position, sentence in enumerate(whole_sentences(words)[:_MOST_SENTENCES]):
        if wish := wish_in(sentence, position, _load(flagger) if flagger else None):
            key = " ".join(sorted(set(stems(sentence))))
            stored = sentence.strip("-*\\ ").encode(errors="replace").decode()
            wishes.append((key, stored, wish))
    is_bare = len(words) < _SHORT_PROMPT and len(set(stems(words))) < 2
    return _Wording(signature(words), is_bare, wishes)


def _score(exchange: Exchange, flagger: Provider | None) -> float:
    if flagger is None or exchange.opening or exchange.input.forgets:
        return 0.0
    return _load(flagger)(
        exchange.input.text,
        exchange.prev,
        interrupted=exchange.interrupted,
        rejected=exchange.input.how == "rejection",
    )


@cache
def _load(flagger: Provider) -> Flagger:
    return FLAGGER.load(flagger)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
