"""Files that people edit, nested past any use, are refused by name and left as they are."""

import json
from contextlib import closing

import pytest

from rematch_core.api import RematchError, parse_object, parse_toml
from support.killed import Killer
from support.places import posix_only
from support.scenes import HOSTS

#: One that parsers accept, and one that they run out of stack on.
DEPTHS = (600, 5000)


def nested_json(depth):
    return '{"ext": ' * depth + "1" + "}" * depth


def nested_toml(depth):
    if depth < 1000:
        return f"[{'.'.join('a' * depth)}]\nb = 1\n"
    return f"a = {'[' * depth}{']' * depth}"


@pytest.fixture
def killer(sandbox, shop):
    """Only for its quick starts."""
    with closing(Killer(sandbox, shop)) as killer:
        yield killer


@pytest.fixture
def refused(killer):
    def check(*words):
        done = killer.run(list(map(str, words)))
        assert done.status == 1, done.output[-500:]
        assert "nested too deeply" in done.output
        return done.output

    return check


@pytest.mark.parametrize(
    ("parse", "nested"),
    [(parse_object, nested_json), (parse_toml, lambda depth: nested_toml(depth - 1))],
)
def test_a_hundred_levels_are_read_and_no_more(parse, nested):
    assert parse(nested(100).encode(), "it")
    with pytest.raises(RematchError, match="it is nested too deeply: the limit is 100 levels"):
        parse(nested(101).encode(), "it")


def test_a_number_of_thousands_of_digits_is_refused():
    with pytest.raises(RematchError, match="too many digits"):
        parse_object(b'{"a": ' + b"1" * 5000 + b"}", "it")


@posix_only
def test_a_hosts_settings(sandbox, refused):
    for host, name, nested in (
        ("codex", ".codex/config.toml", nested_toml),
        ("codex", ".codex/hooks.json", nested_json),
        ("opencode", ".config/opencode/tui.jsonc", nested_json),
    ):
        path = sandbox.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        for text in map(nested, DEPTHS):
            path.write_text(text)
            assert str(path) in refused("install", host)
            assert (list(path.parent.iterdir()), path.read_text()) == ([path], text)
        path.unlink()


@posix_only
def test_the_policy(sandbox, refused):
    sandbox.root.create()
    for text in map(nested_json, DEPTHS):
        refused("config", "set", "ext", text)
        assert not sandbox.root.policy.exists()
    for text in map(nested_json, DEPTHS):
        sandbox.root.policy.write_text(text)
        assert "policy.json" in refused("config")
        refused("config", "set", "enabled", "false")
        assert sandbox.root.policy.read_text() == text


@posix_only
def test_an_entrys_files(sandbox, refused):
    for depth in DEPTHS:
        spec = json.dumps({"kind": "skill", "when": {"always": True}})[:-1]
        deep_spec = {"entry.json": f'{spec}, "ext": {nested_json(depth)}}}'}
        folder = sandbox.write_entry("deep", "When replying, be brief.", files=deep_spec)
        assert "entry.json" in refused("create", "--from", folder)
        header = f"description: When replying, be brief.\nmetadata: {'[' * depth}{']' * depth}"
        folder = sandbox.write_entry("deep", files={"SKILL.md": f"---\n{header}\n---\nBe brief.\n"})
        assert "SKILL.md" in refused("lint", folder)
        refused("create", "--from", folder)
        refused("import", "--forge", folder)


@posix_only
@pytest.mark.parametrize("depth", DEPTHS)
def test_settings_that_rematch_only_reads_crash_nothing(sandbox, shop, killer, depth):
    for host in HOSTS:
        assert killer.run(["install", host]).status == 0
    names = """.claude/settings.json .claude.json .codex/hooks.json .codex/auth.json
    .gemini/settings.json .copilot/settings.json .copilot/config.json .pi/agent/settings.json
    .omp/agent/config.yml .config/opencode/opencode.jsonc .config/opencode/tui.jsonc"""
    for name in names.split():
        (sandbox.home / name).write_text(nested_json(depth))
    (sandbox.home / ".codex" / "config.toml").write_text(nested_toml(depth))
    (shop / "opencode.json").write_text(nested_json(depth))
    for line in ("doctor", "init --dry-run", "audit --no-model", "learn --no-model", "uninstall"):
        done = killer.run(line.split())
        assert done.status in (0, 1), done.output
        assert "RecursionError" not in done.output
