"""`doctor` against the real hosts."""

import json
import shlex
import shutil
import subprocess
from contextlib import closing

import pytest

from rematch_claude_code.checkup import CHECKUP
from rematch_core.api import Input, read_part
from support.claude_code import ClaudeCode
from support.codex import Codex
from support.copilot import Copilot
from support.gemini import Gemini
from support.omp import Omp
from support.opencode import OpenCode
from support.pi import Pi


def install(sandbox, model, kind):
    host = kind(sandbox, model)
    sandbox.run("config", "set", "model.runner", "none")
    sandbox.run("install", host.name)
    return host


def states(host):
    with host.on_path():
        checks = json.loads(host.sandbox.run("doctor", "--json", status=None).stdout)["checks"]
    return {check["name"]: check["state"] for check in checks if check["subject"] == host.name}


@pytest.mark.parametrize("kind", [ClaudeCode, Copilot, Gemini, Omp, OpenCode, Pi])
def test_it_tells_a_session_that_reported_from_one_that_did_not(sandbox, model, shop, kind):
    host = install(sandbox, model, kind)
    host.once(shop, "hello", "Hello.")
    assert states(host) == dict.fromkeys(("version", "install", "child", "events"), "ok")
    sandbox.env["REMATCH_OFF"] = "1"
    model.script("Hello.")
    if kind is OpenCode:
        host.run(shop, "hello again")
    else:
        host.once(shop, "hello again", "Hello.")
    assert states(host)["events"] == "ok"
    shutil.rmtree(sandbox.root.unrecorded)  # now it is a session that never reached rematch
    assert states(host) == {"version": "ok", "install": "ok", "child": "ok", "events": "problem"}


@pytest.mark.parametrize(
    "settings", [{"disableAllHooks": True}, {"enabledPlugins": {"rematch@skills-dir": False}}]
)
def test_it_names_the_setting_that_silences_claude_code(sandbox, model, shop, settings):
    host = install(sandbox, model, ClaudeCode)
    (sandbox.home / ".claude" / "settings.json").write_text(json.dumps(settings))
    host.once(shop, "hello", "Hello.")
    assert [name for name, state in states(host).items() if state == "problem"] == [
        "hooks",
        "events",
    ]


def test_it_finds_codex_hooks_that_were_never_trusted_or_have_changed_since(sandbox, model, shop):
    host = install(sandbox, model, Codex)
    model.script("Hello.")
    host.exec(shop, "hello")
    assert [name for name, state in states(host).items() if state == "problem"] == [
        "trust",
        "events",
    ]
    host.once(shop, "hello", "Hello.")
    assert set(states(host).values()) == {"ok"}
    # As after an upgrade: the review was of an earlier definition.
    hooks = host.home / "hooks.json"
    hooks.write_text(hooks.read_text().replace('"timeout": 3', '"timeout": 2'))
    with closing(host.server(shop)) as server:
        server.trust_hooks(shop)
    sandbox.run("install", "codex")
    assert states(host)["trust"] == "problem"


SKILLS_DIR = [{"source": "skills-dir"}]
MANAGED = {
    "hooks off": ({"disableAllHooks": True}, False),
    "managed hooks only": ({"allowManagedHooksOnly": True}, False),
    "plugin off": ({"enabledPlugins": {"rematch@skills-dir": False}}, False),
    "no marketplace": ({"strictKnownMarketplaces": []}, False),
    "our marketplace": ({"strictKnownMarketplaces": SKILLS_DIR}, True),
    "blocked marketplace": ({"blockedMarketplaces": SKILLS_DIR}, False),
    "no server": ({"allowedMcpServers": []}, False),
    "our server": ({"allowedMcpServers": [{"serverCommand": ["LAUNCHER", "serve"]}]}, True),
    "denied server": ({"deniedMcpServers": [{"serverCommand": ["LAUNCHER", "serve"]}]}, False),
}


UNSHARE = shutil.which("unshare")
MOUNT = shutil.which("mount")


def manage(host, settings):
    """The host reads only /etc/claude-code, so it gets a view of /etc that no one else sees."""
    sandbox = host.sandbox
    managed = sandbox.home / "managed"
    managed.mkdir()
    launcher = sandbox.root.harness(host.name) / "launch"
    text = json.dumps(settings).replace("LAUNCHER", str(launcher))
    (managed / "managed-settings.json").write_text(text)
    (sandbox.folder / "etc" / "claude-code").mkdir(parents=True)
    layers = f"lowerdir={sandbox.folder}/etc:/etc"
    overlay = shlex.join([str(MOUNT), "-t", "overlay", "-o", layers, "overlay", "/etc"])
    bind = shlex.join([str(MOUNT), "--bind", str(managed), "/etc/claude-code"])
    view = [UNSHARE, "--mount", "sh", "-c", f'{overlay} && {bind} && exec "$@"', "sh"]
    if not UNSHARE or subprocess.run([*view, "true"], capture_output=True).returncode:
        pytest.skip("it needs a mount namespace")
    line = shlex.join([*view, str(host.program)])
    host.program = sandbox.program("managed-claude", f'exec {line} "$@"')


@pytest.mark.parametrize(("settings", "works"), MANAGED.values(), ids=MANAGED)
def test_it_names_just_those_managed_settings_that_silence_claude_code(
    sandbox, model, shop, settings, works
):
    host = install(sandbox, model, ClaudeCode)
    manage(host, settings)
    host.once(shop, "hello", "Hello.")
    parts = sandbox.root.traces.glob(f"{host.name}/*/live.jsonl")
    assert any(isinstance(record, Input) for part in parts for record in read_part(part)) == works
    named = [check.name for check in CHECKUP.settings_checks(sandbox.root)]
    assert named == ([] if works else ["managed"])


def work(host, repo):
    with host.session(repo) as chat:
        chat.say("hello")
        chat.say("list", host.shell("ls"), host.write("a.txt", "a"))
        chat.say("thanks")


@pytest.mark.parametrize("kind", [ClaudeCode, Codex, Omp, OpenCode, Pi])
def test_it_misses_nothing_in_a_working_session(sandbox, model, shop, kind):
    host = install(sandbox, model, kind)
    work(host, shop)
    assert states(host)["events"] == "ok"


def test_it_notices_a_host_that_has_stopped_sending_one_event(sandbox, model, shop):
    host = install(sandbox, model, ClaudeCode)
    file = sandbox.root.harness(host.name) / "plugin" / "hooks" / "hooks.json"
    whole = file.read_text()
    hooks = json.loads(whole)
    del hooks["hooks"]["PreToolUse"]
    file.write_text(json.dumps(hooks))
    work(host, shop)
    file.write_text(whole)
    with host.on_path():
        assert "the host reported no tool calls." in sandbox.run("doctor", status=1).stdout
