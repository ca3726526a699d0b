import json
import subprocess
from contextlib import closing

import pytest

from rematch_core.api import Delivery, Firing, Input, ToolCall, ToolResult
from rematch_core.testing.conformance import NO_NPM, TRIGGER, AdapterConformance, ran, teach
from rematch_core.testing.sandbox import wait_for
from rematch_core.testing.scripted import Use
from support.codex import Codex, DirectCodex, is_trusted
from support.pi import Pi

REVIEWER = (
    '---\nname: reviewer\ndescription: Reviews a change.\n---\nRead "all" of the diff \\ twice.\n'
)
BRIEF = "When replying, be brief."


@pytest.fixture
def host(sandbox, model):
    return Codex(sandbox, model)


@pytest.fixture
def repo(host):
    host.sandbox.run("config", "set", "model.runner", "none")
    host.sandbox.run("install", "codex")
    return host.sandbox.repo("shop", "pnpm-lock.yaml")


class TestConformance(AdapterConformance):
    pass


class TestDirectTools:
    """The tests whose course depends on how the model calls its tools."""

    @pytest.fixture
    def host(self, sandbox, model):
        return DirectCodex(sandbox, model)

    repo = AdapterConformance.repo
    test_denial = AdapterConformance.test_a_hook_denies_with_its_reason_only_once_approved
    test_one_trace = (
        AdapterConformance.test_an_aborted_resumed_and_imported_session_is_one_trace_and_one_vote
    )


def traced(sandbox, kind):
    with sandbox.app() as app:
        (session,) = app.sessions.recent()
        return [record for record in app.traces.read(session.key) if isinstance(record, kind)]


def spawn(agent_type, fork_turns="none"):
    task = {
        "task_name": "review",
        "message": "Look at it",
        "agent_type": agent_type,
        "fork_turns": fork_turns,
    }
    return Use("collaboration.spawn_agent", task)


def test_install_grants_no_trust_and_nothing_runs_until_the_user_does(host, repo):
    hooks = host.hooks(repo)
    assert (len(hooks), any(map(is_trusted, hooks))) == (8, False)
    host.exec(repo, "hello")
    assert host.sandbox.json("status")["traces"]["sessions"] == 0
    host.once(repo, "hello")
    host.sandbox.run("install", "codex")
    assert all(map(is_trusted, host.hooks(repo)))


def test_another_tools_hooks_stay_trusted_through_uninstall(host, repo):
    file = host.home / "hooks.json"
    hooks = json.loads(file.read_text())
    hooks["hooks"]["PreToolUse"] += [
        {"hooks": [{"type": "command", "command": f"echo {n}"}]} for n in (1, 2)
    ]
    file.write_text(json.dumps(hooks))
    with closing(host.server(repo)) as server:
        server.trust_hooks(repo)
    host.sandbox.run("uninstall", "codex")
    assert [(hook["command"], is_trusted(hook)) for hook in host.hooks(repo)] == [
        ("echo 1", True),
        ("echo 2", True),
    ]
    assert (host.home / "config.toml").read_text().count("trusted_hash") == 2


def test_no_hook_fails_whatever_the_turn_holds(host, repo):
    with host.session(repo) as chat:
        chat.say(
            "look", host.script("text(await tools.clock__curr_time({}))"), host.shell("false"), ""
        )
        chat.abort("wait")
        chat.say("carry on")
        runs = chat.conversation.hook_runs()
    assert {run["eventName"] for run in runs} >= {
        "sessionStart",
        "preToolUse",
        "postToolUse",
        "stop",
        "interrupt",
    }
    assert [run for run in runs if run["status"] != "completed"] == []
    assert not host.sandbox.root.log_file.exists()


def test_each_call_of_a_script_counts_once_live_and_from_history_alone(host, repo):
    sandbox = host.sandbox
    sandbox.create(repo, "no-npm", hook=NO_NPM, approve=True)
    patch = 'await tools.apply_patch("*** Begin Patch\\n*** {} File: {}\\n{}+x\\n*** End Patch");'
    computed = 'for (const cmd of ["echo a", "false", "echo a"]) await tools.exec_command({cmd});'
    patches = patch.format("Add", "a.txt", "") + patch.format("Update", "gone.txt", "@@\\n")
    host.once(repo, "go", host.shell("npm i"), host.script(computed), host.script(patches))

    def calls():
        failed = {result.id for result in traced(sandbox, ToolResult) if result.error}
        return [
            (call.tool, call.command or call.paths[0], call.id in failed)
            for call in traced(sandbox, ToolCall)
        ]

    commands = [("npm i", True), ("echo a", False), ("false", True), ("echo a", False)]
    expected = [("shell", *command) for command in commands] + [
        ("write", "a.txt", False),
        ("edit", "gone.txt", True),
    ]
    assert calls() == expected
    assert [firing.denied for firing in traced(sandbox, Firing)] == [
        traced(sandbox, ToolCall)[0].id
    ]
    sandbox.env["REMATCH_HOME"] = str(sandbox.home / "fresh")
    sandbox.root = type(sandbox.root)(sandbox.home / "fresh")
    sandbox.run("import", "--history")
    assert calls() == expected


