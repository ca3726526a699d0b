"""How large a call to a model may be, and making that call."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol, TypeVar, runtime_checkable

from rematch_core.app import App
from rematch_core.base.errors import RematchError
from rematch_core.base.files import Json
from rematch_core.contracts.harness import ModelCall, ModelReply, ModelRunner
from rematch_core.services.costs import Ledger, Rest
from rematch_core.services.model_errors import Cause, NoAnswer, NotNow, Outage, TooLarge, no_answer
from rematch_core.services.model_names import check_identity
from rematch_core.services.processes import TimedOut
from rematch_core.services.router import Router
from rematch_core.traces.routes import Route
from rematch_core.traces.summary import Session

T = TypeVar("T")

#: History may use this much of the daily cap. The rest is kept for what the user is working on.
HISTORY_SHARE = 0.75
#: Thinking shares the output with the answer. It gets its room once the input has `_AMPLE_INPUT`.
_MOST_OUTPUT = 8000
_AMPLE_INPUT = 16_000
_USUAL_OUTPUT = 4000


@dataclass(frozen=True)
class Capacity:
    """What a runner's model can take."""

    #: Input and output together; None if unknown.
    context_tokens: int | None = None
    calls_at_once: int = 4


@runtime_checkable
class StatesCapacity(Protocol):
    """A `ModelRunner` may also have this method."""

    def capacity(self, model: str) -> Capacity:
        """It makes no model call, and does not raise."""


@dataclass(frozen=True)
class RequestLimits:
    """How large one call may be, as `estimate_tokens` counts, and how many may run together."""

    input_tokens: int
    output_tokens: int
    calls_at_once: int


def estimate_tokens(*texts: str) -> int:
    """On the high side: a token is about four bytes of English, and three of Chinese."""
    return sum(len(text.encode(errors="replace")) for text in texts) // 3 + 1


class Models:
    """Routes are found on the app's thread.

    Calls may be made from any, while that one is in no transaction.
    """

    def __init__(self, app: App, *, agreed_tokens: int = 0) -> None:
        """`agreed_tokens` is a cost that the user has just agreed to.

        It is spent outside the daily cap.
        """
        self.policy = app.policy.model
        self.routes = Router(app)
        self._capacities: dict[Route, Capacity] = {}
        self._ledger = Ledger(app.store, self.policy.daily_tokens, agreed_tokens)

    def route(self, session: Session) -> Route | None:
        """None if no model may read the session, or none is there. `routes` says why."""
        stored = self.routes.of(session)
        found = self.routes.model_for(stored) if stored else None
        return found if isinstance(found, Route) else None

    def named_route(self) -> Route | None:
        return self.routes.named()

    def may_send(self, session: Session, route: Route) -> bool:
        return self.routes.may_send(session, route)

    def spent(self) -> int:
        """Tokens charged to the daily cap in the last 24 hours."""
        return self._ledger.spent()

    def left(self, share: float = 1) -> int:
        """Tokens that are left of `share` of the daily cap."""
        return max(int(self.policy.daily_tokens * share) - self.spent(), 0)

    def calls(self) -> list[Json]:
        """The calls of the last 24 hours, newest first."""
        return self._ledger.calls()

    def rest(self, route: Route) -> Rest | None:
        """Until when the route is left alone, after an outage or three failures in a row."""
        return self._ledger.rest(str(route))

    def is_resting(self, route: Route) -> bool:
        return self.rest(route) is not None

    def limits(self, route: Route) -> RequestLimits:
        capacity = self._capacity(route)
        total = min(self.policy.call_tokens, capacity.context_tokens or self.policy.call_tokens)
        output = min(max(total // 4, total - _AMPLE_INPUT), _MOST_OUTPUT)
        # The output is reserved in full, and a small daily cap must still admit a call.
        output = min(output, max(self.policy.daily_tokens // 4, _USUAL_OUTPUT))
        return RequestLimits(total - output, output, capacity.calls_at_once)

    def ask(
        self,
        route: Route,
        purpose: str,
        call: ModelCall,
        read: Callable[[str], T],
        *,
        share: float = 1,
    ) -> T:
        """Make one call within `share` of the daily cap.

        `read` raises `RematchError` for a reply that is unfit.
        """
        runner = self.routes.runner(route.runner)
        if runner is None:
            raise NotNow(f"The model runner {route.runner} is not available.")
        needed = estimate_tokens(call.system, call.prompt) + call.output_tokens
        self._check_size(route, needed)
        reservation = self._ledger.reserve(str(route), purpose, needed, share)
        reported = None
        outcome = NoAnswer.outcome
        try:
            reply = _answer(runner, replace(call, login=route.login))
            reported = reply.tokens if reply.tokens > 0 else None
            outcome = "wrong model"
            check_identity(call, reply)
            outcome = "invalid reply"
            value = read(reply.text)
            outcome = "ok"
            return value
        except NoAnswer as failure:
            reported = failure.tokens
            outcome = failure.outcome
            raise
        finally:
            self._ledger.settle(reservation, reported, outcome)

    def _check_size(self, route: Route, tokens: int) -> None:
        needs = f"The call needs up to {tokens:,} tokens"
        if tokens > self.policy.call_tokens:
            raise TooLarge(f"{needs}, which is over `model.call_tokens`.", tokens=0)
        context = self._capacity(route).context_tokens
        if context and tokens > context:
            remedy = "Give the server a larger context, or choose another model."
            raise TooLarge(f"{needs}, and {route} takes {context:,}. {remedy}", tokens=0)

    def _capacity(self, route: Route) -> Capacity:
        runner = self.routes.runner(route.runner)
        if route not in self._capacities and isinstance(runner, StatesCapacity):
            self._capacities[route] = runner.capacity(route.model)
        return self._capacities.get(route, Capacity())


def _answer(runner: ModelRunner, call: ModelCall) -> ModelReply:
    """However the runner reports a failure, it leaves here with a type."""
    try:
        return runner.ask(call)
    except (NoAnswer, NotNow):
        raise
    except TimedOut as error:
        # Hosts retry an unreachable provider for minutes, so this is how most outages look.
        raise Outage(
            f"{error} If the model is only slow, raise `model.seconds`.", Cause.UNREACHABLE
        ) from error
    except RematchError as error:
        raise no_answer(str(error)) from error
    except OSError as error:
        raise Outage(f"The model runner could not run: {error}", Cause.SETUP) from error
