"""Dividing one large file of many sessions among the processes, and putting their outcomes together again."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from itertools import groupby

from rematch_core.api import History, Json, RematchError
from rematch_plugins.history.read import Job, Outcome

LARGE_BYTES = 32 * 1024 * 1024
_SHARES = 16


def divide(job: Job, histories: Mapping[str, History]) -> list[Job]:
    for name, history in histories.items() if job.size >= LARGE_BYTES and not job.only else ():
        with suppress(OSError, RematchError):  # reading it whole reports the cause
            if hasattr(history, "divisible") and history.divisible(job.path):
                share = replace(job, harness=name, size=job.size // _SHARES, shares=_SHARES)
                return [replace(share, share=number, saved=deepcopy(job.saved)) for number in range(_SHARES)]
    return [job]


def join(jobs: Iterable[Job], outcomes: Iterable[Outcome]) -> Iterator[Outcome]:
    """One outcome for each of the undivided `jobs`."""
    for job, (_, group) in zip(jobs, groupby(outcomes, key=lambda outcome: outcome.job.path), strict=True):
        shares = list(group)
        yield shares[0] if len(shares) == 1 else _joined(job, shares)


def _joined(job: Job, shares: list[Outcome]) -> Outcome:
    saved = deepcopy(job.saved)
    for share in shares:
        _take_changes(saved.setdefault("cursor", {}), job.saved.get("cursor", {}), share.job.saved.get("cursor", {}))
    saved["sealed"] = sorted({call for share in shares for call in share.job.saved.get("sealed", ())})
    # A share that is merely empty is no problem.
    telling = [share for share in shares if not (share.skipped and share.stamp)] or shares
    return Outcome(
        replace(job, harness=shares[0].job.harness, saved=saved),
        stamp=_stamp({share.stamp for share in shares}),
        problem=" ".join(dict.fromkeys(share.problem for share in telling if share.problem)),
        skipped=all(share.skipped for share in shares),
        sessions={key: summary for share in shares for key, summary in share.sessions.items()},
    )


def _stamp(stamps: set[str]) -> str:
    """A file that changed while its shares were read is read again next time."""
    return "" if "" in stamps else stamps.pop() if len(stamps) == 1 else "changed meanwhile"


def _take_changes(merged: Json, before: Json, after: Json) -> None:
    for key, value in after.items():
        if isinstance(value, dict):
            _take_changes(merged.setdefault(key, {}), before.get(key, {}), value)
        elif key not in before or value != before[key]:
            merged[key] = value
