"""Sessions that wait because their route cannot be reached or told: in `status`, in
`doctor` and in the session.
"""

from collections import Counter
from collections.abc import Iterator

from rematch_core.api import App, Item, NoModel, Obstacle, Router, plural
from rematch_plugins.reflection.reflect.progress import READ


def status(app: App) -> Iterator[Item]:
    waiting = _waiting(app)
    data = [
        {"reason": why.reason, "text": why.text, "sessions": count}
        for why, count in waiting.items()
    ]
    if waiting:
        yield Item("\n".join(_line(why, count) for why, count in waiting.items()), "routes", data)


def doctor(app: App) -> Iterator[Item]:
    for why, count in _waiting(app).items():
        if why.reason is not Obstacle.DECLINED:
            yield Item(
                f"No model can read {plural(count, 'session')}.", "routes", {"fix": why.text}
            )


def digest(app: App) -> Iterator[Item]:
    for why, count in _waiting(app).items():
        if why.reason is not Obstacle.DECLINED:
            yield Item(f"rematch: {_line(why, count)}", f"route {why.text}")


def _line(why: NoModel, count: int) -> str:
    return f"Not sent to a model: {plural(count, 'session')}. {why.text}"


def _waiting(app: App) -> Counter[NoModel]:
    router = Router(app)
    waiting: Counter[NoModel] = Counter()
    if router.has_obstacles():
        routes = Counter(
            router.of(session) for session in app.sessions.pending(READ) if session.prompts
        )
        for stored, count in routes.items():
            why = router.obstacle(stored) if stored else None
            if why and why.reason not in (Obstacle.SWITCHED_OFF, Obstacle.NO_RUNNER):
                waiting[why] += count
    return waiting
