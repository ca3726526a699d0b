"""`doctor` against the real hosts."""

import json
import shutil
from contextlib import closing

import pytest

from support.claude_code import ClaudeCode
from support.codex import Codex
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


@pytest.mark.parametrize("kind", [ClaudeCode, Omp, OpenCode, Pi])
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
