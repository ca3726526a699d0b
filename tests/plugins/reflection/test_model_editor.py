"""What is done with an editor's replies. The model is scripted."""

import time

import pytest

from rematch_core.api import Input, ToolCall, TurnEnd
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


def test_three_wordings_are_one_lesson_and_one_entry(sandbox, teach):
    teach(QUIET, edit("add", PNPM))
    teach("why npm again?", edit("repeat", target="use pnpm"))
    # This time the editor misses the repeat, and the signature catches it.
    entries = teach("这里用 pnpm", edit("add", PNPM | {"name": "prefer-pnpm"}))
    assert {name: len(state.evidence) for name, state in entries.items()} == {"use-pnpm": 3}
    assert "Said 3 times in 3 sessions" in sandbox.run("learn").stdout


def test_a_reversal_supersedes_an_entry_with_its_hook_until_it_is_said_again(sandbox, shop, teach):
    teach(QUIET, edit("add", PNPM))
    hook = {"mode": "block", "match": {"command": "^npm i"}, "message": "Use pnpm."}
    sandbox.create(shop, "no-npm", hook=hook, enforces="use-pnpm", approve=True)
    entries = teach(BACK, edit("supersede", NPM, "use pnpm"))
    assert statuses(entries) == {"use-pnpm": "retired", "use-npm": "provisional"}
    assert sandbox.entries()["no-npm"]["status"] == "retired"
    entries = teach("pnpm after all", known=QUIET)
    assert statuses(entries) == {"use-pnpm": "provisional", "use-npm": "retired"}


@pytest.mark.parametrize(
    ("action", "obstacle"), [("supersede", "later"), ("supersede", "pinned"), ("amend", "pinned")]
)
def test_a_later_correction_or_a_pin_keeps_an_entry_as_it_is(sandbox, teach, action, obstacle):
    before = teach(QUIET, edit("add", PNPM))["use-pnpm"].current
    if obstacle == "pinned":
        sandbox.run("library", "pin", "use-pnpm")
    entries = teach(BACK, edit(action, NPM, "use pnpm"), age=3600 if obstacle == "later" else 0)
    assert [name for name, state in entries.items() if state.live] == ["use-pnpm"]
    assert entries["use-pnpm"].current == before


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
    sandbox.create(shop, "packages", "When adding, use pnpm.", files=files, when=when, mine=1)
    assert list(teach(QUIET, edit("amend", PNPM, "use pnpm"))) == ["packages"]
    entry = content(sandbox, "packages")
    assert entry.description == PNPM["description"]
    assert entry.text("units/why.md") == files["units/why.md"]
    assert entry.spec.mine == 1
    assert entry.spec.when.os == when["os"]


def test_the_users_own_prose_is_never_rewritten(sandbox, shop, teach):
    sandbox.create(
        shop, "packages", "When adding, use pnpm.", "A paragraph that I wrote with care."
    )
    assert set(teach(QUIET, edit("amend", PNPM, "use pnpm"))) == {"packages", "use-pnpm"}
    assert "with care" in content(sandbox, "packages").document().body


def test_a_lesson_for_every_repository_is_shared_and_one_repository_cannot_overturn_it(teach):
    entries = teach("shorter, in every repo", edit("add", BRIEF | {"personal": True}))
    assert entries["be-brief"].branch == "shared"
    local = {
        "name": "full-reports",
        "description": "When reporting on work here, list every change.",
    }
    entries = teach("list it all here", edit("supersede", local, "three sentences"))
    assert statuses(entries) == {"be-brief": "provisional", "full-reports": "provisional"}


def test_predicates_that_miss_their_own_evidence_earn_the_retry_and_are_then_dropped(
    sandbox, reflector, teach
):
    wrong = PNPM | {"mistake": {"command": "npm"}}
    entries = teach(QUIET, *[edit("add", wrong, offending="b1", corrected="a1")] * 2)
    assert reflector.lessons_written[1]["findings"] == ["`mistake` matches the corrected call too."]
    spec = content(sandbox, "use-pnpm").spec
    assert entries["use-pnpm"].status == "provisional"
    assert spec.mistake is None
    assert spec.when.command == PNPM["when"]["command"]


def test_the_corrected_call_of_an_omission_need_not_match_its_situation(sandbox, reflector, teach):
    omission = {"after": {"command": "^npm install"}, "expect": {"command": "^pnpm add"}}
    entry = BRIEF | {"when": {"command": "^npm install"}, "omission": omission}
    teach(QUIET, edit("add", entry, offending="b1", corrected="a1"))
    assert len(reflector.edited) == 1
    assert content(sandbox, "be-brief").spec.omission.expect.command == "^pnpm add"


@pytest.mark.parametrize(
    "reply",
    [
        edit("add", PNPM | {"status": "kept"}),
        edit("add", PNPM, approved=True),
        edit("add", PNPM, id=2),
        edit("add"),
        edit("supersede", PNPM, "no such entry"),
    ],
)
def test_an_unsound_reply_stages_nothing(sandbox, teach, reply):
    assert teach(QUIET, reply) == {}
    assert model_status(sandbox)["lessons_to_write"] == 1


def test_the_repositorys_instructions_are_sent_redacted_and_never_through_a_link_out(
    sandbox, shop, reflector, teach
):
    token = "ghp_" + "a1B2c3D4e5" * 3 + "F6g7H8"
    (shop / "AGENTS.md").write_text(f"The pnpm lockfile needs {token} on Fridays.")
    teach(QUIET)
    assert "on Fridays" in reflector.edited[0]["written"]["w1"]
    assert token not in str(reflector.edited)
    (sandbox.home / "diary.md").write_text(BACK)
    (shop / "AGENTS.md").unlink()
    (shop / "AGENTS.md").symlink_to(sandbox.home / "diary.md")
    teach(BACK)
    assert "written" not in reflector.edited[1]


def test_one_faulty_answer_does_not_cost_the_others(sandbox, shop, reflector):
    reflector.corrections = {QUIET: {}, "shorter": {}}
    reflector.by_gist = {QUIET: edit("add", PNPM), "shorter": edit("add")}
    sandbox.store_session(shop, dialogue(QUIET, "shorter"))
    reflect(sandbox)
    assert list(skills(sandbox)) == ["use-pnpm"]
    reflector.by_gist["shorter"] = edit("add", BRIEF)
    sandbox.run("reflect", "--retry")
    assert set(skills(sandbox)) == {"use-pnpm", "be-brief"}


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
    assert (state.status, state.pending, len(state.evidence)) == ("pending", ["text"], 3)


@pytest.mark.parametrize(
    ("failed", "worked", "edited"),
    [
        ("pytest", "pytest", False),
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
    assert reflector.edited == []


def test_one_error_is_one_lesson_whatever_the_file_and_however_long_the_line(
    sandbox, shop, reflector
):
    for name, path in (("a", "app/[id].tsx"), ("b", "app/shop/[slug]/page.tsx")):
        start = "git add " + " ".join(f"src/{name}{number}.ts" for number in range(60))
        records = fixing(name, f"{start} {path}", f"{start} '{path}'")
        records[2].output = f"Exit code 1\nzsh: no matches found: {path}"
        sandbox.store_session(shop, records)
    reflect(sandbox)
    [lesson] = reflector.lessons_written
    assert sorted(fix["worked"].rpartition(" ")[2] for fix in lesson["fixes"]) == [
        "'app/[id].tsx'",
        "'app/shop/[slug]/page.tsx'",
    ]
