"""What it would cost to read the waiting history and write its lessons now, and asking the user."""

from enum import Enum, auto
from typing import NamedTuple

import typer

from rematch_core.api import HISTORY_SHARE, App, Route, Run, plural
from rematch_plugins.kit.terminal import say_wrapped
from rematch_plugins.reflection.reflect.calls import AGREED, Calls
from rematch_plugins.reflection.reflect.group import Grouper
from rematch_plugins.reflection.reflect.progress import READ, Prompts, pending
from rematch_plugins.reflection.reflect.write import Writer

#: Reading, grouping and writing together; see the performance page. A short history pays mostly for
#: instructions.
_TOKENS_A_PROMPT = 250
_LEAST_TOKENS = 6000
#: For a lesson that has been found already: its gist, its quotes and calls, and its entry.
_TOKENS_A_LESSON = 600
#: The most that is spent, as a multiple of the estimate.
_MARGIN = 2


class Consent(Enum):
    """Whether the history may be finished past the daily cap."""

    GIVEN = auto()
    TO_ASK = auto()
    #: Nobody is there to ask, so the cap holds.
    ABSENT = auto()


class Estimate(NamedTuple):
    prompts: int
    #: Those that have been found, and are yet to be grouped or written.
    lessons: int
    tokens: int
    routes: list[Route]

    @property
    def work(self) -> str:
        parts = []
        if self.prompts:
            parts.append(f"{plural(self.prompts, 'prompt')} to read")
        if self.lessons:
            parts.append(f"{plural(self.lessons, 'lesson')} to finish")
        return " and ".join(parts)


def estimate(app: App, run: Run, calls: Calls) -> Estimate:
    prompts = Prompts(app)
    readers = calls.readers
    digests: set[str] = set()
    routes: dict[Route, None] = {}
    for session in pending(app, run, READ):
        unread = prompts.unread(session.key)
        route = readers.route(session) if unread else None
        if route and not readers.gave_up(session, route):
            routes[route] = None
            digests.update(prompt.digest for prompt in unread)
    lessons = {lesson.id: route for lesson, route, _ in Grouper(app, calls).waiting()}
    for (route, _), unwritten in Writer(app, calls).waiting(lambda lesson: True).items():
        lessons |= {lesson.id: route for lesson in unwritten}
    routes |= dict.fromkeys(lessons.values())
    tokens = _LEAST_TOKENS * len(routes)
    tokens += _TOKENS_A_PROMPT * len(digests) + _TOKENS_A_LESSON * len(lessons)
    return Estimate(len(digests), len(lessons), round(tokens, -3), list(routes))


def state_cost(app: App, run: Run, *, past_cap: bool, quiet: bool = False) -> int:
    """Say who learns from the history, who pays and how much.

    Returns the most that would be spent past the daily cap, or 0 if nothing waits for a model.
    """
    calls = Calls(app, run)
    cost = estimate(app, run, calls)
    if not cost.routes:
        return 0
    models = calls.readers.models
    reserved = max(
        limits.calls_at_once * (limits.input_tokens + limits.output_tokens)
        for limits in map(models.limits, cost.routes)
    )
    who = "; ".join(dict.fromkeys(map(models.routes.describe, cost.routes)))
    most = _MARGIN * cost.tokens + reserved
    text = f"{cost.work}, with {who}: about {cost.tokens:,} tokens"
    if past_cap:
        text += f". It stops at {most:,}, and does not count towards the daily cap."
    elif cost.tokens > models.left(HISTORY_SHARE):
        text += ". The daily cap will stop it early; `rematch learn --yes` finishes it now."
    else:
        text += ", within the daily cap."
    if not quiet:
        say_wrapped("", text)
    return most


def agree_on_cost(app: App, run: Run, consent: Consent, *, quiet: bool) -> None:
    """With the user's word, the daily cap does not stop the work."""
    most = state_cost(app, run, past_cap=consent is not Consent.ABSENT, quiet=quiet)
    if not most or consent is Consent.ABSENT:
        return
    if consent is Consent.GIVEN or typer.confirm("Read them now?", default=True):
        run.options[AGREED] = most
    else:
        run.use_model = False
        run.notes.append(
            "While rematch is installed in a host, it reads your history in the "
            "background, within the "
            "daily cap. `rematch config set model.runner none` stops that."
        )