@pytest.mark.parametrize("fork_turns", ["none", "all"])
def test_a_subagent_is_rendered_offered_hooked_and_traced_in_its_parents_session(
    host, repo, fork_turns
):
    sandbox = host.sandbox
    sandbox.create(repo, "reviewer", kind="agent", files={"AGENT.md": REVIEWER}, approve=True)
    sandbox.create(repo, "brief", BRIEF)
    sandbox.create(repo, "no-npm", hook=NO_NPM, approve=True)
    steps = [host.shell("npm i"), host.shell("cat missing"), "Reviewed."]
    asked = []

    def subagent(request):
        if "Message Type: NEW_TASK\nTask name: /root/review" in request.text:
            asked.append(request.text)
            return steps.pop(0)
        return None

    host.model.aside = subagent
    with host.session(repo) as chat:
        chat.say("have it reviewed", host.shell("true"), spawn("rematch-reviewer", fork_turns))
        wait_for(lambda: not steps, "the subagent")
    assert 'Read "all" of the diff \\ twice.' in asked[0]
    assert BRIEF in asked[0]
    assert NO_NPM["message"] in asked[1]
    calls = [(call.command or call.tool, bool(call.agent)) for call in traced(sandbox, ToolCall)]
    assert calls == [("true", False), ("task", False), ("npm i", True), ("cat missing", True)]
    assert [record.text for record in traced(sandbox, Input)] == ["have it reviewed"]
    # only the subagent's own rollout says so
    assert sandbox.json("status")["traces"]["tool_errors"] == 2
    assert not any(sandbox.json("import", "--history").values())


def test_a_subagent_is_rendered_only_while_approved_and_denied_in_other_repositories(host, repo):
    sandbox = host.sandbox
    rendered = host.home / "agents" / "rematch-reviewer.toml"
    sandbox.create(repo, "reviewer", kind="agent", files={"AGENT.md": REVIEWER})
    assert not rendered.exists()
    sandbox.run("library", "approve", "--yes", "reviewer")
    request = host.once(sandbox.repo("other"), "review", spawn("rematch-reviewer"))
    assert "The subagent rematch-reviewer is not approved for this repository." in request
    sandbox.run("library", "disable", "reviewer")
    assert not rendered.exists()


def test_the_status_skill_shows_the_digest_and_calls_no_model(host, repo):
    host.sandbox.create(repo, "brief", BRIEF)
    host.sandbox.create(repo, "no-npm", hook=NO_NPM)
    with host.session(repo) as chat:
        skills = chat.conversation.server.call("skills/list", cwds=[str(repo)])["data"][0]["skills"]
        assert "rematch-status" in [skill["name"] for skill in skills]
        assert chat.say("$rematch-status") == ""
        assert "rematch entries in this session: brief." in chat.conversation.shown()
        request = chat.say("hello")
    assert request.count(BRIEF) == 1
    assert "rematch-status" not in request
    assert [record.text for record in traced(host.sandbox, Input)] == ["hello"]


def test_the_digest_is_shown_to_a_person_once_and_never_to_the_model(host, repo):
    host.sandbox.create(repo, "no-npm", hook=NO_NPM)
    with closing(host.server(repo)) as server:
        server.trust_hooks(repo)
    host.exec(repo, "nobody sees a digest here")
    for is_news in (True, False):
        with host.session(repo) as chat:
            assert "your approval" not in chat.say("hello")
            assert ("See `$rematch-status`" in chat.conversation.shown()) == is_news
    assert host.sandbox.json("status")["traces"]["sessions"] == 3


def test_hooks_hold_in_a_session_that_saves_no_rollout(host, repo):
    host.sandbox.create(repo, "no-npm", hook=NO_NPM, approve=True)
    with closing(host.server(repo)) as server:
        server.trust_hooks(repo)
    host.model.script(host.shell("npm i"))
    host.exec(repo, "--ephemeral", "add it")
    assert NO_NPM["message"] in host.model.requests[-1].text
    assert [call.command for call in traced(host.sandbox, ToolCall)] == ["npm i"]


