import json
import subprocess
import sys
import tomllib

import pytest

from rematch_codex.install import INSTALLER
from rematch_core.api import RematchError
from rematch_core.testing.conformance import tree
from support.places import posix_only

THEIRS = {"matcher": "Bash", "hooks": [{"type": "command", "command": "their-guard é"}]}
HOOKS = {
    "compact": json.dumps(
        {"hooks": {"PreToolUse": [THEIRS], "Stop": [], "PreCompact": [THEIRS]}}
    ).encode(),
    "crlf and bom": json.dumps({"hooks": {"Stop": [THEIRS]}}, indent="\t")
    .replace("\n", "\r\n")
    .encode("utf-8-sig"),
    "no events": b'{ "description": "mine", "hooks": {} }',
    "empty": b"",
}
SETTINGS = {
    "comments": (
        b'# mine\nmodel = "a"  # why\n\n[mcp_servers.docs]\ncommand = "d"\n\n# the tui\n[tui]\n'
        b"x = 1\n# end"
    ),
    "crlf and bom": b'\xef\xbb\xbfmodel = "a"\r\nnote = """\r\none\r\n"""\r\n[tui]\r\nx = 1\r\n',
    "inline": b'mcp_servers = { docs = { command = "d" } }\nmodel = "a"\n',
    "dotted": b'mcp_servers.docs.command = "d"\nmodel = "a"\n[tui]\nx = 1\n',
    "scattered": b'[mcp_servers.a]\ncommand = "a"\n[tui]\nx = 1\n[mcp_servers.b]\ncommand = "b"\n',
    "bare table": b'[mcp_servers]\ndocs = { command = "d" }\n',
    "empty table": b"[mcp_servers]\n",
    "only a comment": b"# nothing yet",
    "empty": b"",
}


@pytest.fixture
def home(sandbox):
    (sandbox.home / ".codex").mkdir()
    return sandbox.home / ".codex"


def toml(path):
    return tomllib.loads(path.read_text(encoding="utf-8-sig"))


def round_trip(sandbox, *folders):
    """Install twice and uninstall. Returns the installed hooks and settings."""
    before = tree(folders)
    INSTALLER.install(sandbox.root)
    installed = tree(folders)
    parsed = (
        json.loads((folders[0] / "hooks.json").read_text(encoding="utf-8")),
        toml(folders[0] / "config.toml"),
    )
    INSTALLER.install(sandbox.root)
    assert tree(folders) == installed
    INSTALLER.uninstall(sandbox.root)
    assert tree(folders) == before
    assert not sandbox.root.harness("codex").exists()
    return parsed


def test_install_says_what_is_left_to_do_and_grants_no_trust(sandbox):
    output = sandbox.run("install", "codex").stdout
    assert "Hooks need review" in output
    assert str(sandbox.home / ".codex" / "hooks.json") in output
    assert toml(sandbox.home / ".codex" / "config.toml").keys() == {"mcp_servers"}
    sandbox.run("uninstall", "codex")
    assert not (sandbox.home / ".codex").exists()


@pytest.mark.parametrize("name", HOOKS)
def test_other_tools_hooks_keep_their_places_and_their_bytes(sandbox, home, name):
    (home / "hooks.json").write_bytes(HOOKS[name])
    hooks, _ = round_trip(sandbox, home)
    assert hooks["hooks"]["PreToolUse"][-1]["hooks"][0]["server"] == "rematch"
    for event, groups in json.loads(HOOKS[name] or "{}").get("hooks", {}).items():
        assert hooks["hooks"][event][: len(groups)] == groups


@pytest.mark.parametrize("name", SETTINGS)
def test_settings_gain_one_server_and_get_their_bytes_back(sandbox, home, name):
    (home / "config.toml").write_bytes(SETTINGS[name])
    before = {"mcp_servers": {}} | toml(home / "config.toml")
    _, settings = round_trip(sandbox, home)
    assert settings["mcp_servers"].pop("rematch")["args"] == ["serve"]
    assert settings == before


@pytest.mark.parametrize("name", SETTINGS)
def test_the_users_review_goes_with_the_hooks(sandbox, home, name):
    (config := home / "config.toml").write_bytes(SETTINGS[name])
    INSTALLER.install(sandbox.root)
    with config.open("a") as file:
        for event in ("pre_tool_use", "session_end"):
            key = json.dumps(f"{home / 'hooks.json'}:{event}:0:0")
            file.write(f'\n[hooks.state.{key}]\ntrusted_hash = "sha256:1"\n')
    INSTALLER.uninstall(sandbox.root)
    assert config.read_bytes() == SETTINGS[name]


@pytest.mark.parametrize("name", ["comments", "crlf and bom"])
def test_changes_made_since_install_survive_uninstall(sandbox, home, name):
    config = home / "config.toml"
    hooks = home / "hooks.json"
    config.write_bytes(SETTINGS[name])
    INSTALLER.install(sandbox.root)
    newline = b"\r\n" if "crlf" in name else b"\n"
    later = b"\n# about what follows\n[later]\ny = 2\n".replace(b"\n", newline)
    config.write_bytes(config.read_bytes().replace(b"x = 1", b"x = 1 # new") + later)
    edited = json.loads(hooks.read_text())
    edited["hooks"]["Stop"][0]["hooks"] += THEIRS["hooks"]
    hooks.write_text(json.dumps(edited))
    INSTALLER.uninstall(sandbox.root)
    assert (
        config.read_bytes()
        == SETTINGS[name].replace(b"x = 1", b"x = 1 # new").rstrip() + newline + later
    )
    assert json.loads(hooks.read_text()) == {"hooks": {"Stop": [{"hooks": THEIRS["hooks"]}]}}
    assert sorted(path.name for path in home.iterdir()) == ["config.toml", "hooks.json"]


