"""The test kit. Load its fixtures with `pytest -p rematch_core.testing.fixtures`."""
