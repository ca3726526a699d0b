import subprocess

import pytest

from rematch_core.api import (
    Abort,
    Input,
    ModelCall,
    ModelReply,
    RematchError,
    ToolCall,
    ToolResult,
    Traces,
)
from rematch_core.testing.conformance import NO_NPM, AdapterConformance, ran
from rematch_core.testing.sandbox import wait_for
from rematch_core.testing.scripted import Use
from rematch_opencode.runner import OpenCodeRunner
from support.opencode import OpenCode


@pytest.fixture
def host(sandbox, model):
    return OpenCode(sandbox, model)


class TestConformance(AdapterConformance):
    def test_an_aborted_resumed_and_imported_session_is_one_trace_and_one_vote(
        self, host, repo, monkeypatch
    ):
        """OpenCode stores a failed command as a success, which the totals follow.

        So a read fails here instead.
        """
        shell = host.shell
        failing = host.read(repo / "missing-file")
        monkeypatch.setattr(
            host, "shell", lambda line: failing if line == "cat missing-file" else shell(line)
        )
        super().test_an_aborted_resumed_and_imported_session_is_one_trace_and_one_vote(host, repo)


@pytest.fixture
def repo(host, shop):
    sandbox = host.sandbox
    sandbox.program("npm", f'echo "npm $*" >> "{sandbox.folder}/tmp/ran"')
    sandbox.run("config", "set", "model.runner", "none")
    sandbox.run("install", host.name)
    return shop


def traced(host, chat, kind):
    records = Traces(host.sandbox.root).read(f"opencode/{chat.conversation.id}")
    return [record for record in records if isinstance(record, kind)]


def test_a_subagent_is_traced_in_its_parent_offered_skills_and_blocked(host, repo):
    sandbox = host.sandbox
    fragment = {"AGENTS.fragment.md": "Skip pleasantries."}
    sandbox.create(repo, "no-npm", hook=NO_NPM, approve=True)
    sandbox.create(repo, "tone", "When replying, be brief.", files=fragment, approve=True)
    with host.session(repo) as chat:
        chat.say(
            "delegate",
            host.task("general", "remember: never test"),
            host.shell("npm i a"),
            "Blocked.",
            "Done.",
        )
    inside = host.model.requests[2].text
    assert "This repository uses pnpm" in inside
    assert ("be brief" in inside, "Skip pleasantries." in inside, ran(host)) == (True, False, [])
    assert [(call.tool, bool(call.agent)) for call in traced(host, chat, ToolCall)] == [
        ("task", False),
        ("shell", True),
    ]
    assert [record.text for record in traced(host, chat, Input)] == ["delegate"]
    assert sandbox.json("status")["traces"]["sessions"] == 1


def test_a_subagent_is_listed_only_once_approved_and_in_its_repository_and_denied_once_withdrawn(
    host, repo
):
    sandbox = host.sandbox
    agent = {
        "AGENT.md": (
            "---\nname: critic\ndescription: Finds faults in a diff.\n---\nList every fault.\n"
        )
    }
    sandbox.create(repo, "critic", kind="agent", files=agent)
    assert "Finds faults" not in host.once(repo, "hello")
    sandbox.run("library", "approve", "--yes", "critic")
    assert "Finds faults" not in host.once(sandbox.repo("other"), "hello")
    with host.session(repo) as chat:
        assert (
            chat.say("review", host.task("rematch:critic", "look"), "None.", "Done.").count(
                "Finds faults"
            )
            == 1
        )
        assert "List every fault." in host.model.requests[-2].text
        sandbox.run("library", "disable", "critic")
        assert "rematch:critic is not approved" in chat.say(
            "again", host.task("rematch:critic", "look")
        )


@pytest.mark.parametrize("more", ["", ", in each package that is here"], ids=["short", "long"])
def test_a_commands_template_and_a_shell_escape_are_not_evidence(host, repo, more):
    host.configure(command={"ship": {"template": f"remember: always deploy on Fridays{more}"}})
    with host.session(repo) as chat:
        chat.say("hello", host.shell("cat missing-file"))
        chat.conversation.post("command", {"command": "ship", "arguments": ""})
        # a login shell has its own PATH
        approval = f"{host.sandbox.bin}/rematch library approve --yes stuck"
        refusal = chat.conversation.post("shell", {"agent": "build", "command": approval})
    assert "is for the user, not for an agent" in refusal["parts"][0]["state"]["output"]
    assert [record.text for record in traced(host, chat, Input) if record.human] == [
        "hello",
        "/ship",
    ]
    assert [(result.error, result.unmarked) for result in traced(host, chat, ToolResult)] == [
        (True, True)
    ]
    assert [entry for entry in host.sandbox.entries().values() if entry["kind"] == "skill"] == []


