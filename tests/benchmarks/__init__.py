"""Timings, each beside its baseline. `nox -s bench` runs them; no test asserts one."""
