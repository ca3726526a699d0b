"""The Pi adapter. What it shares with omp is in `rematch_harness_kit.pi_family`."""
