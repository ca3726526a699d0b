"""What it would cost to read the waiting history now, and asking the user."""

from typing import NamedTuple

import typer

from rematch_core.api import HISTORY_SHARE, App, Route, Run, plural
from rematch_plugins.kit.terminal import say_wrapped
from rematch_plugins.reflection.reflect.calls import AGREED
from rematch_plugins.reflection.reflect.progress import READ, Prompts, pending
from rematch_plugins.reflection.reflect.readers import Readers

#: Reading, grouping and writing together; see the performance page. A short history pays mostly for
#: instructions.
_TOKENS_A_PROMPT = 250
_LEAST_TOKENS = 6000
#: The most that is spent, as a multiple of the estimate.
_MARGIN = 2


class Estimate(NamedTuple):
    prompts: int
    tokens: int
    routes: list[Route]


def estimate(app: App, run: Run, readers: Readers) -> Estimate:
    prompts = Prompts(app)
    digests: set[str] = set()
    routes: dict[Route, None] = {}
    for session in pending(app, run, READ):
        unread = prompts.unread(session.key)
        if unread and readers.will_read(session) and (route := readers.route(session)):
            routes[route] = None
            digests.update(prompt.digest for prompt in unread)
    tokens = _LEAST_TOKENS * len(routes) + _TOKENS_A_PROMPT * len(digests)
    return Estimate(len(digests), round(tokens, -3), list(routes))


def state_cost(app: App, run: Run, *, past_cap: bool, quiet: bool = False) -> int:
    """Say who reads the history, who pays and how much.

    Returns the most that would be spent past the daily cap, or 0 if there is nothing to read.
    """
    readers = Readers(app)
    cost = estimate(app, run, readers)
    if not cost.prompts:
        return 0
    models = readers.models
    reserved = max(
        limits.calls_at_once * (limits.input_tokens + limits.output_tokens)
        for limits in map(models.limits, cost.routes)
    )
    who = "; ".join(dict.fromkeys(map(models.routes.describe, cost.routes)))
    most = _MARGIN * cost.tokens + reserved
    text = f"{plural(cost.prompts, 'prompt')} to read, with {who}: about {cost.tokens:,} tokens"
    if past_cap:
        text += f". It stops at {most:,}, and the daily cap is not used."
    elif cost.tokens > models.left(HISTORY_SHARE):
        text += ". The daily cap will stop it early; `rematch learn --yes` finishes it now."
    else:
        text += ", within the daily cap."
    if not quiet:
        say_wrapped("", text)
    return most


def agree_on_cost(app: App, run: Run, *, ask: bool, agreed: bool, quiet: bool) -> None:
    """With the user's word, the daily cap does not stop the reading."""
    most = state_cost(app, run, past_cap=ask or agreed, quiet=quiet)
    if not most:
        return
    if agreed or (ask and typer.confirm("Read them now?", default=True)):
        run.options[AGREED] = most
    elif ask:
        run.use_model = False
        run.notes.append(
            "While rematch is installed in a host, it reads your history in the "
            "background, within the "
            "daily cap. `rematch config set model.runner none` stops that."
        )
