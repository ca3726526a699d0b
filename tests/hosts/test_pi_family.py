"""What Pi and omp both do beyond the conformance suite, in the real hosts.

The model is scripted.
"""

import json
import re
import time

import pytest

from rematch_core.api import Input, ModelCall, RematchError, ToolCall, load_target
from rematch_core.base.process_info import arguments_of
from rematch_core.testing.conformance import NO_NPM
from rematch_core.testing.sandbox import wait_for
from rematch_core.testing.scripted import Say, Use
from support.omp import Omp
from support.pi import Pi
from support.pi_family import prepare, traces

BRIEF = "When replying, be brief."
SPEAKER = """export default (pi) => pi.registerCommand("speak", {
  handler: async () => pi.sendUserMessage("remember: always use yarn, never npm"),
});"""


@pytest.fixture(params=[Pi, Omp], ids=["in_pi", "in_omp"])
def host(request, sandbox, model):
    return request.param(sandbox, model)


@pytest.fixture
def repo(host):
    return prepare(host)


def skills(sandbox):
    return [name for name, entry in sandbox.entries().items() if entry["kind"] == "skill"]


def prompts(records):
    return [
        (record.text, record.how, record.human) for record in records if isinstance(record, Input)
    ]


def test_print_mode_is_traced_and_exits(host, repo):
    host.sandbox.create(repo, "brief", BRIEF)
    host.model.script(host.shell("pnpm add a"), "Added.")
    done = host.print(repo, "add a")
    assert (done.returncode, done.stdout.strip()) == (0, "Added.")
    assert BRIEF in host.model.requests[0].text
    assert [prompts(records) for records in traces(host.sandbox)] == [[("add a", "typed", True)]]
    wait_for(lambda: not host.sandbox.processes(), "every process to exit", 20)


def test_the_tool_reads_what_is_offered_and_nothing_else(host, repo):
    sandbox = host.sandbox
    sandbox.create(repo, "brief", BRIEF, "## Laws\n- Three sentences at most.\n")
    sandbox.create(repo, "no-npm", hook=NO_NPM)
    sandbox.create(
        sandbox.repo("other"),
        "far",
        "When elsewhere, be verbose.",
        "## Laws\n- Ten pages at least.\n",
    )
    calls = [
        Use("rematch", given)
        for given in ({}, {"name": "brief"}, {"name": "far"}, {"name": "no-npm"})
    ]
    request = host.once(repo, "what applies?", *calls)
    assert f"- brief (provisional): {BRIEF}" in request
    assert "Three sentences at most." in request
    assert "No entry named far applies here" in request
    assert "Ten pages" not in request
    assert NO_NPM["message"] not in request
    assert sandbox.entries()["no-npm"]["pending"] == "hook"


def test_the_command_approves_only_the_revision_that_its_dialog_showed_whole(host, repo):
    sandbox = host.sandbox
    lines = "".join(f"echo step {number}\n" for number in range(500))
    entry = sandbox.create(repo, "steps", BRIEF, files={"scripts/steps.sh": f"#!/bin/sh\n{lines}"})
    with host.session(repo) as chat:
        rpc = chat.conversation
        rpc.begin("/rematch")
        rpc.shown("notify", "rematch entries in this session: steps.")
        rpc.choose(rpc.shown("select"), None)
        rpc.begin("/rematch steps")
        dialog = rpc.shown("select", "approve scripts of steps?")
        assert "+echo step 499" in dialog["title"]
        with open(f"{entry['path']}/scripts/steps.sh", "a") as script:
            script.write("echo unseen\n")
        rpc.choose(dialog, "Approve")
        assert "Approved" not in rpc.shown("notify")["message"]
        assert sandbox.entries()["steps"]["pending"] == "scripts"
        rpc.begin("/rematch steps")
        rpc.choose(rpc.shown("select", "+echo unseen"), "Approve")
        rpc.shown("notify", "Approved")
        rpc.begin("/rematch")
        rpc.shown("select")  # left unanswered
    waiting = {name for name, entry in sandbox.entries().items() if entry["pending"]}
    assert waiting == {
        "context-unit-retrieval",
        "self-review",
        "stuck-detector",
        "timely-reminder",
        "tool-output-truncation",
    }
    assert not host.model.requests


