"""What is done with an editor's replies. The model is scripted."""

import time

import pytest

from rematch_core.api import Input, ToolCall, TurnEnd
from rematch_plugins.kit.terminal import day
from support.reflection import (
    BRIEF,
    NPM,
    PNPM,
    QUIET,
    command,
    dialogue,
    edit,
    model_status,
    on_endpoint,
    reflect,
    skills,
)

BACK = "we went back to npm"


@pytest.fixture
def reflector(sandbox, model):
    return on_endpoint(sandbox, model)


@pytest.fixture
def teach(sandbox, shop, reflector):
    def teach(text, *edits, age=0, repo=shop, **label):
        reflector.corrections[text] = label
        reflector.edits.extend(edits)
        sandbox.store_session(repo, dialogue(text), at=time.time() - age)
        reflect(sandbox)
        return skills(sandbox)

    return teach


def statuses(entries):
    return {name: state.status for name, state in entries.items()}


def content(sandbox, name):
    with sandbox.app() as app:
        return app.library.content(app.library.find(name))


def test_three_wordings_are_one_entry_and_the_reversal_supersedes_it_with_its_hook(
    sandbox, shop, reflector, teach
):
    teach(QUIET, edit("add", PNPM))
    teach("why npm again?", edit("repeat", target="use pnpm"))
    # This time the editor misses the repeat, and the signature catches it.
    entries = teach("这里用 pnpm", edit("add", PNPM | {"name": "prefer-pnpm"}))
    assert {name: len(state.evidence) for name, state in entries.items()} == {"use-pnpm": 3}
    assert QUIET not in str(reflector.edited[1:])
    assert "You said this 3 times in 1 repository" in sandbox.run("learn").stdout

    hook = {"mode": "block", "match": {"command": "^npm i"}, "message": "Use pnpm."}
    sandbox.create(shop, "no-npm", hook=hook, enforces="use-pnpm", approve=True)
    entries = teach(BACK, edit("supersede", NPM, "use pnpm"))
    assert statuses(entries) == {"use-pnpm": "retired", "use-npm": "provisional"}
    assert sandbox.entries()["no-npm"]["status"] == "retired"
    entries = teach("pnpm after all", edit("supersede", PNPM, "use npm"))
    assert statuses(entries) == {
        "use-pnpm": "retired",
        "use-npm": "retired",
        "use-pnpm-2": "provisional",
    }


@pytest.mark.parametrize("action", ["supersede", "amend"])
@pytest.mark.parametrize("obstacle", ["later", "pinned"])
def test_a_later_correction_or_a_pin_keeps_an_entry_as_it_is(sandbox, teach, action, obstacle):
    before = teach(QUIET, edit("add", PNPM))["use-pnpm"].current
    if obstacle == "pinned":
        sandbox.run("library", "pin", "use-pnpm")
    entries = teach(BACK, edit(action, NPM, "use pnpm"), age=3600 * (obstacle == "later"))
    assert (statuses(entries), entries["use-pnpm"].current) == ({"use-pnpm": "provisional"}, before)
    assert model_status(sandbox)["sessions"]["waiting"] == 0


@pytest.mark.parametrize(
    "again", [edit("add", PNPM), edit("amend", NPM, "pnpm"), edit("supersede", PNPM, "pnpm")]
)
def test_what_the_user_retired_is_not_proposed_again(sandbox, reflector, teach, again):
    teach(QUIET, edit("add", PNPM))
    sandbox.run("library", "retire", "use-pnpm")
    assert statuses(teach("why npm again?", again)) == {"use-pnpm": "retired"}
    assert reflector.edited[1]["entries"][0]["withdrawn"]


def test_an_amendment_keeps_the_name_and_what_the_editor_cannot_state(sandbox, shop, teach):
    files = {"units/why.md": "The store is shared."}
    when = {"always": True, "os": "linux|macos|windows"}
    sandbox.create(
        shop,
        "packages",
        "When adding, use pnpm.",
        "## Laws\n- Use pnpm.\n",
        files=files,
        when=when,
        mine=1,
    )
    entries = teach(QUIET, edit("amend", PNPM | {"facts": ["The lockfile is pnpm's."]}, "use pnpm"))
    entry = content(sandbox, "packages")
    assert (list(entries), entry.description) == (["packages"], PNPM["description"])
    assert f"- The lockfile is pnpm's. (as_of {day(time.time())})" in entry.document().body
    assert (entry.text("units/why.md"), entry.spec.mine, entry.spec.when.os) == (
        files["units/why.md"],
        1,
        when["os"],
    )


def test_the_users_own_prose_is_never_rewritten(sandbox, shop, teach):
    sandbox.create(
        shop, "packages", "When adding, use pnpm.", "A paragraph that I wrote with care."
    )
    assert set(teach(QUIET, edit("amend", PNPM, "use pnpm"))) == {"packages", "use-pnpm"}
    assert "with care" in content(sandbox, "packages").document().body


