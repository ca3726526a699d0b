"""What macOS and Windows do differently. The tests marked for Windows also run in `nox -s wine`."""

import json
import os
import subprocess
import sys

import psutil
import pytest

from rematch_core.api import Entry, LintContext, RematchError, Root, run_bounded, run_lint
from rematch_core.services.processes import kill_marked
from rematch_core.session.ancestry import session_harness
from rematch_harness_kit.launcher import interpreter_of, launcher_path
from rematch_harness_kit.placement import Placements
from support.claude_files import Transcript
from support.places import posix_only

windows_only = pytest.mark.skipif(os.name != "nt", reason="it needs cmd")


@pytest.fixture
def child(sandbox):
    """A process that looks like a session child."""
    words = ["-m", "rematch_core.session", str(sandbox.root.path), "pi"]
    command = [sys.executable, "-c", "print(flush=True); input()", *words]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=sandbox.env, **pipes) as process:
        process.stdout.readline()
        yield process
        process.kill()


def fail_every_other_time(monkeypatch, method, error):
    real = getattr(psutil.Process, method)
    failed = set()

    def ask(process):
        failed.symmetric_difference_update({process.pid})
        if process.pid in failed:
            raise error
        return real(process)

    monkeypatch.setattr(psutil.Process, method, ask)


@pytest.mark.parametrize("error", [SystemError, OSError])
def test_a_session_child_is_known_though_psutil_fails_at_times(sandbox, child, monkeypatch, error):
    fail_every_other_time(monkeypatch, "cmdline", error)
    assert session_harness(sandbox.root, psutil.Process(child.pid)) == "pi"


@pytest.mark.parametrize("error", [SystemError, OSError])
def test_a_marked_process_is_ended_though_psutil_fails_at_times(sandbox, child, monkeypatch, error):
    fail_every_other_time(monkeypatch, "environ", error)
    kill_marked("HOME", str(sandbox.home))
    assert child.wait(30) != 0


@posix_only
def test_a_link_is_ours_though_its_target_is_reported_with_a_prefix(sandbox, monkeypatch):
    place = sandbox.home / "link"
    placements = Placements(sandbox.root, "pi")
    placements.link(place, sandbox.bin)
    real = os.readlink
    monkeypatch.setattr(os, "readlink", lambda path: "\\\\?\\" + real(path))
    placements.link(place, sandbox.bin)
    placements.remove_all()
    assert not place.is_symlink()


@pytest.mark.parametrize("folder", ["R&D", "José (50% off)"])
def test_the_launcher_passes_an_event_on_from_any_root(sandbox, folder):
    sandbox.root = Root(sandbox.home / folder)
    sandbox.env["REMATCH_HOME"] = str(sandbox.root.path)
    sandbox.run("install", "claude-code")
    launcher = launcher_path(sandbox.root, "claude-code")
    assert interpreter_of(launcher) == sys.executable
    event = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "ping"}) + "\n"
    command = [str(launcher), "serve"]
    done = run_bounded(command, stdin=event, cwd=sandbox.home, env=sandbox.env, seconds=120)
    assert json.loads(done.stdout)["result"] == {}  # the stand-in for Python would say more


def test_learn_reads_a_history_in_this_systems_own_paths_and_encoding(sandbox, shop):
    for _ in range(2):
        transcript = Transcript(shop).prompt("add a parser")
        transcript.prompt("remember: always write “café” with an accent in menus")
        transcript.save(sandbox.home / ".claude" / "projects" / "shop")
    assert "“café” with an accent" in sandbox.run("learn", "--no-model", cwd=shop).stdout


def test_an_entry_passes_lint_where_nothing_names_the_user(sandbox, monkeypatch):
    """As on Windows, under a host that clears the environment."""
    monkeypatch.setitem(sys.modules, "pwd", None)
    entry = Entry.read(sandbox.write_entry("plan", "When planning, list the steps."))
    with sandbox.app() as app:
        assert list(run_lint(app.plugins, entry, LintContext())) == []


def echo_through_script(sandbox, *words):
    """As npm installs a host."""
    (sandbox.home / "R&D").mkdir()
    script = sandbox.home / "R&D" / "host.cmd"
    script.write_text(f'@"{sys.executable}" "%~dp0echo.py" %*\n')
    script.with_name("echo.py").write_text("import json, sys; print(json.dumps(sys.argv[1:]))")
    command = [str(script), *words]
    done = run_bounded(command, stdin="", cwd=sandbox.home, env=sandbox.env, seconds=120)
    return json.loads(done.stdout)


@windows_only
@pytest.mark.parametrize(
    "word", ["C:\\R&D\\a", "C:\\a b\\", '{"a": "b|c > d"}', '{"a": "\\"&"}', "", "a^b"]
)
def test_a_cmd_script_gets_an_argument_unchanged(sandbox, word):
    assert echo_through_script(sandbox, word, "last") == [word, "last"]


@windows_only
@pytest.mark.skipif("WINEDEBUG" in os.environ, reason="Wine's cmd expands a line twice")
def test_a_cmd_script_gets_a_variables_name_and_not_its_value(sandbox):
    assert echo_through_script(sandbox, "%PATH%", "50%") == ["%PATH%", "50%"]


@windows_only
def test_a_line_break_is_refused_since_cmd_would_cut_the_command_there(sandbox):
    with pytest.raises(RematchError, match="line break"):
        echo_through_script(sandbox, "a\nb")
