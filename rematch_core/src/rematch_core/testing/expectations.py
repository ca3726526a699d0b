"""What the conformance suite's tests have in common. A failure says what was wanted."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

import pytest

from rematch_core.declarations import Harness
from rematch_core.testing.host import Host

_Test = TypeVar("_Test", bound=Callable[..., Any])
_EXCERPT = 1500
NO_NPM = {
    "mode": "block",
    "match": {"command": "^npm "},
    "message": "This repository uses pnpm: run pnpm add.",
}


def shows(*capabilities: str) -> Callable[[_Test], _Test]:
    """Mark a conformance test as the proof of these. It runs only where all are declared."""

    def mark(test: _Test) -> _Test:
        vars(test)["shows"] = frozenset(capabilities)
        return test

    return mark


def declared(host: Host) -> frozenset[str]:
    with host.sandbox.app() as app:
        return app.plugins.get(Harness, host.name).capabilities


def expect_sent(request: str, text: str, why: str, times: int | None = 1) -> None:
    """The model's request holds `text` so many times. None is at least once."""
    __tracebackhide__ = True
    found = request.count(text)
    if found == times or (times is None and found):
        return
    wanted = "at least 1" if times is None else times
    ending = request[-_EXCERPT:] or "(there was no request)"
    pytest.fail(f"{why}\nWanted {wanted} of {text!r}, and the model got {found}, in:\n...{ending}")


def expect_unsent(request: str, text: str, why: str) -> None:
    __tracebackhide__ = True
    expect_sent(request, text, why, times=0)


def offered_path(request: str, name: str) -> str:
    """The file that the offer names for a skill."""
    __tracebackhide__ = True
    found = re.search(rf"- {name}: .*? \((/.*?/SKILL\.md)\)", request)
    if found is None:
        pytest.fail(f"`Answer.offer` must reach the model, and name a file for {name}.")
    return found[1]


def ran(host: Host) -> list[str]:
    """The `npm` and `pnpm` commands that really ran."""
    log = host.sandbox.folder / "tmp" / "ran"
    return log.read_text().splitlines() if log.exists() else []
