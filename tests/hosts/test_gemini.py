from contextlib import closing

import pytest

from rematch_core.api import Firing, ModelCall, ToolCall
from rematch_core.testing import AdapterConformance, Use
from rematch_core.testing.conformance import tree
from rematch_core.testing.expectations import NO_NPM, ran
from rematch_gemini.runner import GeminiRunner
from support.acp import AcpConversation
from support.gemini import Gemini, generate_content

BRIEF = "When replying, be brief."


@pytest.fixture
def host(sandbox, model):
    return Gemini(sandbox, model)


class TestConformance(AdapterConformance):
    pass


def records(sandbox):
    with sandbox.app() as app:
        (session,) = app.sessions.recent()
        return list(app.traces.read(session.key))


class TestGemini:
    repo = AdapterConformance.repo

    def test_a_typed_command_approves_and_calls_no_model(self, host, repo):
        del host.sandbox.env["GEMINI_CLI_NO_RELAUNCH"]  # as users run it, under a second process
        host.sandbox.create(repo, "no-npm", hook=NO_NPM)
        with host.session(repo) as chat:
            terminal = chat.conversation.terminal
            terminal.see("See /rematch.")
            chat.conversation.submit("/rematch-approve no-npm")
            terminal.see("Not approved yet")  # the first go only shows it
            chat.conversation.submit("/rematch-approve no-npm")
            terminal.see("Approved.")
            assert not host.model.requests
            assert NO_NPM["message"] in chat.say("add a", host.shell("npm install a"))

    def test_the_offer_is_made_again_after_a_compression(self, host, repo):
        def full_context(request, say):
            kind, body = generate_content(request, say)
            return kind, body.replace('"promptTokenCount": 100', '"promptTokenCount": 90000')

        summary = "<state_snapshot>Nothing yet.</state_snapshot>"
        host.model.wires[":streamGenerateContent"] = full_context
        host.model.aside = lambda request: summary if ":generateContent" in request.path else None
        host.sandbox.create(repo, "brief", BRIEF)
        with host.session(repo) as chat:
            chat.say("first", " ".join(str(number**3) for number in range(900)))
            chat.say("second")
            chat.conversation.submit("/compress ")
            chat.conversation.terminal.see("compressed from")
            request = chat.say("third")
        assert (summary in request, request.count(BRIEF)) == (True, 1)
        assert host.sandbox.json("status")["traces"]["prompts"] == 3

    def test_a_subagent_is_blocked_and_traced_in_its_parents_session(self, host, repo):
        host.sandbox.create(repo, "no-npm", hook=NO_NPM, approve=True)
        task = Use("invoke_agent", {"agent_name": "generalist", "prompt": "remember: use yarn"})
        done = Use("complete_task", {"result": {"response": "No."}})
        host.once(repo, "delegate", task, host.shell("npm install a"), done)
        trace = records(host.sandbox)
        (call,) = [r for r in trace if isinstance(r, ToolCall) and r.command]
        assert call.agent
        assert [record.denied for record in trace if isinstance(record, Firing)] == [call.id]
        assert ran(host) == []
        assert host.sandbox.json("status")["traces"]["prompts"] == 1

    def test_a_model_call_is_capped_and_leaves_the_users_folder_as_it_was(self, host):
        host.configure(model={"name": "auto"})
        (host.folder / "GEMINI.md").write_text("The user's own memory.")
        before = tree([host.folder])
        host.model.script("{}")
        with host.sandbox.app() as app, host.on_path():
            reply = GeminiRunner(app.policy).ask(ModelCall("Hi.", "Data", {}, output_tokens=777))
        (request,) = host.model.requests
        assert request.body["generationConfig"]["maxOutputTokens"] == 777
        assert "own memory" not in request.text
        assert "flash" in reply.model
        assert (reply.resolved, reply.tokens) == (reply.model, 110)
        assert tree([host.folder]) == before

    def test_under_an_editor_the_user_is_told_that_no_call_is_checked(self, host, repo):
        host.sandbox.create(repo, "brief", BRIEF)
        host.sandbox.create(repo, "no-npm", hook=NO_NPM, approve=True)
        command = [host.program, "--acp", *host.options]
        with closing(AcpConversation(command, repo, host.sandbox.env)) as editor:
            host.model.script(host.shell("npm install a"))
            editor.begin("add a")
            editor.finish()
        assert ran(host) == ["npm install a"], (
            "The host now runs tool hooks there: drop the notice."
        )
        assert BRIEF in host.model.requests[-1].text
        assert "fires no hook for tool calls" in host.sandbox.run("doctor", status=None).stdout
        assert "fires no hook for tool calls" in host.model.requests[-1].text
