import signal

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
# A shell starts background jobs with Ctrl-C ignored, and the programs under test would inherit
# that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def shop(sandbox):
    return sandbox.repo("shop", "pnpm-lock.yaml")
