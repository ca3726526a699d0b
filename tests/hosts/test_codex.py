import pytest

from rematch_core.testing.conformance import AdapterConformance
from support.codex import Codex


@pytest.fixture
def host(sandbox, model):
    return Codex(sandbox, model)


class TestConformance(AdapterConformance):
    pass
