"""Plugins from other packages, installed with pip into an environment that also sees this one."""

import json
import subprocess
import sys

import pytest

from support.environments import write_wheel
from support.places import PROJECT

BROKEN = {
    "no-import": "import nothing_of_this_name",
    "misspelt": "from rematch_core.api import hookimpl\n@hookimpl\ndef rematch_comands(): pass",
    "raising": (
        "from rematch_core.api import hookimpl\n@hookimpl\n"
        "def rematch_commands(): raise KeyError('oops')"
    ),
    "too-new": "REMATCH_API = 99",
    "clashing": (
        "from rematch_core.api import *\n@hookimpl\n"
        "def rematch_commands(): yield Command('status', 'a:b')"
    ),
}


@pytest.fixture
def outside(author):
    def install(sources):
        wheels = [write_wheel(author.folder, name, source) for name, source in sources.items()]
        subprocess.run(
            [author.python, "-m", "pip", "install", "-q", "--no-index", *wheels], check=True
        )

    return install


def test_the_documented_plugin_adds_a_lint_rule_and_a_command(sandbox, shop, outside):
    example = (
        (PROJECT / "docs" / "extending" / "plugins.md")
        .read_text("utf-8")
        .split("```python\n")[1]
        .split("```")[0]
    )
    outside({"rematch-todo": example})
    folder = sandbox.write_entry("plan", "When planning, list the steps.", "## Laws\n- TODO\n")
    assert (
        "SKILL.md:6: [no-todo]"
        in sandbox.run("create", "--from", folder, cwd=shop, status=1).stderr
    )
    sandbox.create(shop, "plan", "When planning, list the steps.")
    assert sandbox.run("library", "size").stdout == "1 entry\n"
    (plugin,) = [
        plugin for plugin in sandbox.json("plugins", "ls") if plugin["name"] == "rematch-todo"
    ]
    assert (plugin["distribution"], plugin["version"]) == ("rematch-todo", "1.2")
    assert plugin["provides"] == ["lint rule no-todo", "command library size"]


def test_a_broken_plugin_costs_one_warning(sandbox, outside):
    outside(BROKEN)
    done = sandbox.run("status", "--json")
    assert json.loads(done.stdout)["skills_kept"] == 0
    warnings = done.stderr.splitlines()
    assert [sum(name in line for line in warnings) for name in BROKEN] == [1] * len(warnings)
    sandbox.run("config", "set", "disabled_plugins", json.dumps(list(BROKEN)))
    assert sandbox.run("status").stderr == ""


def commands(sandbox):
    return {
        line.split()[0]
        for line in sandbox.run("--help").stdout.partition("Everyday:\n")[2].splitlines()
        if line.startswith("  ") and line[2] != " "
    }


def test_disabling_a_built_in_removes_just_its_feature(sandbox, shop):
    before = commands(sandbox)
    folder = sandbox.write_entry("logs", "When debugging, read /tmp/build-4821/app.log first.")
    sandbox.run("create", "--from", folder, cwd=shop, status=1)
    sandbox.run("config", "set", "disabled_plugins", '["forget", "lint-task-path"]')
    assert before - commands(sandbox) == {"forget"}
    sandbox.run("create", "--from", folder, cwd=shop)
    assert "use-shared-client is kept" in sandbox.run("demo").stdout


def test_what_depended_on_a_disabled_plugin_says_what_is_missing(sandbox):
    sandbox.run("config", "set", "disabled_plugins", '["flagger", "claude-code"]')
    assert "No plugin provides the harness 'claude-code'" in sandbox.run("demo", status=1).stderr


def test_help_imports_nothing_heavy(sandbox):
    done = subprocess.run(
        [sys.executable, "-I", "-v", "-m", "rematch_core", "--help"], capture_output=True, text=True
    )
    imported = {
        line.split("'")[1] for line in done.stderr.splitlines() if line.startswith("import '")
    }
    assert "typer" in imported
    assert not imported & {"pydantic", "sqlite3", "rich.console", "yaml", "numpy", "re2"}
