import json
from pathlib import Path

import pytest

from rematch_core.api import Login, RematchError, Route, record_login
from rematch_plugins.kit.entries import asker_for
from rematch_plugins.reflection.create_from_words import check_words
from support.authoring import TOKEN, write_skill
from support.reflection import PNPM, dialogue, edit, on_endpoint

WORDS = "use pnpm here, not npm"


def create(sandbox, shop, *arguments):
    entry = sandbox.json("create", *arguments, cwd=shop)
    folder = Path(entry["path"])
    return (
        entry,
        (folder / "SKILL.md").read_text(encoding="utf-8"),
        json.loads((folder / "entry.json").read_text()),
    )


def test_with_no_model_the_words_are_the_entry_with_the_predicates_that_they_give(sandbox, shop):
    entry, text, spec = create(sandbox, shop, WORDS)
    assert (entry["status"], entry["branch"][:5]) == ("provisional", "shop-")
    assert f"description: {WORDS}\n" in text
    assert (spec["when"]["repo_has"], spec["mistake"]) == (
        ["pnpm-lock.yaml"],
        {"command": r"^npm(\s|$)"},
    )
    assert create(sandbox, shop, WORDS)[0]["id"] == entry["id"]


def test_words_in_any_script_are_offered_everywhere_in_the_branch(sandbox, shop):
    entry, text, spec = create(sandbox, shop, "返事は日本語で書くこと", "--branch", "shared")
    assert (entry["branch"], spec["when"], "返事は日本語で書くこと" in text) == (
        "shared",
        {"always": True},
        True,
    )


def test_the_opposite_supersedes_and_a_retired_rule_comes_back_when_asked_for(sandbox, shop):
    first, second = (
        create(sandbox, shop, words)[0]["name"] for words in (WORDS, "use npm, not pnpm")
    )
    assert sandbox.entries()[first]["status"] == "retired"
    sandbox.run("library", "retire", second)
    assert create(sandbox, shop, "use npm, not pnpm")[0]["status"] == "provisional"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (f"deploy with {TOKEN}", "credential"),
        ("read https://wiki.example/rules first", "--hold"),
        ("so long " * 500, "--from"),
        ("?!?!?!?!", "Say what"),
    ],
    ids=["secret", "finding", "long", "empty"],
)
def test_refused_words_are_not_stored(sandbox, shop, words, cause):
    assert cause in sandbox.run("create", words, cwd=shop, status=1).stderr
    assert sandbox.files_holding(words) == []


def test_held_words_wait_for_a_waiver(sandbox, shop):
    entry = create(sandbox, shop, "read https://wiki.example/rules first", "--hold")[0]
    assert (entry["status"], entry["pending"]) == ("refused", "text")


def test_a_plain_skill_is_pointed_to_import_and_a_credential_is_never_held(sandbox, shop):
    folder = write_skill(sandbox.folder / "deploy", f"Log in with {TOKEN}\n")
    assert "import --forge" in sandbox.run("create", "--from", folder, cwd=shop, status=1).stderr
    assert (
        "SKILL.md:5: [secret]"
        in sandbox.run("create", "--from", folder, "--hold", cwd=shop, status=1).stderr
    )
    assert sandbox.files_holding(TOKEN) == []


def test_a_model_writes_the_entry_with_one_lint_retry_and_the_words_stay_as_its_evidence(
    sandbox, shop, model
):
    editor = on_endpoint(sandbox, model)
    editor.edits += [edit("add", PNPM | {"laws": ["See https://pnpm.example."]}), edit("add", PNPM)]
    entry, text, _ = create(sandbox, shop, WORDS)
    assert (entry["name"], entry["status"], PNPM["description"] in text) == (
        "use-pnpm",
        "provisional",
        True,
    )
    assert "[network]" in editor.lessons_written[1]["findings"][0]
    assert WORDS in sandbox.run("why", "use-pnpm").stdout


@pytest.mark.parametrize(
    "replies",
    [
        [edit("nothing")],
        ["not JSON"],
        [edit("add", PNPM | {"laws": ["See https://pnpm.example."]})] * 2,
    ],
    ids=["nothing", "invalid", "refused twice"],
)
def test_the_words_are_used_when_the_model_is_no_help(sandbox, shop, model, replies):
    editor = on_endpoint(sandbox, model)
    editor.edits += replies
    assert f"description: {WORDS}\n" in create(sandbox, shop, WORDS)[1]
    assert len(editor.edited) == len(replies)


def test_no_model_calls_none(sandbox, shop, model):
    editor = on_endpoint(sandbox, model)
    assert create(sandbox, shop, WORDS, "--no-model")[0]["status"] == "provisional"
    assert editor.requests == []


def test_the_model_is_that_of_the_branchs_latest_session(sandbox, shop, monkeypatch):
    sandbox.program("claude")
    login = Login("anthropic", "https://gateway.example", "API key")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", login.address)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up")
    keys = [sandbox.store_session(shop, dialogue(provider="anthropic"), harness="claude-code")]
    record_login(sandbox.root, keys[0], login)
    with sandbox.app() as app:
        asker = asker_for(app, app.sessions.get(keys[0]).branch)
        assert asker.route == Route("claude-code", "anthropic", "acme-1", login)
        assert asker_for(app, "elsewhere") is None


def test_words_from_a_terminal_that_is_not_utf8_are_refused():
    with pytest.raises(RematchError, match="not UTF-8"):
        check_words("caf\udce9 only")
