import json
import subprocess

import pytest

from support.places import posix_only


def test_a_setting_can_be_set_read_and_unset(sandbox):
    sandbox.run("config", "set", "model.runner", "none")
    assert sandbox.run("config", "get", "model.runner").stdout == "none\n"
    assert json.loads(sandbox.root.policy.read_text()) == {"model": {"runner": "none"}}
    sandbox.run("config", "unset", "model.runner")
    assert sandbox.json("config")["model"]["runner"] is None


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("exclued", "[]", "did you mean 'exclude'?"),
        ("exclude", "work/client", "full path"),
        ("enabled", "perhaps", "valid boolean"),
        ("disabled_plugins", "nothing", "no plugin named 'nothing'"),
        ("providers.flagger", "nothing", "No plugin provides the flagger 'nothing'"),
    ],
)
def test_a_bad_setting_is_refused_and_changes_nothing(sandbox, key, value, cause):
    assert cause in sandbox.run("config", "set", key, value, status=1).stderr
    assert not sandbox.root.policy.exists()


def test_a_policy_as_people_save_it_is_read_and_a_link_to_it_survives(sandbox):
    sandbox.root.create()
    (real := sandbox.home / "dotfiles.json").write_bytes(
        '\ufeff{\r\n "exclude": ["~/Clientèle"]\r\n}\r\n'.encode()
    )
    sandbox.root.policy.symlink_to(real)
    sandbox.run("off")
    assert sandbox.root.policy.is_symlink()
    assert json.loads(real.read_text()) == {"exclude": ["~/Clientèle"], "enabled": False}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"exclude": [],}', "remove the comma"),
        ('{"exlude": []}', "did you mean 'exclude'?"),
        ('{"format": 2}', "newer"),
    ],
)
def test_a_broken_policy_stops_learning_with_a_message(sandbox, text, cause):
    sandbox.root.create()
    sandbox.root.policy.write_text(text)
    message = sandbox.run("learn", status=1).stderr
    assert "policy.json" in message
    assert cause in message
    assert sandbox.root.policy.read_text() == text


@posix_only
def test_a_reader_that_has_gone_costs_no_traceback(sandbox):
    done = subprocess.run("rematch config | true", shell=True, env=sandbox.env, capture_output=True)
    assert done.stderr == b""
