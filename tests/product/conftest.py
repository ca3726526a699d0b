import pytest

from support.environments import use_inner_environment


@pytest.fixture
def author(sandbox):
    """A sandbox whose rematch can install plugins, with no index, and without changing
    the tests' environment.
    """
    use_inner_environment(sandbox)
    return sandbox
