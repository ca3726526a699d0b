"""The omp adapter. What it shares with Pi is in `rematch_harness_kit.pi_family`."""
