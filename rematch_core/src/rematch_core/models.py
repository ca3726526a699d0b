"""Which model may read a session, whether the one that answered is that one, and what calls may cost."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from rematch_core.app import App
from rematch_core.contracts import ModelCall, ModelReply, ModelRunner
from rematch_core.declarations import load_target
from rematch_core.errors import RematchError
from rematch_core.files import Json
from rematch_core.project import is_inside
from rematch_core.store import Schema
from rematch_core.summary import Session

T = TypeVar("T")

DAY = 24 * 3600
#: History may use this much of the daily cap. The rest is kept for what the user is working on.
HISTORY_SHARE = 0.75
#: A model that has not been used for this long may have been withdrawn.
_MODEL_LIFE = 30 * DAY
#: After this many failures in a row the fault is the model's, and not one session's, so the model is rested.
_FAILURES_TO_REST = 3
_REST_SECONDS = 1800

#: It names no session, so forgetting one gives no tokens back, and it holds no text from one.
LEDGER = Schema(
    "models",
    [
        [
            """CREATE TABLE model_calls (
                id INTEGER PRIMARY KEY, at REAL, purpose TEXT, route TEXT, tokens INTEGER, outcome TEXT)""",
            "CREATE INDEX model_calls_by_time ON model_calls (at)",
        ]
    ],
)

_DECORATION = re.compile(r"\[\w+\]$|\.gguf$|[:@-]latest$|-v\d+:\d+$|^(?:[a-z]+\.)?anthropic\.")
_SNAPSHOT = re.compile(r"[-@](20\d\d-?\d\d-?\d\d|[01]\d{2,3})$")


class NotNow(RematchError):
    """No call was made, and none is charged: the day's cap is spent, or the model is being rested."""


@dataclass(frozen=True)
class Route:
    """Whom to ask. An empty provider or model is the runner's default."""

    runner: str
    provider: str = ""
    model: str = ""

    def __str__(self) -> str:
        return " ".join(filter(None, (self.runner, self.provider, self.model)))


def same_model(asked: str, answered: str) -> bool:
    """Names may differ by a folder or vendor before them, a default tag, or a snapshot date that only one has."""
    (first, first_date), (second, second_date) = _name_and_date(asked), _name_and_date(answered)
    return bool(first) and first == second and (first_date == second_date or not (first_date and second_date))


def _name_and_date(model: str) -> tuple[str, str]:
    name = _DECORATION.sub("", re.split(r"[/\\]", model.strip().lower())[-1])
    date = _SNAPSHOT.search(name)
    name = name[: date.start()] if date else name
    return name.replace(".", "-").removesuffix("-0"), date[1].replace("-", "") if date else ""


def _family(model: str) -> str:
    """A host that was pointed at a gateway still records its maker as the provider. Only the model's name shows it."""
    return re.split(r"[^a-z]", _name_and_date(model)[0])[0]


def check_identity(call: ModelCall, reply: ModelReply) -> None:
    names = [name for name in (call.model, reply.resolved) if name] or [reply.model]
    if not any(same_model(name, reply.model) for name in names):
        wanted, answered = names[-1] or "a named model", reply.model or "a model that gave no name"
        raise RematchError(f"{wanted} was asked for, but {answered} answered. See `model.name` in the policy.")
    if call.provider and reply.provider.lower() != call.provider.lower():
        raise RematchError(f"The provider {call.provider} was asked for, but {reply.provider or 'another'} answered.")


def estimate_tokens(*texts: str) -> int:
    """On the high side: a token is about four bytes of English, and three of Chinese."""
    return sum(len(text.encode(errors="replace")) for text in texts) // 3 + 1


