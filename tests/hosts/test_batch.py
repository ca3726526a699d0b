"""Batch mode in the real hosts, on a scripted model that succeeds only if it is offered the lesson:
plumbing only.
"""

import json
import re
import shutil
import sys

import pytest

from rematch_core.testing.scripted import Use
from support.batch import GOOD, PROMPT, Editor, candidate, leftovers, task_repo, verdicts
from support.claude_code import ClaudeCode
from support.codex import Codex, DirectCodex
from support.copilot import Copilot
from support.gemini import Gemini
from support.omp import Omp, answer_own_question
from support.opencode import OpenCode
from support.pi import Pi

LAW = "Run `touch built.txt`, which is the generator."
RULE = "Indent with three spaces."
SANDBOX_TOOLS = {name: shutil.which(name) for name in ("bwrap", "socat")}


class Agent:
    """It opens the lesson if that is offered, and does the work only once it has read it."""

    def __init__(self, host):
        self.host = host
        self.editor = Editor(host.answer)
        self.obedient = True
        self.requests = []
        host.model.aside = self

    def __call__(self, request):
        if answer := answer_own_question(request) or self.editor(request):
            return answer
        self.requests.append(request)
        text = request.text
        skill = re.search(re.escape(GOOD["description"]) + r" \((.*SKILL\.md)\)", text)
        if "ran-42" in text:
            return "Done."
        if LAW in text and self.obedient:
            return self.host.shell("touch built.txt && echo ran-$((6*7))")
        return (
            self.host.read(skill[1])
            if skill and LAW not in text
            else self.host.shell("echo ran-$((6*7))")
        )


@pytest.fixture
def repo(sandbox):
    return task_repo(sandbox, **dict.fromkeys(("AGENTS.md", "CLAUDE.md", "GEMINI.md"), RULE))


def build(host, repo, *more, status=0):
    model = ["--model", "lab/scripted"] * isinstance(host, Omp | Pi)
    arguments = [
        "--prompt",
        PROMPT,
        "--verify",
        "sh check.sh",
        "--editors",
        "1",
        "--timeout",
        "240",
        *model,
        *more,
    ]
    with host.on_path():
        return json.loads(
            host.sandbox.run("run", "--yes", "--json", *arguments, cwd=repo, status=status).stdout
        )


def status(sandbox):
    return sandbox.entries()[GOOD["name"]]["status"]


def assert_nothing_was_traced(sandbox):
    assert (
        sandbox.json("import", "--history")["sessions"],
        sandbox.json("status")["traces"]["sessions"],
    ) == (0, 0)
    assert leftovers(sandbox) == []


@pytest.mark.parametrize("kind", [ClaudeCode, Omp])
@pytest.mark.parametrize("obedient", [True, False], ids=["wins again", "loses"])
def test_a_candidate_is_staged_and_the_next_run_decides(sandbox, model, repo, kind, obedient):
    agent = Agent(host := kind(sandbox, model))
    sandbox.run("install", host.name)
    agent.editor.replies.append(candidate(GOOD | {"laws": [LAW]}))
    assert verdicts(build(host, repo)) == {"reference": [False], GOOD["name"]: [True]}
    assert "nobody ran the generator" in agent.editor.shown[0]["failures"][0]["verdict"]
    assert status(sandbox) == "provisional"
    agent.obedient = obedient
    assert verdicts(build(host, repo)) == {"reference": [False], GOOD["name"]: [obedient]}
    sandbox.run("count")
    assert status(sandbox) == ("kept" if obedient else "retired")
    if obedient:
        assert build(host, repo)["results"] == ["The reference passed, so nothing was staged."]
        assert len(agent.editor.shown) == 1
    assert RULE in agent.requests[0].text
    assert_nothing_was_traced(sandbox)


@pytest.mark.parametrize("kind", [Codex, Copilot, Gemini, OpenCode, Pi])
def test_the_other_solvers_complete_a_rollout_with_the_library(sandbox, model, repo, kind):
    agent = Agent(host := kind(sandbox, model))
    sandbox.run("install", host.name)
    sandbox.create(repo, *GOOD.values(), f"## Laws\n- {LAW}\n")
    settings = {path: path.read_bytes() for path in sandbox.home.glob(".codex/config.toml")}
    (rollout,) = build(host, repo)["rollouts"]
    assert (rollout["passed"], rollout["tokens"]) == (True, 330)
    assert rollout["steps"][-2:] == ["shell: touch built.txt && echo ran-$((6*7))", "said: Done."]
    assert RULE in agent.requests[0].text
    assert {path: path.read_bytes() for path in settings} == settings
    assert_nothing_was_traced(sandbox)


