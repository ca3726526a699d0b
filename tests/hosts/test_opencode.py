import pytest

from rematch_core.testing.conformance import AdapterConformance
from support.opencode import OpenCode


@pytest.fixture
def host(sandbox, model):
    return OpenCode(sandbox, model)


class TestConformance(AdapterConformance):
    def test_an_aborted_resumed_and_imported_session_is_one_trace_and_one_vote(self, host, repo, monkeypatch):
        """OpenCode stores a failed command as a success, which the totals follow. Here a read is the call that fails."""
        shell, failing = host.shell, host.read(repo / "missing-file")
        monkeypatch.setattr(host, "shell", lambda line: failing if line == "cat missing-file" else shell(line))
        super().test_an_aborted_resumed_and_imported_session_is_one_trace_and_one_vote(host, repo)