def test_a_lesson_about_the_user_is_shared_and_one_repository_cannot_overturn_it(teach):
    assert (
        teach("shorter, always", edit("add", BRIEF | {"transfer": True}), about="user")[
            "be-brief"
        ].branch
        == "shared"
    )
    local = {
        "name": "full-reports",
        "description": "When reporting on work here, list every change.",
    }
    entries = teach("list it all here", edit("supersede", local, "three sentences"))
    assert statuses(entries) == {"be-brief": "provisional", "full-reports": "provisional"}


def test_a_passing_correction_reaches_the_editor_when_another_session_repeats_it(
    sandbox, reflector, teach
):
    teach("too long", durable=False, gist="Keep reports short.")
    teach("move the button", durable=False, gist="Put the button on the left.")
    assert reflector.edited == []
    entries = teach(
        "太长了",
        edit("add", BRIEF),
        durable=False,
        gist="Keep the report short.",
        repo=sandbox.repo("blog"),
    )
    assert [said["user"] for said in reflector.edited[0]["said"]] == ["太长了", "too long"]
    assert len(entries["be-brief"].evidence) == 2


def test_predicates_that_miss_their_own_evidence_earn_the_retry_and_are_then_dropped(
    sandbox, reflector, teach
):
    wrong = PNPM | {"mistake": {"command": "npm"}, "repo_has": ["yarn.lock"]}
    entries = teach(QUIET, *[edit("add", wrong, offending="c1", corrected="c2")] * 2)
    assert len(reflector.edited[1]["findings"]) == 2
    spec = content(sandbox, "use-pnpm").spec
    assert (entries["use-pnpm"].status, spec.mistake, spec.when.repo_has) == (
        "provisional",
        None,
        None,
    )
    assert spec.when.command == PNPM["when"]["command"]


def test_text_over_the_budget_can_move_into_a_unit(sandbox, reflector, teach):
    long = "Install with the frozen lockfile. " * 300
    entries = teach(
        QUIET, edit("add", PNPM | {"laws": [long]}), edit("add", PNPM | {"details": long})
    )
    assert "[budget]" in reflector.edited[1]["findings"][0]
    assert (entries["use-pnpm"].status, content(sandbox, "use-pnpm").units) == (
        "provisional",
        ["units/details.md"],
    )


@pytest.mark.parametrize(
    "reply",
    [
        edit("add", PNPM | {"status": "kept"}),
        edit("add", PNPM, approved=True),
        edit("add", PNPM, quotes=[]),
        edit("add", PNPM, quotes=[{"id": 1, "words": "pnpm"}, {"id": 2, "words": "pnpm"}]),
        edit("add"),
        edit("supersede", PNPM, "no such entry"),
    ],
)
def test_an_unsound_reply_stages_nothing(sandbox, teach, reply):
    assert teach(QUIET, reply) == {}
    assert model_status(sandbox)["sessions"]["waiting"] == 1


def test_the_repositorys_instructions_are_sent_redacted_and_never_through_a_link_out(
    sandbox, shop, reflector, teach
):
    token = "ghp_" + "a1B2c3D4e5" * 3 + "F6g7H8"
    (shop / "AGENTS.md").write_text(f"Deploy with {token} on Fridays.")
    teach(QUIET)
    assert "on Fridays" in reflector.edited[0]["instructions"]
    assert token not in str(reflector.edited)
    (sandbox.home / "diary.md").write_text("private")
    (shop / "AGENTS.md").unlink()
    (shop / "AGENTS.md").symlink_to(sandbox.home / "diary.md")
    teach(BACK)
    assert "instructions" not in reflector.edited[1]


def fixing(name, failed, worked, *between):
    return [
        Input(text="test"),
        *command(f"{name}1", failed, error=True),
        *between,
        *command(f"{name}2", worked),
        TurnEnd(),
    ]


def test_a_command_fixed_the_same_way_in_two_sessions_waits_for_approval(sandbox, shop, reflector):
    entry = {
        "name": "uv-run",
        "description": "When testing here, use `uv run pytest`.",
        "when": {"command": "pytest"},
    }
    reflector.edits.append(edit("add", entry))
    for name in "abc":
        sandbox.store_session(shop, fixing(name, f"pytest {name}.py", f"uv run pytest {name}.py"))
        reflect(sandbox)
        assert len(reflector.edited) == (name != "a")
    state = skills(sandbox)["uv-run"]
    assert (state.status, state.pending, len(state.evidence)) == ("pending", ["text"], 2)


@pytest.mark.parametrize(
    ("failed", "worked", "edited"),
    [
        ("pytest", "pytest", False),
        ("ls a", "ls b", False),
        ("make", "git status", False),
        ("tox", "tox -q", True),
    ],
)
def test_other_failures_cost_no_call(sandbox, shop, reflector, failed, worked, edited):
    for name in "ab":
        sandbox.store_session(
            shop, fixing(name, failed, worked, *[ToolCall(tool="edit", paths=["a.py"])] * edited)
        )
    reflect(sandbox)
    assert reflector.requests == []