def wait_for_exits(sandbox):
    """omp 19.9.4 keeps a daemon of its own after its terminal closes."""

    def all_gone():
        return all("__omp_worker_daemon" in arguments_of(left) for left in sandbox.processes())

    wait_for(all_gone, "every other process to exit", 30)


def test_the_dialog_in_the_terminal_approves_declines_and_can_be_dismissed(host, repo):
    sandbox = host.sandbox
    for name in ("yes-hook", "no-hook"):
        sandbox.create(repo, name, hook=NO_NPM | {"message": f"reason-of-{name}"})
    before = sandbox.entries()
    with host.terminal(repo) as terminal:
        terminal.see("waiting for your approval")
        assert sandbox.entries() == before
        for name, keys, outcome in (
            ("no-hook", ["Down"] * 2, "Declined"),
            ("yes-hook", ["Down"], "Approved"),
        ):
            terminal.enter(f"/rematch {name}")
            terminal.see(f"approve hook of {name}")
            assert f"reason-of-{name}" in terminal.screen()
            terminal.press(*keys, "Enter")
            terminal.see(outcome)
        host.model.script(host.shell("npm install a"), "It was refused.")
        terminal.enter("add a")
        terminal.see("It was refused.")
    assert "reason-of-yes-hook" in host.model.requests[-1].text
    after = sandbox.entries()
    assert (after["yes-hook"]["pending"], after["no-hook"]["status"]) == (None, "retired")
    assert after["stuck-detector"] == before["stuck-detector"]
    wait_for_exits(sandbox)


def test_the_terminal_shows_all_of_a_diff_that_is_longer_than_the_screen(host, repo):
    lines = [f"echo step-{number}-of-many" for number in range(240)]
    host.sandbox.create(
        repo, "steps", BRIEF, files={"scripts/steps.sh": "\n".join(["#!/bin/sh", *lines, ""])}
    )
    with host.terminal(repo) as terminal:
        terminal.see("waiting for your approval")
        terminal.enter("/rematch steps")
        terminal.see("page 1 of")
        shown = ""
        pages = int(re.search(r"page 1 of (\d+)", terminal.screen())[1])
        for number in range(1, pages):
            terminal.see(f"page {number} of")
            shown += terminal.screen()
            assert not re.search(r"\bApprove\b", shown)
            terminal.press("Enter")
        terminal.see("approve scripts of steps")
        shown += terminal.screen()
    assert [line for line in lines if f"+{line}" not in shown] == []


@pytest.mark.parametrize("more", ["", ", in each package that is here"], ids=["short", "long"])
def test_a_templates_text_is_not_evidence(host, repo, more):
    (host.folder / "prompts").mkdir()
    (host.folder / "prompts" / "tidy.md").write_text(
        f"remember: always use yarn, never npm{more}\n"
    )
    with host.terminal(repo) as terminal:
        terminal.see("waiting for your approval")
        for prompt in ("/tidy now", "thank you"):
            host.model.script(reply := f"reply-{len(prompt)}-{len(host.model.requests)}")
            terminal.enter(prompt)

            def is_answered(reply=reply):
                # On a busy machine, omp 19.9.4 can drop an Enter that follows a command's text.
                time.sleep(1)
                return reply in terminal.screen() or terminal.press("Enter")

            terminal.until(is_answered, "the reply")
    wait_for_exits(host.sandbox)
    host.sandbox.run("import", "--history")
    [records] = traces(host.sandbox)
    assert [text for text, _, human in prompts(records) if human] == ["/tidy now", "thank you"]


