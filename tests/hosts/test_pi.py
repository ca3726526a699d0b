import pytest

from rematch_core.testing.conformance import AdapterConformance
from support.pi import Pi


@pytest.fixture
def host(sandbox, model):
    return Pi(sandbox, model)


class TestConformance(AdapterConformance):
    pass
