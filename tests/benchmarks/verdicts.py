"""How often the keep policies and trials are right, in simulation."""

import random
import statistics

from rematch_plugins.counting.keep import DEFAULT, STRICT
from support.simulation import KINDS, run_trial, share_kept

RUNS = 200_000
TRIALS = 20_000


def main():
    for name, policy in (("default", DEFAULT), ("strict", STRICT)):
        shares = ", ".join(f"{share_kept(kind, policy, RUNS):.2%} of {kind}" for kind in KINDS)
        print(f"{name} policy keeps {shares} entries ({RUNS:,} runs each)", flush=True)
    chance = random.Random(1)
    for base in (0.15, 0.35, 0.6):
        for left in (1, 0.5, 0.1):
            trials = [run_trial(chance, base, left) for _ in range(TRIALS)]
            helpful = [sessions for verdict, sessions in trials if verdict == "helpful"]
            median = statistics.median(helpful)
            most = statistics.quantiles(helpful, n=10)[8]
            found = (
                f"helpful in {len(helpful) / TRIALS:.1%}, after a median of {median:.0f} sessions "
                f"(90%: {most:.0f})"
            )
            print(
                f"trial, base rate {base}, entry leaves {left:.0%} of mistakes: {found}", flush=True
            )
