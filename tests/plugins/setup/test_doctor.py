import json
import shlex
import sys
import time

import pytest

from rematch_claude_code.checkup import CHECKUP
from rematch_core.api import Harness, Input, ToolCall, ToolResult, TurnEnd
from rematch_plugins.setup.doctor.events import missing_from_events
from rematch_plugins.setup.doctor.hosts import check_host
from rematch_plugins.setup.hosts import install_into
from support.claude_files import Child, Transcript


def install(sandbox, name):
    with sandbox.app() as app:
        if not app.settings:
            app.save_settings({"model": {"runner": "none"}, "disabled_plugins": ["builtins"]})
        install_into(app, name)


def checks(sandbox, name):
    with sandbox.app() as app:
        return {
            check.name: check
            for check in check_host(app, name, app.policy, app.sessions.tombstones)
        }


def problems(sandbox):
    report = json.loads(sandbox.run("doctor", "--json", status=1).stdout)
    return [check for check in report["checks"] if check["state"] == "problem"]


def stored_session(sandbox, cwd, session=""):
    transcript = Transcript(cwd, at=time.time() - 1)  # each row comes a second later
    transcript.id = session or transcript.id
    transcript.prompt("hello").save(sandbox.home / ".claude" / "projects" / "shop")


def test_on_a_new_machine_it_points_to_init_and_creates_nothing(sandbox):
    assert "Next: rematch init" in sandbox.run("doctor").stdout
    assert list(sandbox.home.iterdir()) == []


@pytest.mark.parametrize(
    "name", ["claude-code", "codex", "copilot", "gemini", "omp", "opencode", "pi"]
)
def test_the_child_answers_a_test_event_and_the_launchers_stand_in_does_not_pass_for_it(
    sandbox, name
):
    install(sandbox, name)
    found = checks(sandbox, name)
    assert [found[key].state for key in ("install", "child", "events")] == ["ok", "ok", "note"]
    assert not (sandbox.root.traces / name).exists()
    assert not sandbox.root.log_file.exists()
    launcher = sandbox.root.harness(name) / "launch"
    launcher.write_text(
        launcher.read_text().replace(sys.executable, str(sandbox.program("emptied", "exit 1")))
    )
    assert "did not answer" in checks(sandbox, name)["child"].text


def test_a_deleted_python_environment_is_found_and_the_fix_works(sandbox, monkeypatch):
    python = sandbox.folder / "old env" / "python"
    python.parent.mkdir()
    python.symlink_to(sys.executable)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "executable", str(python))
        install(sandbox, "claude-code")
    python.unlink()
    [problem] = problems(sandbox)
    assert f"is gone ({python})" in problem["text"]
    sandbox.run(*shlex.split(problem["fix"])[1:])
    assert checks(sandbox, "claude-code")["child"].state == "ok"


@pytest.mark.parametrize(
    ("output", "state"),
    [
        ("echo '2.1.40 (Claude Code)'", "problem"),
        ("echo 2.1.358", "ok"),
        ("echo 2.10.0", "ok"),
        ("exit 127", "problem"),
    ],
)
def test_a_hosts_version_is_compared_as_numbers(sandbox, output, state):
    sandbox.program("claude", output)
    assert CHECKUP.version()[1::2] == (state, "claude update" * (state == "problem"))


def test_the_latest_real_session_decides_whether_events_arrive(sandbox, shop):
    private = sandbox.repo("private")
    Transcript(shop).prompt("before the install").save(
        sandbox.home / ".claude" / "projects" / "shop"
    )
    with sandbox.app() as app:
        app.save_settings({"exclude": [str(private)], "model": {"runner": "none"}})
    install(sandbox, "claude-code")
    stored_session(sandbox, private)
    assert "Not proven yet" in checks(sandbox, "claude-code")["events"].text
    sandbox.git(private, "worktree", "add", tree := sandbox.folder / "tree")
    stored_session(sandbox, tree)
    assert "Not proven yet" in checks(sandbox, "claude-code")["events"].text
    with Child(sandbox, shop) as child:
        child.start()
        stored_session(sandbox, shop, child.id)
        assert "Events do not arrive" in checks(sandbox, "claude-code")["events"].text
        child.prompt("hello")
    assert checks(sandbox, "claude-code")["events"].state == "ok"
    with sandbox.app() as app:
        app.save_settings(app.settings | {"enabled": False})
        stored_session(sandbox, shop)
        app.save_settings(app.settings | {"enabled": True})
    assert checks(sandbox, "claude-code")["events"].state == "ok"
    stored_session(sandbox, shop)
    (sandbox.home / ".claude" / "skills" / "rematch").unlink()
    assert [(p["name"], p["fix"]) for p in problems(sandbox)] == [
        ("install", "rematch install claude-code"),
        ("events", "rematch install claude-code"),
    ]


def test_an_unreviewed_codex_hook_is_found_with_no_codex_on_the_path(sandbox):
    install(sandbox, "codex")
    assert "does not trust 8 of rematch's 8 hooks" in checks(sandbox, "codex")["trust"].text


