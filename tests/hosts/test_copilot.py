import time

import pytest

from rematch_core.api import Firing, ToolCall
from rematch_core.testing import AdapterConformance, Use
from rematch_core.testing.expectations import NO_NPM, ran
from support.copilot import Copilot

BRIEF = "When replying, be brief."


@pytest.fixture
def host(sandbox, model):
    return Copilot(sandbox, model)


class TestConformance(AdapterConformance):
    pass


class TestCopilot:
    repo = AdapterConformance.repo

    def test_in_the_terminal_news_is_shown_and_a_rejections_reason_is_learned(self, host, repo):
        with host.terminal(repo, options=[]) as terminal:
            terminal.see("commands")
            host.model.script(host.shell("npm install a"), "I will not.")
            terminal.enter("add a")
            terminal.see("waiting for your approval")
            terminal.see("what to do differently")
            for _ in range(2):
                time.sleep(0.3)  # keys that come together are taken for a paste
                terminal.press("Down")
            terminal.see("❯ 3.")
            terminal.enter("remember: use pnpm, never npm")
            terminal.see("I will not.")
            terminal.enter("/exit")
            terminal.until(lambda: not terminal.is_open(), "the host to exit")
        host.sandbox.settle()
        assert "waiting for your approval" not in host.model.requests[-1].text
        assert any("pnpm" in name for name in host.sandbox.entries())

    def test_a_subagent_is_offered_skills_blocked_and_traced_in_its_parents_session(
        self, host, repo
    ):
        host.sandbox.create(repo, "brief", BRIEF)
        host.sandbox.create(repo, "no-npm", hook=NO_NPM, approve=True)
        task = {"agent_type": "general-purpose", "name": "helper", "description": "Delegate it"}
        delegate = Use("task", task | {"prompt": "remember: use yarn", "mode": "sync"})
        host.once(repo, "delegate", delegate, host.shell("npm install a"), "No.")
        assert BRIEF in host.model.requests[1].text
        with host.sandbox.app() as app:
            (session,) = app.sessions.recent()
            trace = list(app.traces.read(session.key))
        (call,) = [r for r in trace if isinstance(r, ToolCall) and r.command]
        assert call.agent
        assert [record.denied for record in trace if isinstance(record, Firing)] == [call.id]
        assert ran(host) == []
        assert session.prompts == 1
