"""An entry's effect as JSON, and in words."""

import math

from rematch_core.api import Json, plural
from rematch_plugins.counting.effect import Effect, Outcome, Rate

_Z = 1.96
MEANINGS = {
    Effect.TOO_EARLY: "too few sessions have put it to the test",
    Effect.NO_OBJECTION: "nothing speaks against it, and nothing shows that it made a difference",
    Effect.HELPED: "the mistake has fallen by more than chance explains",
    Effect.IGNORED: "the mistake keeps recurring",
}


def rate_json(rate: Rate) -> Json:
    """With Wilson's 95% interval."""
    if not rate.opportunities:
        return {"mistakes": 0, "opportunities": 0, "rate": None, "interval": None}
    spread = _Z**2 / rate.opportunities
    middle = (rate.share + spread / 2) / (1 + spread)
    reach = math.sqrt(spread * rate.share * (1 - rate.share) + spread**2 / 4) / (1 + spread)
    interval = [max(0.0, middle - reach), min(1.0, middle + reach)]
    return rate._asdict() | {"rate": rate.share, "interval": interval}


def effect_json(outcome: Outcome) -> Json:
    return {
        "verdict": outcome.effect,
        "before": rate_json(outcome.before),
        "after": rate_json(outcome.after),
        "lately": outcome.lately._asdict(),
    }


def describe_rate(rate: Json) -> str:
    if not rate["opportunities"]:
        return "no session in which it applied"
    sessions = plural(rate["opportunities"], "session")
    return f"{plural(rate['mistakes'], 'mistake')} in {sessions} where it applied"
