import json
import os

import pytest

from rematch_core.api import Harness, load_target
from rematch_core.testing import open_terminal
from support.claude_files import Transcript
from support.reflection import on_endpoint

HOSTS = ("claude-code", "codex", "copilot", "gemini", "omp", "opencode", "pi")
BUILTINS = (
    "context-unit-retrieval",
    "self-review",
    "stuck-detector",
    "timely-reminder",
    "tool-output-truncation",
)


def tree(folder):
    found = [path for path in folder.rglob("*") if path.is_symlink() or path.is_file()]
    return {path: os.readlink(path) if path.is_symlink() else path.read_bytes() for path in found}


@pytest.fixture
def history(sandbox, shop):
    for _ in range(2):
        Transcript(shop).corrected().save(sandbox.home / ".claude" / "projects" / "shop")


@pytest.mark.usefixtures("history")
def test_unattended_it_installs_learns_and_ends_on_what_is_repeated(sandbox):
    sandbox.program("codex", "echo codex-cli 0.9.0")
    for program in sandbox.bin.glob("rematch*"):
        program.unlink()
    output = sandbox.run("init", "--yes").stdout
    lessons = output.partition("Left to do")[2].partition("You keep repeating:")[2]
    assert "no, use pnpm here, not npm\n     Said 2 times in 2 sessions" in lessons
    assert "200,000 tokens a day" in output
    left = output.partition("Left to do")[2]
    assert "Hooks need review" in left
    assert "codex 0.9.0 is too old" in left
    assert "to your PATH" in left
    assert sandbox.json("status")["installed"] == ["claude-code", "codex"]
    pending = {name: entry["pending"] for name, entry in sandbox.entries().items()}
    assert pending == dict.fromkeys(BUILTINS, "hook") | {"use-pnpm": None}


@pytest.mark.usefixtures("history")
def test_a_dry_run_and_a_run_with_no_terminal_change_nothing(sandbox):
    before = tree(sandbox.home)
    assert "Link ~/.claude/skills/rematch" in sandbox.run("init", "--dry-run").stdout
    assert "--yes" in sandbox.run("init", status=1).stderr
    assert (tree(sandbox.home), sandbox.root.path.exists()) == (before, False)


def test_with_no_host_it_says_what_to_do(sandbox):
    assert "rematch init --harness NAME" in sandbox.run("init", "--yes", status=1).stderr


@pytest.mark.usefixtures("history")
def test_one_hosts_broken_file_stops_only_that_host_and_other_history_stays_unread(sandbox):
    (sandbox.home / ".codex").mkdir()
    (sandbox.home / ".codex" / "config.toml").write_text("model = ")
    options = ["--harness", "codex", "--harness", "pi", "--approve-builtins", "--no-model"]
    assert (
        "config.toml is not valid TOML" in sandbox.run("init", "--yes", *options, status=1).stdout
    )
    status = sandbox.json("status")
    assert (status["installed"], status["pending"], status["traces"]["sessions"]) == (["pi"], 0, 0)
    assert json.loads(sandbox.root.policy.read_text()) == {"model": {"runner": "none"}}


def answer(sandbox, shop, *answers):
    """The screen after `init`, given each question's start and the key that answers it."""
    command = ["sh", "-c", "rematch init; echo exit $?; cat"]
    with open_terminal(sandbox, shop, command, rows=150) as terminal:
        for question, key in answers:
            terminal.see(question)
            terminal.press(key, "Enter")
        terminal.see("exit 0")
        return terminal.screen()


@pytest.mark.usefixtures("history")
def test_three_plain_questions_lead_to_the_lessons(sandbox, shop, model):
    reflector = on_endpoint(sandbox, model)
    reflector.corrections["no, use pnpm here, not npm"] = {}
    questions = ["Set up claude-code?", "Turn them on?", "Let a model read your history now"]
    screen = answer(sandbox, shop, *((question, "y") for question in questions))
    assert screen.count("[Y/n]") == 3
    assert "{" not in screen
    assert "tool-output-truncation" not in screen
    assert "prompts to read, with scripted" in screen.partition(questions[2])[0]
    assert reflector.classified
    assert "You keep repeating" in screen
    assert sandbox.entries()["self-review"]["status"] == "provisional"
    assert "pending" not in sandbox.run("status").stdout
    assert sandbox.json("status")["pending"] == 0


@pytest.mark.usefixtures("history")
def test_a_no_to_hooks_and_model_lasts(sandbox, shop, model):
    reflector = on_endpoint(sandbox, model)
    answer(sandbox, shop, ("Set up", "y"), ("Turn them on?", "n"), ("Let a model read", "n"))
    assert reflector.requests == []
    assert json.loads(sandbox.root.policy.read_text())["model"]["runner"] == "none"
    assert sandbox.entries()["self-review"]["status"] == "retired"


def test_uninstall_with_no_name_leaves_every_host(sandbox):
    for name in ("claude-code", "pi"):
        sandbox.run("install", name)
    sandbox.run("uninstall")
    assert sandbox.json("status")["installed"] == []


def test_one_hosts_broken_file_does_not_keep_rematch_in_the_others(sandbox):
    for name in ("codex", "pi"):
        sandbox.run("install", name)
    (sandbox.home / ".codex" / "config.toml").write_text("model = ")
    assert "still in codex" in sandbox.run("uninstall", status=1).stderr
    assert sandbox.json("status")["installed"] == ["codex"]


@pytest.mark.parametrize("name", HOSTS)
def test_a_plan_names_exactly_what_then_changes(sandbox, name):
    (sandbox.home / ".codex").mkdir()
    (sandbox.home / ".codex" / "config.toml").write_text(
        '[mcp_servers.other]\ncommand = "x --key hunter2"\n'
    )
    with sandbox.app() as app:
        installer = load_target(app.plugins.get(Harness, name).installer)
    own = sandbox.root.harness(name)
    for plan, act in [
        (installer.plan_install, installer.install),
        (installer.plan_uninstall, installer.uninstall),
    ]:
        before = tree(sandbox.home)
        changes = list(plan(sandbox.root))
        assert tree(sandbox.home) == before
        assert not any("hunter2" in change.diff for change in changes)
        act(sandbox.root)
        changed = {
            path
            for path, _ in before.items() ^ tree(sandbox.home).items()
            if path.suffix != ".before-rematch"
        }
        assert {change.path for change in changes} == {
            own if own in path.parents else path for path in changed
        }
        assert list(plan(sandbox.root)) == []


def test_install_and_uninstall_take_dry_run(sandbox):
    assert "+[mcp_servers.rematch]" in sandbox.run("install", "codex", "--dry-run").stdout
    assert list(sandbox.home.iterdir()) == []
    sandbox.run("install", "codex")
    before = tree(sandbox.home)
    assert "-[mcp_servers.rematch]" in sandbox.run("uninstall", "codex", "--dry-run").stdout
    assert tree(sandbox.home) == before
