import json
from pathlib import Path

import pytest

from rematch_core.api import Redirect, Run, ToolCall
from rematch_plugins.reflection.reflect.hear import hear_sessions
from support.authoring import handbook, tree, write_skill
from support.records import PNPM, shell, typed, work
from support.reflection import on_endpoint

RULE = "remember: pass the frozen lockfile flag in CI"
NO_CHANGE = {"description": None, "replacements": [], "lessons": []}


def opened(name):
    return ToolCall(tool="read", paths=[f"skills/{name}/SKILL.md"])


@pytest.fixture
def original(sandbox, shop):
    return sandbox.create(
        shop, "use-pnpm", "When adding packages, use pnpm.", "Install with pnpm.\n", **PNPM
    )


def correct(sandbox, shop, name, *said):
    sandbox.store_session(shop, [typed("fix CI"), opened(name), *map(typed, said or [RULE])])
    # Only the flagger runs, since the editor would make an entry of its own out of a `remember:`.
    with sandbox.app() as app:
        hear_sessions(app, Run())


def use(sandbox, shop, entry, command, times):
    for _ in range(times):
        sandbox.store_session(shop, [typed("add a"), shell(command)], offered=[entry["id"]])
    return {name: state.status for name, state in work(sandbox, "count").items()}


def test_it_refuses_without_evidence_and_refuses_a_pinned_skill(sandbox, shop, original):
    correct(sandbox, shop, "another-skill")
    correct(sandbox, shop, "use-pnpm", "thanks", "now the docs", RULE)
    assert "no evidence" in sandbox.run("improve", "use-pnpm", status=1).stderr
    correct(sandbox, shop, "use-pnpm")
    sandbox.run("library", "pin", "use-pnpm")
    assert "library unpin" in sandbox.run("improve", original["path"], status=1).stderr


@pytest.mark.parametrize("named", [[], ["use-pnpm"]])
def test_a_sibling_replaces_its_original_only_once_kept_and_undo_stands(
    sandbox, shop, original, named
):
    correct(sandbox, shop, "use-pnpm")
    sibling = sandbox.json("improve", "use-pnpm")
    assert "frozen lockfile flag" in Path(sibling["path"], "SKILL.md").read_text()
    assert "already has a sibling" in sandbox.run("improve", original["id"], status=1).stderr
    assert use(sandbox, shop, sibling, "pnpm add a", 3) == {
        "use-pnpm": "provisional",
        "use-pnpm-2": "provisional",
    }
    assert use(sandbox, shop, sibling, "pnpm add a", 1) == {
        "use-pnpm": "retired",
        "use-pnpm-2": "kept",
    }
    sandbox.run("library", "undo", *named)
    assert use(sandbox, shop, sibling, "pnpm add a", 2) == {
        "use-pnpm": "provisional",
        "use-pnpm-2": "kept",
    }


def test_a_sibling_that_fails_leaves_the_original(sandbox, shop, original):
    correct(sandbox, shop, "use-pnpm")
    statuses = use(sandbox, shop, sandbox.json("improve", "use-pnpm"), "npm i a", 2)
    assert (statuses["use-pnpm"], statuses["use-pnpm-2"]) == ("provisional", "retired")


def test_a_repeat_of_the_originals_lesson_counts_against_the_sibling(sandbox, shop, original):
    correct(sandbox, shop, "use-pnpm")
    sibling = sandbox.json("improve", "use-pnpm")
    key = sandbox.store_session(
        shop, [shell("pnpm add a"), typed("I said pnpm", id="r")], offered=[sibling["id"]]
    )
    with sandbox.app() as app:
        app.redirects.save(
            Redirect("r", key, sibling["branch"], app.sessions.get(key).last, lesson=original["id"])
        )
    work(sandbox, "count")
    assert sandbox.entries()["use-pnpm-2"]["counters"]["recurrence"] == 1


def test_with_no_model_it_says_what_it_can_do(sandbox, shop, original):
    use(sandbox, shop, original, "npm i a", 1)
    assert "With no model" in sandbox.run("improve", original["id"], status=1).stderr


def test_an_oversized_skill_of_the_users_is_split_and_left_untouched(sandbox, shop):
    folder = write_skill(shop / ".claude/skills/guide", handbook())
    before = tree(folder)
    correct(sandbox, shop, "guide", "no, that's wrong, stop doing that")
    sibling = sandbox.json("improve", folder, cwd=shop)
    files = tree(Path(sibling["path"]))
    assert sibling["status"] == "provisional"
    assert len(files["SKILL.md"]) <= 4096
    assert sorted(name for name in files if "topic" not in name) == [
        "SKILL.md",
        "entry.json",
        "units/00-index.md",
    ]
    assert sum("topic" in name for name in files) == 40
    assert b"that's wrong" not in files["SKILL.md"]
    assert tree(folder) == before


def test_a_model_makes_small_edits_with_one_lint_retry(sandbox, shop, original, model):
    correct(sandbox, shop, "use-pnpm")
    editor = on_endpoint(sandbox, model)
    lesson = {"text": "In CI, freeze the lockfile.", "id": 1, "words": "frozen"}
    change = {"file": "SKILL.md", "old": "with pnpm", "new": "with `pnpm add`"}
    editor.edits += [
        json.dumps(NO_CHANGE | {"description": "See https://pnpm.example"}),
        json.dumps(NO_CHANGE | {"replacements": [change], "lessons": [lesson]}),
    ]
    sibling = sandbox.json("improve", "use-pnpm")
    text = Path(sibling["path"], "SKILL.md").read_text()
    assert text.endswith("Install with `pnpm add`.\n\n## Lessons\n- In CI, freeze the lockfile.\n")
    assert (sibling["status"], "[network]" in editor.edited[1]["findings"][0]) == (
        "provisional",
        True,
    )


def test_a_models_lesson_needs_the_users_words_or_the_users_approval(
    sandbox, shop, original, model
):
    use(sandbox, shop, original, "npm i a", 1)
    editor = on_endpoint(sandbox, model)
    editor.edits += [
        json.dumps(NO_CHANGE | {"lessons": [{"text": "Use yarn.", "id": 1, "words": "yarn"}]}),
        json.dumps(NO_CHANGE | {"description": "When adding packages, run pnpm add, never npm."}),
    ]
    assert "did not type" in sandbox.run("improve", original["id"], status=1).stderr
    assert sandbox.json("improve", original["id"])["pending"] == "text"