def test_a_file_that_does_not_parse_is_one_problem_that_says_what_to_do(sandbox):
    install(sandbox, "codex")
    (sandbox.home / ".codex" / "hooks.json").write_text("{")
    [problem] = [check for check in checks(sandbox, "codex").values() if check.state == "problem"]
    assert "hooks.json is not valid JSON" in problem.text
    assert problem.text.endswith(". Correct that file, then try again.")


def test_a_plugin_that_fails_at_once_or_only_when_used_is_found_and_the_fix_works(sandbox):
    site = sandbox.folder / "site"
    (info := site / "extras-1.0.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: extras\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[rematch]\nearly = early\nlate = late\n")
    (site / "early.py").write_text("import a_library_that_is_gone")
    (site / "late.py").write_text(
        "from rematch_core.api import Command, hookimpl\n"
        "@hookimpl\ndef rematch_commands():\n    yield Command('late', 'late:absent')"
    )
    sandbox.python = sandbox.program(
        "python", f'shift; PYTHONPATH="{site}" exec "{sys.executable}" "$@"'
    )
    early, late = problems(sandbox)
    assert "early, from extras 1.0, is broken: ModuleNotFoundError" in early["text"]
    assert "late:absent does not load" in late["text"]
    sandbox.run(*shlex.split(early["fix"])[1:])
    assert sandbox.run("doctor").stderr == ""


def test_it_runs_when_the_policy_the_snapshot_and_the_database_are_all_damaged(sandbox):
    install(sandbox, "pi")
    for path in (sandbox.root.policy, sandbox.root.snapshot, sandbox.root.database):
        path.write_text("{" * 5000)
    assert [problem["name"] for problem in problems(sandbox)] == ["policy", "database", "child"]
    done = sandbox.run("doctor", "--repair", status=1)
    assert "Nothing was repaired: correct the settings first." in done.stdout
    assert done.stderr.count("\n") == 1
    sandbox.root.policy.unlink()
    assert (
        "is damaged (file is not a database). Run `rematch doctor --repair`."
        in sandbox.run("status", status=1).stderr
    )
    assert "No problem found." in sandbox.run("doctor", "--repair").stdout


def test_every_bundled_adapter_has_a_checkup(sandbox):
    with sandbox.app() as app:
        assert {p.name for p in app.plugins.providers("checkup")} == {
            h.name for h in app.plugins.all(Harness)
        }


SHELL = [ToolCall(id="1", tool="shell", command="ls"), ToolResult(id="1")]
WHOLE = [Input(text="list"), *SHELL, TurnEnd(), TurnEnd()]


@pytest.mark.parametrize(
    ("lost", "missing"),
    [
        (Input, "prompts"),
        (ToolCall, "tool calls"),
        (ToolResult, "tool results"),
        (TurnEnd, "ends of turns"),
    ],
)
def test_it_names_the_kind_of_event_that_only_the_transcript_has(lost, missing):
    live = [record for record in WHOLE if not isinstance(record, lost)]
    assert list(missing_from_events(live, WHOLE)) == [missing]


@pytest.mark.parametrize(
    ("tool", "failed", "missing"),
    [
        ("edit", False, ["paths of edits"]),
        ("shell", False, ["commands of shell calls"]),
        ("edit", True, []),
    ],
)
def test_it_notices_calls_that_ran_with_arguments_that_it_cannot_read(tool, failed, missing):
    records = [ToolCall(id="1", tool=tool), ToolResult(id="1", error=failed)]
    assert list(missing_from_events(records, records)) == missing


@pytest.mark.parametrize(
    ("name", "text"),
    [("managed-mcp.json", "{}"), ("managed-settings.d/a.json", '{"allowManagedHooksOnly": true}')],
)
def test_a_managed_file_is_named_and_no_restart_is_advised(sandbox, shop, name, text):
    install(sandbox, "claude-code")
    file = sandbox.home / "managed" / name
    file.parent.mkdir(parents=True)
    file.write_text(text)
    stored_session(sandbox, shop)
    found = checks(sandbox, "claude-code")
    assert str(file) in found["managed"].text
    assert found["events"].fix.startswith("Ask your administrator")


@pytest.mark.parametrize(
    ("text", "silences"),
    [
        ("allow_managed_hooks_only = true", True),
        ("allow_managed_hooks_only = false", False),
        ("[features]\nhooks = false", True),
        ("[mcp_servers.docs.identity]\ncommand = 'docs'", True),
        ("[mcp_servers.rematch.identity]\ncommand = 'launch'", False),
    ],
)
def test_it_reads_the_requirements_of_codex(sandbox, monkeypatch, text, silences):
    file = sandbox.home / "requirements.toml"
    file.write_text(text)
    monkeypatch.setattr("rematch_codex.managed.requirements_file", lambda: file)
    install(sandbox, "codex")
    assert ("managed" in checks(sandbox, "codex")) == silences