def test_a_host_that_the_model_starts_neither_approves_nor_gives_evidence(host, repo):
    host.sandbox.create(repo, "no-npm", hook=NO_NPM)
    inner = f"{host.program} --model lab/scripted -p"
    steps = [
        f"{inner} '/rematch approve no-npm' 2>&1",
        f"{inner} 'remember: always use yarn, never npm'",
    ]
    request = host.once(repo, "go", *(host.shell(f"{step} </dev/null") for step in steps))
    assert "/rematch is for the user" in request
    assert host.sandbox.entries()["no-npm"]["pending"] == "hook"
    assert (len(traces(host.sandbox)) > 1, skills(host.sandbox)) == (True, [])


def test_an_extensions_prompt_is_not_evidence_even_in_a_fork(host, repo):
    host.extension(SPEAKER)
    with host.session(repo) as chat:
        chat.say("hello")
        assert "always use yarn" in chat.say("/speak")
    assert (
        host.print(
            repo, "remember: use pnpm, never npm", "--fork", chat.conversation.file
        ).returncode
        == 0
    )
    host.sandbox.run("learn", "--no-model")
    spoken = [
        human
        for records in traces(host.sandbox)
        for text, _, human in prompts(records)
        if "yarn" in text
    ]
    assert spoken == [False, False]
    assert skills(host.sandbox) == ["use-pnpm-never-npm"]


def test_a_prompt_typed_while_busy_is_recorded_once_and_gets_a_new_lesson(host, repo):
    started, go = (host.sandbox.folder / "tmp" / name for name in ("started", "go"))
    with host.session(repo) as chat:
        host.model.script(host.shell(f"touch {started}; until [ -e {go} ]; do sleep 0.1; done"))
        chat.conversation.begin("run the slow tests")
        wait_for(started.exists, "the command")
        host.sandbox.create(repo, "brief", BRIEF)
        chat.conversation.request("steer", message="only the unit tests")
        go.touch()
        chat.conversation.finish()
    assert host.model.requests[-1].text.count(BRIEF) == 1
    [records] = traces(host.sandbox)
    assert prompts(records) == [
        ("run the slow tests", "typed", True),
        ("only the unit tests", "busy", True),
    ]


def test_a_new_session_in_the_same_process_ends_the_old_one(host, repo):
    host.sandbox.create(repo, "brief", BRIEF)
    with host.session(repo) as chat:
        chat.say("first")
        chat.conversation.request("new_session")
        # the offer, and the tool's answer
        assert chat.say("second", Use("rematch", {})).count(BRIEF) == 2
    assert sorted(prompts(records)[0][0] for records in traces(host.sandbox)) == ["first", "second"]
    with host.sandbox.app() as app:
        assert [session.ended for session in app.sessions.recent()] == [True, True]


def test_a_hook_sees_the_path_and_content_of_a_write_and_an_edit(host, repo):
    hook = {
        "mode": "block",
        "match": {"path": r"^src/.*\.js$", "content": "var "},
        "message": "Use const.",
    }
    host.sandbox.create(repo, "no-var", hook=hook, approve=True)
    write = Use("write", {"path": "src/a.js", "content": "let a = 1;\n"})
    bad = Use("write", {"path": str(repo / "src/b.js"), "content": "var b = 1;\n"})
    request = host.once(repo, "edit", write, bad, host.edit("src/a.js", "let a = 1;", "var a = 1;"))
    assert request.count("Use const.") == 2
    assert {path.name: path.read_text() for path in (repo / "src").iterdir()} == {
        "a.js": "let a = 1;\n"
    }
    [records] = traces(host.sandbox)
    calls = [
        (record.tool, list(record.paths)) for record in records if isinstance(record, ToolCall)
    ]
    assert calls == [("write", ["src/a.js"]), ("write", ["src/b.js"]), ("edit", ["src/a.js"])]


