import pytest

from rematch_core.testing.conformance import AdapterConformance
from support.omp import Omp


@pytest.fixture
def host(sandbox, model):
    return Omp(sandbox, model)


class TestConformance(AdapterConformance):
    pass
