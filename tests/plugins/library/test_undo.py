"""One action is one `undo`, and a one-line rule is said once."""

import pytest

from rematch_core.api import Reason
from rematch_plugins.library import change, show
from rematch_plugins.reflection.reflect.edits import supersede

LINE = "When adding packages, use pnpm, never npm."


@pytest.fixture
def app(sandbox, shop):
    """An enforced rule, with its line twice, as the first release stored it."""
    folder = sandbox.write_entry(
        "use-pnpm",
        LINE,
        f"## Laws\n- {LINE}\n",
        when={"command": "^(npm|pnpm) "},
        mistake={"command": "^npm "},
    )
    sandbox.run("create", "--from", folder, cwd=shop)
    sandbox.run("enforce", "use-pnpm", "--yes", cwd=shop)
    with sandbox.app() as app:
        yield app


def live(app):
    return {state.name for state in app.library.entries() if state.live}


def edit_with(app, monkeypatch, rewrite):
    def editor(command):
        with open(command[-1], "r+", encoding="utf-8") as file:
            text = rewrite(file.read())
            file.seek(0)
            file.truncate()
            file.write(text)
        return 0

    monkeypatch.setattr(change.subprocess, "call", editor)
    change.edit(app, "use-pnpm")


BOTH = {"use-pnpm", "enforce-use-pnpm"}


@pytest.mark.parametrize("action", [change.retire, change.disable])
def test_a_rule_and_its_hook_go_and_come_back_together(app, action):
    action(app, "use-pnpm")
    assert live(app) == set()
    change.undo(app)
    assert live(app) == BOTH


def test_a_hook_that_was_retired_by_itself_stays_retired(app):
    change.retire(app, "enforce-use-pnpm")
    change.retire(app, "use-pnpm")
    change.undo(app)
    assert live(app) == {"use-pnpm"}


@pytest.mark.parametrize("named", [None, "use-pnpm", "use-npm"])
def test_one_undo_reverses_a_replacement(app, sandbox, shop, named):
    sandbox.create(shop, "use-npm", "When adding packages, stay with npm.")
    old, new = map(app.library.find, ("use-pnpm", "use-npm"))
    supersede(app, old, new)
    assert app.library.get(old.id).reason is Reason.SUPERSEDED
    change.undo(app, named)
    assert live(app) == BOTH


def test_undoing_a_rules_creation_takes_its_hook(app):
    change.undo(app, "use-pnpm")
    assert live(app) == set()


def test_one_undo_reverses_enforce(app):
    change.undo(app)
    assert app.library.find("enforce-use-pnpm").status == "retired"


def test_a_changed_rule_is_stored_once_and_its_old_hook_goes_until_an_undo(app, monkeypatch):
    edit_with(app, monkeypatch, lambda text: text.replace("pnpm, never", "bun, never", 1))
    content = app.library.content(app.library.find("use-pnpm"))
    assert content.description == "When adding packages, use bun, never npm."
    assert LINE not in content.text("SKILL.md")
    assert live(app) == {"use-pnpm"}
    change.undo(app)
    assert live(app) == BOTH


def test_a_line_stored_twice_is_shown_once_and_looking_is_no_edit(app, monkeypatch, capsys):
    revision = app.library.find("use-pnpm").current.hash
    edit_with(app, monkeypatch, str)
    assert app.library.find("use-pnpm").current.hash == revision
    show.show(app, "use-pnpm")
    assert capsys.readouterr().out.partition("--- SKILL.md")[2].count(LINE) == 1


def test_a_rule_in_the_users_words_is_stored_once(sandbox, shop):
    said = sandbox.run("create", "keep replies short", "--no-model", cwd=shop).stdout
    assert " in shop." in said
    (skill,) = sandbox.root.library.glob("*/keep-*/SKILL.md")
    assert skill.read_text().count("keep replies short") == 1


def test_create_says_which_rule_it_replaces(sandbox, shop):
    sandbox.run("create", "use pnpm, not npm", "--no-model", cwd=shop)
    said = sandbox.run("create", "use npm, not pnpm", "--no-model", cwd=shop).stdout
    assert "It replaces use-pnpm-not-npm." in said
