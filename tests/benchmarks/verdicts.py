"""How often a trial is right, in simulation."""

import random
import statistics

from support.simulation import run_trial

TRIALS = 20_000


def main():
    chance = random.Random(1)
    for base in (0.15, 0.35, 0.6):
        for left in (1, 0.5, 0.1):
            trials = [run_trial(chance, base, left) for _ in range(TRIALS)]
            helpful = [sessions for verdict, sessions in trials if verdict == "helpful"]
            median = statistics.median(helpful)
            most = statistics.quantiles(helpful, n=10)[8]
            print(
                f"trial, base rate {base}, entry leaves {left:.0%} of mistakes: "
                f"helpful in {len(helpful) / TRIALS:.1%}, "
                f"after a median of {median:.0f} sessions (90%: {most:.0f})",
                flush=True,
            )