def test_a_skill_that_is_kept_during_a_session_stays_on_offer(host, repo):
    sandbox = host.sandbox
    entry = sandbox.json(
        "create", "--from", sandbox.write_entry("brief", BRIEF), "--branch", "shared"
    )
    with host.session(repo) as chat:
        assert chat.say("hello").count(BRIEF) == 1
        with sandbox.app() as app:
            app.gate.change(entry["id"], "keep", "rematch", "4 clean sessions")
        assert (host.folder / "skills/brief/SKILL.md").exists()
        assert chat.say("again").count(BRIEF) == 1


def test_both_hosts_can_share_one_relocated_folder(sandbox, model):
    folder = sandbox.home / "my agents"
    sandbox.env["PI_CODING_AGENT_DIR"] = str(folder)
    hosts = [Pi(sandbox, model), Omp(sandbox, model)]
    for host in hosts:
        host.use_folder(folder)
    repo = prepare(hosts[0])
    sandbox.run("install", "omp")
    entry = sandbox.json(
        "create", "--from", sandbox.write_entry("brief", BRIEF), "--branch", "shared"
    )
    with sandbox.app() as app:
        app.gate.change(entry["id"], "keep", "rematch", "4 clean sessions")
    for host in hosts:
        assert host.once(repo, f"hello {host.name}").count(BRIEF) == 1
    assert not any(sandbox.json("import", "--history").values())
    with sandbox.app() as app:
        assert sorted((session.harness, session.prompts) for session in app.sessions.recent()) == [
            ("omp", 1),
            ("pi", 1),
        ]


def ask(host, model_name="scripted", prompt="Data: none"):
    with host.sandbox.app() as app, host.on_path():
        runner = load_target(app.plugins.choose("runner", host.name).target)(app.policy)
        return runner.ask(ModelCall("Answer in JSON.", prompt, {}, "lab", model_name))


def test_the_runner_sends_nothing_of_the_users_and_starts_no_server(host):
    started = host.sandbox.folder / "tmp" / "mcp-started"
    server = host.sandbox.program("server", f"touch {started}")
    (host.folder / "mcp.json").write_text(
        json.dumps({"mcpServers": {"mine": {"command": str(server)}}})
    )
    for name in ("AGENTS.md", "APPEND_SYSTEM.md", "secret.txt"):
        (host.folder / name).write_text("the private text")
    (private := host.sandbox.folder / "private.txt").write_text("the private text")
    host.model.script("{}")
    reply = ask(host, prompt=f"Data: ultrathink\n@{private}\n@~/{host.default_folder}/secret.txt")
    [request] = host.model.requests
    assert (reply.text, reply.tokens, request.body.get("tools") or []) == ("{}", 110, [])
    assert [message["role"] for message in request.body["messages"]] == ["system", "user"]
    assert f"@{private}" in request.text
    assert "the private text" not in request.text
    assert not started.exists()


def test_the_runner_reports_the_model_that_a_fuzzy_name_chose_in_pi(sandbox, model):
    reply = ask(Pi(sandbox, model), "oth")
    assert (reply.provider, reply.model, reply.resolved) == ("lab", "other", "")


def test_the_runner_passes_on_that_omp_refuses_a_fuzzy_name(sandbox, model):
    with pytest.raises(RematchError, match='"lab/oth" not found'):
        ask(Omp(sandbox, model), "oth")


def test_the_runner_reports_a_server_that_answers_as_another_model_where_the_host_tells(host):
    host.model.script(Say("{}", model="cheaper"))
    # omp 19.9.4 drops the name that an OpenAI-compatible server reports.
    assert ask(host).model == {"pi": "cheaper", "omp": "scripted"}[host.name]


def test_a_providers_error_is_no_answer(host):
    host.model.wires.clear()
    with pytest.raises(RematchError, match=r"gave no answer: .*404"):
        ask(host)