def test_a_long_offer_and_retrieved_units_arrive_whole_together(host, repo):
    files = {
        f"units/{n}.md": f"Database migration {n}: " + f"step{n} " * 150 + "done." for n in range(7)
    }
    files["AGENTS.fragment.md"] = " ".join(f"rule{n}" for n in range(800))
    host.sandbox.create(repo, "lookup", hook={"mode": "retrieve", "budget": 9000}, approve=True)
    with host.session(repo) as chat:
        chat.say("hello")
        host.sandbox.create(
            repo, "handbook", "When working here, follow the handbook.", files=files, approve=True
        )
        request = chat.say("write a database migration")
    assert [name for name, text in files.items() if text not in request] == []


def test_a_lesson_learned_in_pi_is_offered_and_enforced(host, repo):
    sandbox = host.sandbox
    pi = Pi(host.sandbox, host.model)
    for name in ("npm", "pnpm"):
        sandbox.program(name, f'echo "{name} $*" >> "{sandbox.folder}/tmp/ran"')
    sandbox.run("install", "pi")
    teach(pi, repo)
    assert host.once(repo, "add a", host.shell("npm install a")).count(TRIGGER) == 1
    (hook,) = [
        e["name"]
        for e in sandbox.entries().values()
        if e["kind"] == "hook" and e["branch"] != "shared"
    ]
    sandbox.run("library", "approve", "--yes", hook)
    assert f"(rematch: {hook})" in host.once(repo, "add b", host.shell("npm install b"))
    assert ran(host)[-1] == "npm install a"


def test_the_offer_comes_back_after_compaction(host, repo):
    host.sandbox.create(repo, "brief", BRIEF)
    with host.session(repo) as chat:
        chat.say("hello")
        chat.conversation.server.call("thread/compact/start", threadId=chat.conversation.id)
        chat.conversation.server.until(lambda message: message.get("method") == "turn/completed")
        assert chat.say("again").count(BRIEF) == 1
    assert len([delivery for delivery in traced(host.sandbox, Delivery) if delivery.id]) == 2


def test_a_fork_shares_its_parents_vote(host, repo):
    sandbox = host.sandbox
    sandbox.create(
        repo, "quiet", BRIEF, when={"command": "^echo "}, mistake={"command": "^echo loud"}
    )
    with host.session(repo) as chat:
        chat.say("one", host.shell("echo 1"))
    host.model.script(host.shell("echo 2"))
    host.exec(repo, "fork", chat.conversation.id, "two")
    sandbox.run("count")
    assert sandbox.json("status")["traces"]["sessions"] == 2
    assert sandbox.entries()["quiet"]["counters"]["matched"] == 1


def test_json_output_is_reported_as_not_history(host, repo):
    (output := repo / "run.jsonl").write_text(host.exec(repo, "--json", "hello"))
    done = host.sandbox.run("import", "--history", output, "--json")
    assert (json.loads(done.stdout)["skipped"], "`codex exec --json`" in done.stderr) == (1, True)


def test_a_relocated_folder_is_used_for_hooks_and_history(host):
    sandbox = host.sandbox
    repo = host.sandbox.repo("shop")
    host.home = host.home.rename(sandbox.home / "my codex's")
    sandbox.env["CODEX_HOME"] = str(host.home)
    config = host.home / "config.toml"
    config.write_bytes(b"\xef\xbb\xbf" + config.read_bytes().replace(b"\n", b"\r\n"))
    sandbox.run("config", "set", "model.runner", "none")
    sandbox.run("install", "codex")
    host.once(repo, "hello")
    with sandbox.app() as app:
        (session,) = app.sessions.recent()
    assert (session.live, session.ended, session.provider) == (True, True, "scripted")
    assert not (sandbox.home / ".codex").exists()


def test_the_child_gets_the_variables_that_its_worker_needs(host, repo):
    with host.session(repo) as chat:
        chat.say("hello")
        child = next(
            process
            for process in host.sandbox.processes()
            if "rematch_core.session" in process.cmdline()
        )
        runs = subprocess.run(
            [host.program, "exec", "--ephemeral", "-"],
            input=b"hi",
            cwd=repo,
            env=child.environ() | {"REMATCH_OFF": "1"},
        )
    assert runs.returncode == 0
    assert host.sandbox.json("status")["traces"]["sessions"] == 1
