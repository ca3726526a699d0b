import json
import subprocess

import pytest

from rematch_core.api import Harness, NewerFormat, Root, load_target
from rematch_harness_kit import launcher
from support.places import posix_only


def test_an_installation_made_by_a_newer_rematch_is_left_alone(sandbox):
    with sandbox.app() as app:
        installer = load_target(app.plugins.get(Harness, "pi").installer)
    installer.install(sandbox.root)
    placed = sandbox.root.harness("pi") / "placed.json"
    saved = json.loads(placed.read_bytes())
    placed.write_text(json.dumps(saved | {"format": saved["format"] + 1}))
    for act in (installer.install, installer.uninstall):
        with pytest.raises(NewerFormat):
            act(sandbox.root)
    assert (sandbox.home / ".pi" / "agent" / "extensions" / "rematch-pi.js").exists()


@posix_only
@pytest.mark.parametrize("name", ["my files", "o'brien", 'a "b" $HOME `c`; é'])
def test_a_hook_command_runs_from_any_folder(sandbox, monkeypatch, name):
    root = Root(sandbox.home / name)
    python = sandbox.program(f"{name} python", 'printf "%s\\n" "$@"')
    monkeypatch.setattr(launcher.api, "python_command", lambda module: [str(python), "-m", module])
    path = launcher.write_launcher(root, "codex")
    done = subprocess.run(
        ["sh", "-c", launcher.shell_line(path, "hook")],
        input="",
        capture_output=True,
        encoding="utf-8",
    )
    assert done.stdout.splitlines() == [
        "-m",
        "rematch_core.session",
        str(root.path),
        "codex",
        "hook",
    ]
    assert launcher.interpreter_of(path) == str(python)