class Models:
    def __init__(self, app: App) -> None:
        self.policy = app.policy.model
        self._app = app
        self._excluded = app.policy.excluded_folders()
        self._runners: dict[str, ModelRunner | None] = {}
        self._latest: dict[tuple[str, str, str], str] = {}
        app.store.ensure(LEDGER)

    def route(self, session: Session) -> Route | None:
        """None if no model may read the session, or none is there."""
        if self._is_excluded(session):
            return None
        if self.policy.runner not in (None, session.harness) or (self.policy.runner and self.policy.name):
            return self.named_route()
        # With no provider on record, the host's default could be one that never saw the session.
        if not session.provider:
            return self.named_route()
        if not self._runner(session.harness):
            return None
        return Route(session.harness, session.provider, self._current_model(session))

    def named_route(self) -> Route | None:
        """The runner that the policy names, if it is there."""
        policy = self.policy
        if policy.runner and self._runner(policy.runner):
            return Route(policy.runner, policy.provider or "", policy.name or "")
        return None

    def may_send(self, session: Session, route: Route) -> bool:
        """Whether the session's quotes may join a call. Naming a runner in the policy sends everything to it."""
        same_provider = (session.harness, session.provider) == (route.runner, route.provider)
        same_provider = same_provider and _family(session.model) == _family(route.model)
        return not self._is_excluded(session) and (same_provider or bool(self.policy.runner))

    def spent(self) -> int:
        """Tokens charged in the last 24 hours."""
        return self._app.store.value("SELECT sum(tokens) FROM model_calls WHERE at > ?", time.time() - DAY) or 0

    def calls(self) -> list[Json]:
        """The calls of the last 24 hours, newest first."""
        query = "SELECT at, purpose, route, tokens, outcome FROM model_calls WHERE at > ? ORDER BY id DESC"
        return [dict(row) for row in self._app.store.execute(query, time.time() - DAY)]

    def is_resting(self, route: Route) -> bool:
        query = "SELECT at, outcome FROM model_calls WHERE route = ? ORDER BY id DESC LIMIT ?"
        latest = self._app.store.execute(query, str(route), _FAILURES_TO_REST).fetchall()
        failed = sum(call["outcome"] != "ok" for call in latest)
        return failed == _FAILURES_TO_REST and time.time() - latest[0]["at"] < _REST_SECONDS

    def ask(self, route: Route, purpose: str, call: ModelCall, read: Callable[[str], T], *, share: float = 1) -> T:
        """Make one call within `share` of the daily cap. `read` raises `RematchError` for a reply that is unfit."""
        runner = self._runner(route.runner)
        if runner is None:
            raise NotNow(f"The model runner {route.runner} is not available.")
        tokens = estimate_tokens(call.system, call.prompt)
        row = self._reserve(route, purpose, tokens + call.output_tokens, share)
        outcome = "no answer"
        try:
            reply = runner.ask(call)
            tokens, outcome = max(reply.tokens, 0) or tokens + estimate_tokens(reply.text), "wrong model"
            check_identity(call, reply)
            outcome = "invalid reply"
            value = read(reply.text)
            outcome = "ok"
            return value
        finally:
            self._app.store.execute("UPDATE model_calls SET tokens = ?, outcome = ? WHERE id = ?", tokens, outcome, row)

    def _reserve(self, route: Route, purpose: str, tokens: int, share: float) -> int | None:
        """Charge the most that the call can cost, so that one that is killed halfway stays paid for."""
        if tokens > self.policy.call_tokens:
            raise RematchError(f"The call needs up to {tokens:,} tokens, which is over `model.call_tokens`.")
        store, cap = self._app.store, self.policy.daily_tokens
        with store.transaction():
            if (spent := self.spent()) + tokens > cap * share:
                kept = ", and a quarter is kept for live sessions" if share < 1 else ""
                raise NotNow(f"The daily cap is reached: {spent:,} of {cap:,} tokens are spent{kept}.")
            query = "INSERT INTO model_calls VALUES (NULL, ?, ?, ?, ?, 'unfinished')"
            return store.execute(query, time.time(), purpose, str(route), tokens).lastrowid

    def _is_excluded(self, session: Session) -> bool:
        return any(is_inside(session.cwd, folder) for folder in self._excluded)

    def _runner(self, name: str) -> ModelRunner | None:
        if name not in self._runners:
            self._runners[name] = None
            for provider in self._app.plugins.providers("runner"):
                if provider.name == name:
                    with self._app.warning_on_failure(f"The model runner {name} did not load"):
                        runner: ModelRunner = load_target(provider.target)(self._app.policy)
                        self._runners[name] = runner if runner.available() else None
        return self._runners[name]

    def _current_model(self, session: Session) -> str:
        """The session's own model, or for old history the last of its family used with that harness and provider."""
        if session.model and time.time() - session.last < _MODEL_LIFE:
            return session.model
        key = (session.harness, session.provider, _family(session.model))
        if key not in self._latest:
            query = "SELECT model FROM sessions WHERE harness = ? AND provider = ? AND model != '' ORDER BY last DESC"
            used = (model for (model,) in self._app.store.execute(query, *key[:2]).fetchall())
            self._latest[key] = next((model for model in used if key[2] in ("", _family(model))), "")
        return self._latest[key]
