"""`plugins install` and `uninstall`, with the real pip and no index."""

import json
import shutil
import subprocess

import pytest

from rematch_core.api import RematchError
from rematch_plugins.setup.packages.environment import distribution_of, install_packages
from support.environments import write_wheel

ERASE = """from rematch_core.api import Command, plugin_of
print("a stray line")
plugin = plugin_of(Command("erase", "os:getcwd", user_only=True))
"""
NO_TODO = """import helper
from rematch_core.api import Finding, LintRule, plugin_of
def check(entry, context):
    return [Finding("It says TODO.")] if "TODO" in entry.description else []
plugin = plugin_of(LintRule("no-todo", "tidy:check"))
"""


def add_rule_and_lose_it(author):
    """pip stands in for `uv tool upgrade`, which removes the packages that it did not install."""
    helper = write_wheel(author.folder, "helper")
    tidy = write_wheel(author.folder, "tidy", NO_TODO, requires="helper", target="tidy:plugin")
    author.run("plugins", "install", helper, tidy)
    helper.unlink()
    tidy.unlink()
    command = [author.python, "-m", "pip", "uninstall", "--yes", "tidy", "helper"]
    subprocess.run(command, env=author.env, check=True, capture_output=True)


def test_a_plugin_that_an_upgrade_removed_comes_back_with_its_libraries(author):
    add_rule_and_lose_it(author)
    done = author.run(
        "lint", author.write_entry("brief", "When replying, be brief. TODO"), status=1
    )
    assert "It says TODO" in done.stdout
    assert "has been put back" in done.stderr
    assert not author.run("plugins", "ls").stderr


def test_nothing_passes_lint_while_an_added_rule_is_lost(author):
    add_rule_and_lose_it(author)
    shutil.rmtree(author.root.path / "plugins" / "tidy")
    entry = author.write_entry("brief", "When replying, be brief.")
    done = author.run("lint", entry, status=1)
    assert "[no-todo] This required rule is missing" in done.stdout
    assert "rematch plugins uninstall tidy" in done.stderr
    author.run("plugins", "uninstall", "tidy")
    author.run("lint", entry)


def plugins(sandbox):
    return {plugin["name"] for plugin in sandbox.json("plugins", "ls")}


def test_running_sessions_learn_of_a_plugin_as_it_comes_and_goes(author):
    def guarded():
        return json.loads(author.root.snapshot.read_bytes())["user_only"]

    author.run("on")
    assert {"plugins install", "plugins uninstall"} <= set(guarded())
    wheel = write_wheel(author.folder, "eraser", ERASE, target="eraser:plugin")
    assert "Would install eraser-1.2" in author.run("plugins", "install", "--dry-run", wheel).stdout
    assert "eraser" not in plugins(author)
    assert "eraser 1.2: command erase" in author.run("plugins", "install", wheel).stdout
    assert "Would remove eraser" in author.run("plugins", "uninstall", "--dry-run", "eraser").stdout
    assert "erase" in guarded()
    author.run("plugins", "uninstall", "Eraser")
    assert "erase" not in guarded()


def test_a_plugin_that_does_not_load_fails_the_install_and_can_be_removed(author):
    done = author.run(
        "plugins", "install", write_wheel(author.folder, "too-new", "REMATCH_API = 99"), status=1
    )
    assert "written for API version 99" in done.stderr
    author.run("plugins", "uninstall", "too-new")
    assert "too-new" not in plugins(author)


@pytest.mark.parametrize(
    ("name", "version"), [("rematch", "1.0"), ("rematch-core", "9.0"), ("pydantic", "1.0")]
)
def test_a_dependency_can_neither_replace_nor_break_rematch(author, name, version):
    author.env["PIP_FIND_LINKS"] = author.folder.as_uri()
    write_wheel(author.folder, name, version=version)
    greedy = write_wheel(author.folder, "greedy", requires=f"{name}=={version}")
    done = author.run("plugins", "install", greedy, status=1)
    assert "conflicting dependencies" in done.stdout + done.stderr
    assert "greedy" not in plugins(author)


@pytest.mark.parametrize(
    ("package", "message"),
    [
        ("rematch", "is not this program"),
        ("Rematch_Core[embeddings]>=0.1", "is not this program"),
        ("mine", r"write \./mine\."),
        ("mine[test]", r"write \./mine\[test\]"),
    ],
)
def test_names_that_would_fetch_a_strangers_package_are_refused(
    sandbox, monkeypatch, package, message
):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    (sandbox.home / "mine").mkdir()
    with pytest.raises(RematchError, match=message):
        install_packages([package], editable=False, upgrade=False, dry_run=True)


@pytest.mark.parametrize(
    ("name", "message"),
    [("forget", "disabled_plugins"), ("rematch_core", "part of rematch"), ("typer", "No plugin")],
)
def test_rematch_and_its_libraries_cannot_be_uninstalled(sandbox, name, message):
    with pytest.raises(RematchError, match=message):
        distribution_of(sandbox.app(), name)


def test_an_adapter_stays_until_it_is_out_of_its_host(author):
    author.run("plugins", "new", "acme", "--kind", "harness")
    author.run("plugins", "install", "./acme")
    author.run("install", "acme")
    assert (
        "rematch uninstall acme"
        in author.run("plugins", "uninstall", "rematch-acme", status=1).stderr
    )
    author.run("uninstall", "acme")
    author.run("plugins", "uninstall", "rematch-acme")
    assert not (author.home / ".acme").exists()
