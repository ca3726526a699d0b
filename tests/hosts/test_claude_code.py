import pytest

from rematch_core.testing.conformance import AdapterConformance
from support.claude_code import ClaudeCode


@pytest.fixture
def host(sandbox, model):
    return ClaudeCode(sandbox, model)


class TestConformance(AdapterConformance):
    pass
