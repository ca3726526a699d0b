"""A trial on simulated sessions. Its coin is fair, so independent sessions are a true model."""

from rematch_plugins.counting import trial


def run_trial(chance, base, left):
    """The verdict and the sessions that it took, when the entry leaves this share of
    the mistakes.
    """
    seen = []

    def outcomes():
        while True:
            offered = chance.random() < 0.5
            seen.append(offered)
            yield offered, chance.random() < base * (left if offered else 1)

    return trial.verdict(outcomes()), len(seen)