def test_installing_again_adds_a_new_providers_variable_and_keeps_the_users_own_keys(sandbox, home):
    INSTALLER.install(sandbox.root)
    with (home / "config.toml").open("a") as config:
        config.write(
            'startup_timeout_sec = 5\n# about the provider\n[model_providers.p]\nenv_key = "NEW"\n'
        )
    INSTALLER.install(sandbox.root)
    server = toml(home / "config.toml")["mcp_servers"]["rematch"]
    assert (server["env_vars"][-1], server["startup_timeout_sec"]) == ("NEW", 5)
    INSTALLER.uninstall(sandbox.root)
    assert (
        home / "config.toml"
    ).read_text() == '# about the provider\n[model_providers.p]\nenv_key = "NEW"\n'


@posix_only
def test_a_chain_of_links_stays_and_the_real_file_keeps_its_mode(sandbox, home):
    (dotfiles := sandbox.home / "dot files").mkdir()
    (real := dotfiles / "real.toml").write_bytes(SETTINGS["comments"])
    real.chmod(0o640)
    (dotfiles / "middle").symlink_to("real.toml")
    (home / "config.toml").symlink_to(dotfiles / "middle")
    (home / "hooks.json").symlink_to(dotfiles / "not-there-yet.json")
    assert "rematch" in round_trip(sandbox, home, dotfiles)[1]["mcp_servers"]
    assert real.stat().st_mode & 0o777 == 0o640


def test_a_read_only_file_is_left_for_the_user_to_change(sandbox, home):
    (config := home / "config.toml").write_text('model = "a"\n')
    config.chmod(0o444)
    error = sandbox.run("install", "codex", status=1).stderr
    assert (config.read_text(), (home / "hooks.json").exists()) == ('model = "a"\n', False)
    config.chmod(0o644)
    config.write_text('model = "a"\n' + error.partition(f"In {config}:\n")[2])
    config.chmod(0o444)
    sandbox.run("install", "codex")
    installed = tree([home])
    assert (
        "Remove the hooks and the MCP server" in sandbox.run("uninstall", "codex", status=1).stderr
    )
    assert tree([home]) == installed


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("config.toml", b"[tui]\n[tui]\n", "not valid TOML.*line 2"),
        ("config.toml", b'model = "\xe9"', "not UTF-8"),
        ("config.toml", b"mcp_servers = 3", "must be a table"),
        ("config.toml", b"model_providers = [1]", "must be a table"),
        (
            "config.toml",
            b'[mcp_servers.rematch]\ncommand = "mine"',
            "that this rematch did not add",
        ),
        ("hooks.json", b'{"hooks": {},}', "not valid JSON.*comma"),
        ("hooks.json", b"[]", "must hold a JSON object"),
        ("hooks.json", b'{"hooks": {"Stop": {}}}', "must map each event to a list"),
    ],
)
def test_a_configuration_that_cannot_be_used_is_untouched(sandbox, home, name, content, cause):
    (home / name).write_bytes(content)
    with pytest.raises(RematchError, match=cause) as error:
        INSTALLER.install(sandbox.root)
    assert str(home / name) in str(error.value)
    assert tree([home]) == {home: True, home / name: content}
    assert not sandbox.root.harness("codex").exists()


def test_uninstall_stops_at_a_file_that_no_longer_parses(sandbox, home):
    INSTALLER.install(sandbox.root)
    (home / "config.toml").write_text("[broken")
    before = tree([home])
    assert "not valid TOML" in sandbox.run("uninstall", "codex", status=1).stderr
    assert tree([home]) == before


def test_a_relocated_folder_is_remembered(sandbox, shop):
    sandbox.env["CODEX_HOME"] = str(folder := sandbox.home / "my codex")
    assert str(folder / "config.toml") in sandbox.run("install", "codex").stdout
    del sandbox.env["CODEX_HOME"]
    assert f"installed in {folder}" in sandbox.run("install", "codex", status=1).stderr
    agent = "---\nname: reviewer\ndescription: Reviews.\n---\nReview.\n"
    sandbox.create(shop, "reviewer", kind="agent", files={"AGENT.md": agent}, approve=True)
    assert toml(folder / "agents" / "rematch-reviewer.toml")["developer_instructions"] == "Review."
    sandbox.run("uninstall", "codex")
    assert not folder.exists()
    assert not (sandbox.home / ".codex").exists()


def test_no_credential_is_copied_under_the_root(sandbox, home):
    (home / "config.toml").write_text(
        '[model_providers.p]\nexperimental_bearer_token = "the-token"\nenv_key = "K"\n'
    )
    sandbox.run("install", "codex")
    assert sandbox.files_holding("the-token") == []
    assert "K" in toml(home / "config.toml")["mcp_servers"]["rematch"]["env_vars"]


def test_the_session_child_loads_no_heavy_library():
    heavy = {"pydantic", "yaml", "tomlkit", "tomllib", "zstandard"}
    code = f"import sys, rematch_codex.live; print({heavy} & set(sys.modules))"
    assert (
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
        == "set()\n"
    )
