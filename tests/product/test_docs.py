"""The docs cannot drift from the product."""

import ast
import re
from pathlib import Path

import pytest

from rematch_core import api, hookspecs
from rematch_core.api import Command, Harness, HookMode, LintRule, Policy, load_target
from support.places import PROJECT

PAGES = [PROJECT / "README.md", PROJECT / "CHANGELOG.md", *sorted(PROJECT.glob("docs/**/*.md"))]


def page(name):
    return (PROJECT / "docs" / name).read_text("utf-8")


@pytest.fixture
def plugins(sandbox):
    with sandbox.app() as app:
        assert (bool(app.plugins.found), sandbox.warnings) == (True, [])
        return app.plugins


def keys_of(model, prefix=""):
    for name, field in model.model_fields.items():
        nested = hasattr(field.annotation, "model_fields")
        yield from keys_of(field.annotation, f"{name}.") if nested else [prefix + name]


def test_every_command_loads_and_is_documented(sandbox, plugins):
    commands = [command for command in plugins.all(Command) if command.target]
    assert all(callable(load_target(command.target)) for command in commands)
    assert [
        command.name
        for command in commands
        if f"`rematch {command.name}" not in page("reference/commands.md")
    ] == []


def test_every_rule_mode_hook_and_setting_is_documented(plugins):
    modes = plugins.all(HookMode)
    wanted = {
        "reference/lint-rules.md": [rule.name for rule in plugins.all(LintRule)],
        "reference/hook-modes.md": [
            key for mode in modes for key in (mode.name, *load_target(mode.settings).model_fields)
        ],
        "extending/plugins.md": [
            *hookspecs.HOOKS.values(),
            *(c for h in plugins.all(Harness) for c in h.capabilities),
        ],
        "reference/configuration.md": list(keys_of(Policy)),
    }
    assert [
        (name, word)
        for name, words in wanted.items()
        for word in words
        if f"`{word}`" not in page(name)
    ] == []


def test_the_capability_table_is_the_one_that_the_adapters_declare(sandbox):
    assert sandbox.run("harnesses", "--markdown").stdout in page("reference/harnesses.md")


def test_every_name_in_the_api_exists():
    assert all(getattr(api, name) is not None for name in api.__all__)


def test_the_api_has_every_name_that_its_stub_imports():
    stub = ast.parse(Path(api.__file__).with_suffix(".pyi").read_bytes())
    names = [node.asname for node in ast.walk(stub) if isinstance(node, ast.alias)]
    assert api.__all__ == sorted(names)


def test_links_between_pages_lead_somewhere():
    links = [
        (path, link)
        for path in PAGES
        for link in re.findall(r"\]\((?!http)([^)#]+)", path.read_text("utf-8"))
    ]
    assert links
    assert [(path.name, link) for path, link in links if not (path.parent / link).exists()] == []


def anchors_in(path):
    headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_to_sections_name_a_heading():
    links = [
        (path, file, anchor)
        for path in PAGES
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#([^)]+)", path.read_text("utf-8"))
    ]
    assert links
    assert [
        (path.name, file, anchor)
        for path, file, anchor in links
        if anchor not in anchors_in(path.parent / (file or path.name))
    ] == []