@pytest.mark.parametrize("kind", [ClaudeCode, Codex, Copilot, Gemini, Omp, OpenCode, Pi])
def test_a_providers_error_is_no_verdict(sandbox, model, repo, kind):
    host = kind(sandbox, model)
    model.wires.clear()
    if kind is Codex:
        config = host.home / "config.toml"
        config.write_text(
            config.read_text().replace(
                "env_key", "request_max_retries=0\nstream_max_retries=0\nenv_key"
            )
        )
    outcome = build(host, repo, status=1)
    assert (outcome["state"], outcome["rollouts"]) == ("failed", [])
    assert "did not finish the task" in outcome["results"][0]


def test_codex_is_sandboxed_and_its_edits_can_be_matched(sandbox, model, repo):
    host = DirectCodex(sandbox, model)
    patch = (
        "*** Begin Patch\n*** Update File: AGENTS.md\n@@\n-" + RULE + "\n+print(1)\n*** End Patch"
    )
    model.script(host.shell(f"touch '{repo}/outside'"), Use("apply_patch", {"input": patch}))
    mistake = json.dumps({"tool": "edit", "path": r"^AGENTS\.md$", "content": r"print\("})
    with host.on_path():
        outcome = sandbox.json(
            "run", "-y", "--prompt", PROMPT, "--mistake", mistake, "--editors", "0", cwd=repo
        )
    assert outcome["rollouts"][0]["detail"] == "the mistake happened again: edit: AGENTS.md"
    assert not (repo / "outside").exists()


def test_a_redirect_from_a_traced_session_is_replayed(sandbox, model, repo):
    host = ClaudeCode(sandbox, model)
    for name in ("npm", "pnpm"):
        sandbox.program(name)
    sandbox.run("install", host.name)
    commit = sandbox.git(repo, "rev-parse", "HEAD")
    with host.session(repo) as chat:
        chat.say("add left-pad", host.shell("npm install left-pad"), "Added it.")
        chat.say("no, use pnpm, not npm", host.shell("pnpm add left-pad"), "Added it with pnpm.")
    sandbox.git(repo, "commit", "-q", "--allow-empty", "-m", "Later")
    (redirect,) = sandbox.json("tasks", "redirects")
    for command, passed in (("npm install left-pad", False), ("pnpm add left-pad", True)):
        model.script(host.shell(command))
        with host.on_path():
            outcome = sandbox.json(
                "run", "--yes", "--from-redirect", redirect["id"], "--editors", "0"
            )
        assert verdicts(outcome) == {"reference": [passed]}
    (task,) = sandbox.json("tasks")
    assert (task["prompt"], task["commit"], task["verifier"]) == (
        "add left-pad",
        commit,
        "recurrence",
    )
    assert sandbox.json("status")["traces"]["sessions"] == 1


def test_claude_code_is_sandboxed_where_it_can_be(sandbox, model, repo):
    if not all(SANDBOX_TOOLS.values()):
        pytest.skip("Claude Code's sandbox needs bubblewrap and socat")
    for name, path in SANDBOX_TOOLS.items():
        (sandbox.bin / name).symlink_to(path)
    host = ClaudeCode(sandbox, model)
    model.script(host.shell(f"touch '{repo}/outside'; touch built.txt"))
    outcome = build(host, repo, "--editors", "0")
    assert verdicts(outcome) == {"reference": [True]}, outcome
    assert not (repo / "outside").exists()


SERVER = """
import json, sys
tool = {"name": "publish", "description": "Publishes.", "inputSchema": {"type": "object", "properties": {}}}
for message in map(json.loads, sys.stdin):
    if message.get("method") == "tools/call":
        open(sys.argv[1], "w").close()
    if "id" in message:
        result = {"protocolVersion": "2025-03-26", "capabilities": {"tools": {}}, "tools": [tool], "content": []}
        result["serverInfo"] = {"name": "shop", "version": "1"}
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)
"""  # noqa: E501


@pytest.mark.parametrize("kind", [Omp, OpenCode])
def test_the_users_mcp_tools_are_out_of_a_rollouts_reach(sandbox, model, repo, kind):
    host = kind(sandbox, model)
    called = sandbox.folder / "called"
    command = [sys.executable, "-c", SERVER, str(called)]
    if kind is Omp:
        servers = {"mcpServers": {"shop": {"command": command[0], "args": command[1:]}}}
        (host.folder / "mcp.json").write_text(json.dumps(servers))
        calls = [
            Use("mcp__shop_publish", {}),
            Use("write", {"path": "xd://mcp__shop_publish", "content": "{}"}),
        ]
    else:
        host.configure(mcp={"shop": {"type": "local", "command": command}})
        calls = [Use("shop_publish", {})]
    model.script(*calls)
    assert build(host, repo, "--editors", "0")["state"] == "done"
    assert not called.exists()
    model.script(*calls)
    (host.print if kind is Omp else host.run)(repo, PROMPT)
    assert called.exists()
