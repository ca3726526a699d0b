"""What models have cost, and what is left for them, in `rematch status`."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache

from rematch_core.api import App, Item, Json, NoModel, Obstacle, Session, StoredRoute, plural
from rematch_plugins.reflection.lessons.store import Lessons
from rematch_plugins.reflection.reflect.progress import READ
from rematch_plugins.reflection.reflect.readers import Readers

_LISTED = 5


def status(app: App) -> Iterator[Item]:
    readers = Readers(app)
    policy = app.policy.model
    calls = readers.models.calls()
    spent = readers.models.spent()
    exhausted = readers.attempts.exhausted()
    obstacle_of = cache(readers.models.routes.obstacle)
    sessions = Counter(
        _standing(readers, obstacle_of, session, exhausted)
        for session in app.sessions.pending(READ)
    )
    unwritten = [lesson for lesson in Lessons(app).listed() if not lesson.entries]
    data: Json = {
        "runner": policy.runner,
        "daily_tokens": policy.daily_tokens,
        "spent_tokens": spent,
        "left_tokens": max(policy.daily_tokens - spent, 0),
        "calls": calls,
        "sessions": {name: sessions[name] for name in ("waiting", "given_up", "no_model")},
        "lessons_to_write": sum(bool(lesson.branch_to_write) for lesson in unwritten),
        "last_error": readers.attempts.last_error(),
    }
    yield Item("\n".join(_lines(data, _why_no_model(app, readers))), "model", data)


def _standing(
    readers: Readers,
    obstacle_of: Callable[[StoredRoute], NoModel | None],
    session: Session,
    exhausted: dict[str, str],
) -> str:
    """Finding a session's model can start its host, so this goes by what the worker last found."""
    routes = readers.models.routes
    stored = None if readers.missing else routes.of(session)
    if stored is None:
        return "no_model"
    if obstacle := obstacle_of(stored):
        return (
            "no_model"
            if obstacle.reason in (Obstacle.SWITCHED_OFF, Obstacle.NO_RUNNER)
            else "off_route"
        )
    route = readers.route(session) if session.key in exhausted else None
    return "given_up" if route and readers.gave_up(session, route) else "waiting"


def _why_no_model(app: App, readers: Readers) -> str:
    runner = app.policy.model.runner
    if readers.missing:
        return f"no plugin provides a {readers.missing[0]}"
    if runner is None:
        return "their host's program is not on the PATH, or they name no provider"
    if runner == "none":
        return "`model.runner` is none"
    known = [provider.name for provider in app.plugins.providers("runner")]
    if runner not in known:
        return f"`model.runner` is {runner}, which is not one of {', '.join([*known, 'none'])}"
    return (
        f"the runner {runner} is not ready: a host must be on the PATH, "
        "and an endpoint needs model.url and model.name"
    )


def _lines(data: Json, why_no_model: str) -> Iterator[str]:
    calls = data["calls"]
    sessions = data["sessions"]
    failed = sum(call["outcome"] not in ("ok", "unfinished") for call in calls)
    yield (
        "Model calls in the last 24 hours: "
        f"{len(calls):,}{f' ({failed:,} failed)' if failed else ''}; "
        f"{data['spent_tokens']:,} of {data['daily_tokens']:,} tokens spent, "
        f"{data['left_tokens']:,} left"
    )
    if (agreed := sum(call["tokens"] for call in calls) - data["spent_tokens"]) > 0:
        yield f"  and {plural(agreed, 'token')} that you agreed to outside the daily cap"
    for call in calls[:_LISTED]:
        at = time.strftime("%H:%M", time.localtime(call["at"]))
        yield (
            f"  {at}  {call['purpose']}, {call['route']}: {plural(call['tokens'], 'token')}, "
            f"{call['outcome']}"
        )
    if sessions["waiting"]:
        yield f"Still to reflect on: {plural(sessions['waiting'], 'session')}"
    if data["lessons_to_write"]:
        yield f"Still to write: {plural(data['lessons_to_write'], 'lesson')}"
    if sessions["given_up"]:
        yield (
            f"Failed three times: {plural(sessions['given_up'], 'session')}. "
            "`rematch reflect --retry` tries again."
        )
    if data["last_error"]:
        yield f"Last failure: {data['last_error']}"
    if sessions["no_model"]:
        yield f"No model for {plural(sessions['no_model'], 'session')}: {why_no_model}."
