"""Asking a model for a draft, checking it, and asking once more with what was found."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

S = TypeVar("S")
D = TypeVar("D")


@dataclass(frozen=True)
class Attempt(Generic[S, D]):
    subject: S
    #: On the retry: the draft that was refused, and why.
    refused: D | None = None
    findings: Sequence[str] = ()


def draft_all(
    subjects: Iterable[S],
    ask: Callable[[list[Attempt[S, D]]], Iterable[tuple[S, D]]],
    check: Callable[[S, D], list[str]],
) -> Iterator[tuple[S, D, list[str]]]:
    """Each subject's last draft, with what is still wrong with it.

    `ask` may leave a subject unanswered. If that is its retry, the first draft stands, since it is
    paid for.
    """
    again: list[Attempt[S, D]] = []
    drafted: list[tuple[S, D, list[str]]] = []
    for subject, draft in ask([Attempt(subject) for subject in subjects]):
        if findings := check(subject, draft):
            again.append(Attempt(subject, draft, findings))
            drafted.append((subject, draft, findings))
        else:
            yield subject, draft, []
    if not again:
        return
    for subject, draft in ask(again):
        drafted = [one for one in drafted if one[0] is not subject]
        yield subject, draft, check(subject, draft)
    yield from drafted


def draft_one(
    ask: Callable[[D | None, Sequence[str]], D], check: Callable[[D], list[str]]
) -> tuple[D, list[str]]:
    """`ask` is given the refused draft and its findings, or None and nothing."""

    def ask_each(attempts: list[Attempt[None, D]]) -> list[tuple[None, D]]:
        return [(None, ask(attempt.refused, attempt.findings)) for attempt in attempts]

    _, draft, findings = next(draft_all([None], ask_each, lambda _, draft: check(draft)))
    return draft, findings