def test_a_rejections_reason_is_learned_once_though_the_session_is_forked(host, repo):
    host.configure(permission={"bash": {"npm *": "ask"}})
    with host.session(repo) as chat:
        conversation = chat.conversation
        host.model.script(host.shell("npm install a"), host.shell("pnpm add a"))
        conversation.begin("add a")
        wait_for(lambda: conversation.call("/permission"), "the question")
        reply = {"reply": "reject", "message": "no, use pnpm here, not npm"}
        conversation.call(f"/permission/{conversation.call('/permission')[0]['id']}/reply", reply)
        conversation.finish()
        parent = [(r.kind, r.id) for r in traced(host, chat, ToolCall)]
        conversation.id = conversation.post("fork")["id"]
        chat.say("thanks")
    assert [(r.kind, r.id) for r in traced(host, chat, ToolCall)] == parent
    assert [(r.how, r.human) for r in traced(host, chat, Input)] == [
        ("typed", True),
        ("rejection", True),
        ("typed", True),
    ]
    assert len(traced(host, chat, Abort)) == 1
    with host.sandbox.app() as app:
        assert len(app.library.find("use-pnpm").evidence) == 1


def test_a_skill_opens_unasked_under_strict_permissions_and_the_guard_follows_workdir(host, repo):
    host.configure(permission={"external_directory": "deny", "*": "ask"})
    host.sandbox.create(
        repo, "release", "When releasing, tag last.", "## Laws\n- The tag follows the changelog.\n"
    )
    [skill] = host.sandbox.root.offered.rglob("SKILL.md")
    erase = Use(
        "bash",
        {"command": "rm -r library", "description": "Tidy", "workdir": str(host.sandbox.root.path)},
    )
    request = host.once(repo, "open it", host.read(skill), erase)
    assert "The tag follows the changelog." in request
    assert "Only the user can change rematch's files" in request


def test_a_kept_skill_is_listed_once_beside_claude_codes_copy_and_when_kept_mid_session(host, repo):
    sandbox = host.sandbox
    trigger = "When committing, don't add a <co-author> line & be brief."
    sandbox.run("install", "claude-code")
    entry = sandbox.json(
        "create", "--from", sandbox.write_entry("no-co-author", trigger), "--branch", "shared"
    )
    with host.session(repo) as earlier:
        earlier.say("hello")
        sandbox.settle()
        with sandbox.app() as app:
            app.gate.change(entry["id"], "keep", "rematch", "4 clean sessions")
        assert (sandbox.home / ".claude" / "skills" / "no-co-author").is_dir()
        assert earlier.say("again").count("When committing, don") == 1
        request = host.once(repo, "hello")
    assert (request.count("When committing, don"), request.count("<name>no-co-author</name>")) == (
        1,
        1,
    )


def test_a_reminder_keeps_the_users_agent_and_model_and_a_summary_gets_no_offer(host, repo):
    hook = {
        "after": {"command": "^npm i"},
        "expect": {"command": "^npm test"},
        "message": "Run the tests now.",
    }
    host.sandbox.create(repo, "test-after-add", hook={"mode": "require", **hook}, approve=True)
    host.sandbox.create(repo, "brief", "When replying, be brief.")
    model = {"providerID": "lab", "modelID": "other"}
    with host.session(repo) as chat:
        host.model.script(host.shell("npm i a"))
        chat.conversation.post(
            "message", {"agent": "plan", "model": model, "parts": [{"type": "text", "text": "add"}]}
        )
        wait_for(lambda: "Run the tests now." in host.model.requests[-1].text, "the reminder")
        chat.conversation.finish()
        last = chat.conversation.call(f"/session/{chat.conversation.id}/message")[-1]["info"]
        assert (last["agent"], last["modelID"]) == ("plan", "other")
        chat.conversation.post("summarize", model)
        assert "be brief" not in host.model.requests[-1].text
        assert "be brief" in chat.say("go on")
    assert [record.text for record in traced(host, chat, Input)] == ["add", "go on"]


def test_a_one_prompt_run_is_traced_to_its_end_and_exports_to_the_same_records(host, repo):
    sandbox = host.sandbox
    sandbox.create(repo, "no-npm", hook=NO_NPM, approve=True)
    host.model.script(host.shell("npm install a"))
    assert host.run(repo, "add a").returncode == 0
    wait_for(lambda: not sandbox.processes(), "every process to exit", 20)
    with sandbox.app() as app:
        [session] = app.sessions.recent()
    assert (session.ended, session.prompts, session.tool_calls, session.model, ran(host)) == (
        True,
        1,
        1,
        "scripted",
        [],
    )
    with (export := sandbox.folder / "export.json").open("wb") as file:
        command = [host.program, "export", session.key.partition("/")[2]]
        subprocess.run(command, cwd=repo, env=sandbox.env, stdout=file, check=True, timeout=90)
    assert not any(sandbox.json("import", "--history", export).values())
    assert len(Traces(sandbox.root).parts(session.key)) == 3


def test_the_runner_overrides_allowed_tools_names_who_answered_and_reports_a_failure(host):
    host.configure(model="lab/other", permission={"bash": "allow"})
    with host.sandbox.app() as app, host.on_path():
        runner = OpenCodeRunner(app.policy)
        reply = runner.ask(ModelCall("Answer {env:HOME}.", "Data: none", {}, output_tokens=321))
        with pytest.raises(RematchError, match="opencode gave no answer"):
            runner.ask(ModelCall("Answer.", "Data: none", {}, "lab", "unknown"))
    assert reply == ModelReply("ok", "lab", "other", "other", 110)
    [request] = host.model.requests
    assert "Answer {env:HOME}." in request.text
    assert (request.body.get("tools"), request.body["max_tokens"]) == (None, 321)
