"""Lessons from end to end: read, group, write.

The model is scripted, so this shows handling and never quality.
"""

import time
from itertools import permutations

import pytest

from rematch_core.api import Input, Reply, TurnEnd
from support.reflection import (
    BRIEF,
    NPM,
    PNPM,
    QUIET,
    dialogue,
    edit,
    lessons,
    on_endpoint,
    reflect,
    skills,
)

DAY = 86400
BACK = "we went back to npm"
CHECK = {"name": "run-check", "description": "Before saying that work is done, run `make check`."}


@pytest.fixture
def reflector(sandbox, model):
    return on_endpoint(sandbox, model)


def opening(text):
    return [Input(text=text), Reply(text="Done."), TurnEnd(provider="acme", model="acme-1")]


def store(sandbox, repo, records, days_ago):
    return sandbox.store_session(repo, records, at=time.time() - days_ago * DAY)


def statuses(sandbox):
    return {name: state.status for name, state in skills(sandbox).items()}


def test_an_instruction_in_opening_prompts_becomes_an_entry_from_the_second_session(
    sandbox, shop, reflector
):
    told = {"kind": "instruction", "durable": False, "gist": "Run make check."}
    reflector.corrections = {
        "add a cart, and run make check": told,
        "fix tax; make check too": told,
    }
    reflector.edits.append(edit("add", CHECK))
    store(sandbox, shop, opening("add a cart, and run make check"), 9)
    reflect(sandbox)
    assert reflector.edited == []
    store(sandbox, shop, opening("fix tax; make check too"), 8)
    reflect(sandbox)
    assert len(skills(sandbox)["run-check"].evidence) == 2


def test_five_sessions_that_say_a_check_failed_teach_it(sandbox, shop, reflector):
    reflector.corrections["make check failed"] = {"kind": "failure", "gist": "Run make check."}
    reflector.edits.append(edit("add", CHECK))
    for day in range(5):
        store(sandbox, shop, dialogue("make check failed"), 9 - day)
    reflect(sandbox)
    assert statuses(sandbox) == {"run-check": "provisional"}
    assert lessons(sandbox)["Run make check."].sessions == 5


def test_identical_prompts_are_read_once_and_a_routine_waits_for_review(sandbox, shop, reflector):
    reflector.corrections["commit this"] = {"kind": "routine", "gist": "Commit the work."}
    for day in range(3):
        store(sandbox, shop, dialogue("commit this"), 9 - day)
        reflect(sandbox)
    assert reflector.prompts_read == [["add left-pad", "commit this"]]
    assert reflector.edited == []
    assert lessons(sandbox)["Commit the work."].sessions == 3
    assert lessons(sandbox)["Commit the work."].waits_for_review


def test_a_bare_no_is_read_each_time(sandbox, shop, reflector):
    for day in range(2):
        store(sandbox, shop, dialogue("no, not that"), 9 - day)
    reflect(sandbox)
    assert reflector.prompts_read[0].count("no, not that") == 2


def test_one_prompt_can_tell_two_lessons_and_they_share_an_editor_call(sandbox, shop, reflector):
    reflector.corrections["pnpm, and shorter"] = [{"gist": "Use pnpm."}, {"gist": "Be brief."}]
    reflector.by_gist = {"Use pnpm.": edit("add", PNPM), "Be brief.": edit("add", BRIEF)}
    store(sandbox, shop, dialogue("pnpm, and shorter"), 9)
    reflect(sandbox)
    assert set(skills(sandbox)) == {"use-pnpm", "be-brief"}
    assert len(reflector.edited) == 1


def test_a_repeat_in_other_words_costs_no_editor_call(sandbox, shop, reflector):
    reflector.corrections = {QUIET: {}, "这里用 pnpm": {"known": "lockfile"}}
    reflector.edits.append(edit("add", PNPM))
    for day, text in enumerate(reflector.corrections):
        store(sandbox, shop, dialogue(text), 9 - day)
        reflect(sandbox)
    assert len(reflector.edited) == 1
    assert len(skills(sandbox)["use-pnpm"].evidence) == 2


def test_lessons_from_separate_calls_are_joined_by_grouping(sandbox, shop, reflector):
    passing = {"kind": "instruction", "durable": False}
    reflector.corrections = {
        "too long": passing | {"gist": "Keep reports short."},
        "太长了": passing | {"gist": "Write less."},
    }
    reflector.same["Keep reports short.", "Write less."] = "Keep reports brief."
    reflector.edits.append(edit("add", BRIEF))
    store(sandbox, shop, dialogue("too long", *(f"step {n}" for n in range(100))), 8)
    store(sandbox, shop, dialogue("太长了"), 9)
    reflect(sandbox)
    [lesson] = reflector.lessons_written
    assert lesson["gist"] == "Keep reports brief."
    assert sorted(said["user"] for said in lesson["said"]) == ["too long", "太长了"]
    assert len({said["on"] for said in lesson["said"]}) == 2


def test_an_older_telling_that_adds_a_condition_still_amends_the_entry(sandbox, shop, reflector):
    older = "npm is fine for publishing"
    narrowed = PNPM | {"description": "Use pnpm here, except for publishing."}
    reflector.corrections = {
        QUIET: {},
        older: {"known": "lockfile", "gist": narrowed["description"]},
    }
    reflector.edits.extend([edit("add", PNPM), edit("amend", narrowed, "use pnpm")])
    for text, days_ago in ((QUIET, 3), (older, 9)):
        store(sandbox, shop, dialogue(text), days_ago)
        reflect(sandbox)
    assert sandbox.json("library", "show", "use-pnpm")["description"] == narrowed["description"]


def test_two_opposite_rules_of_one_batch_leave_only_the_later_live(sandbox, shop, reflector):
    reflector.corrections = {QUIET: {}, BACK: {}}
    reflector.opposite = [(QUIET, BACK)]
    reflector.by_gist = {QUIET: edit("add", PNPM), BACK: edit("add", NPM)}
    store(sandbox, shop, dialogue(QUIET), 9)
    store(sandbox, shop, dialogue(BACK), 8)
    reflect(sandbox)
    assert statuses(sandbox) == {"use-pnpm": "retired", "use-npm": "provisional"}


def test_mirrored_rules_are_settled_with_no_model(sandbox, shop):
    sandbox.create(shop, "tabs", "Indent with tabs, never spaces.")
    sandbox.create(shop, "spaces", "Indent with spaces, never tabs.")
    reflect(sandbox, use_model=False)
    assert statuses(sandbox) == {"tabs": "retired", "spaces": "provisional"}


def test_one_repositorys_lesson_stays_there_until_it_is_said_in_another(sandbox, shop, reflector):
    reflector.corrections = {"too long": {}, "shorter please": {"known": "too long"}}
    reflector.edits.append(edit("add", BRIEF | {"personal": True}))
    store(sandbox, shop, dialogue("too long"), 9)
    reflect(sandbox)
    assert skills(sandbox)["be-brief"].branch != "shared"
    store(sandbox, sandbox.repo("blog"), dialogue("shorter please"), 8)
    reflect(sandbox)
    assert skills(sandbox)["be-brief"].branch == "shared"
    assert len(reflector.edited) == 1


def test_a_projects_lesson_that_is_said_in_another_is_copied_and_not_shared(
    sandbox, shop, reflector
):
    reflector.corrections[QUIET] = {}
    reflector.edits.append(edit("add", PNPM))
    store(sandbox, shop, dialogue(QUIET), 9)
    store(sandbox, sandbox.repo("blog"), dialogue(QUIET), 8)
    reflect(sandbox)
    branches = sorted(state.branch.partition("-")[0] for state in lessons(sandbox)[QUIET].entries)
    assert branches == ["blog", "shop"]


def test_the_editor_sees_the_lines_of_every_instruction_file_that_bear_on_the_lesson(
    sandbox, shop, reflector
):
    (shop / "AGENTS.md").write_text("Greet the cat each morning.\n" * 400)
    (shop / "CLAUDE.md").write_text("See @docs/tools.md for more.")
    (shop / "docs").mkdir()
    (shop / "docs/tools.md").write_text("- The lockfile belongs to pnpm.")
    (shop / "web").mkdir()
    (shop / "web/AGENTS.md").write_text("Never edit the pnpm lockfile by hand.")
    reflector.corrections[QUIET] = {}
    reflector.edits.append(edit("add", PNPM | {"written": "w1"}))
    store(sandbox, shop, dialogue(QUIET), 9)
    reflect(sandbox)
    assert list(reflector.edited[0]["written"].values()) == [
        "docs/tools.md: - The lockfile belongs to pnpm.",
        "web/AGENTS.md: Never edit the pnpm lockfile by hand.",
    ]
    assert "already in docs/tools.md" in sandbox.run("lessons").stdout


def test_lessons_json_has_the_documented_shape(sandbox, shop, reflector):
    reflector.corrections[QUIET] = {"gist": "Use pnpm."}
    reflector.edits.append(edit("add", PNPM))
    key = sandbox.store_session(shop, dialogue(QUIET), at=1_700_000_000)
    reflect(sandbox)
    [lesson] = sandbox.json("lessons")
    entry = skills(sandbox)["use-pnpm"]
    told = {
        "session": key,
        "at": pytest.approx(1_700_000_000),
        "branch": entry.branch,
        "quote": QUIET,
    }
    assert lesson == {
        "id": lesson["id"],
        "kind": "correction",
        "gist": "Use pnpm.",
        "sessions": 1,
        "entry": entry.id,
        "tellings": [told],
    }


HISTORY = [QUIET, "too long", BACK, "shorter please", "why npm again?"]
ORDERS = {
    "all at once": [[0, 1, 2, 3, 4]],
    "oldest first": [[0], [1], [2], [3], [4]],
    "newest first": [[4], [3], [2], [1], [0]],
    "two halves": [[0, 1, 2], [3, 4]],
    "the later half first": [[3, 4], [0, 1, 2]],
} | {str(order): [[at] for at in order] for order in list(permutations(range(5)))[7::29]}


@pytest.mark.parametrize("order", ORDERS)
def test_the_order_of_reading_does_not_change_the_library(sandbox, shop, reflector, order):
    passing = {"kind": "instruction", "durable": False, "gist": "Be brief."}
    reflector.corrections = {
        QUIET: {"gist": "Use pnpm.", "opposes": "Use npm."},
        "why npm again?": {"gist": "Use pnpm.", "opposes": "Use npm."},
        BACK: {"gist": "Use npm.", "opposes": "Use pnpm."},
        "too long": passing,
        "shorter please": passing,
    }
    reflector.opposite = [("Use pnpm.", "Use npm.")]
    reflector.by_gist = {
        "Use pnpm.": edit("add", PNPM),
        "Use npm.": edit("add", NPM),
        "Be brief.": edit("add", BRIEF),
    }
    for part in ORDERS[order]:
        for position in part:
            store(sandbox, shop, dialogue(HISTORY[position]), 20 - position)
        reflect(sandbox)
    library = {name: (one.status, len(one.evidence)) for name, one in skills(sandbox).items()}
    assert library == {
        "use-pnpm": ("provisional", 2),
        "use-npm": ("retired", 1),
        "be-brief": ("provisional", 2),
    }


def test_with_no_model_the_same_words_in_other_sessions_are_a_lesson(sandbox, shop):
    tasks = ("Add a cart", "Fix the tax rounding", "Rename the basket")
    for day, task in enumerate(tasks):
        store(sandbox, shop, opening(f"{task}. Never touch the generated client."), 9 - day)
    reflect(sandbox, use_model=False)
    assert {gist: one.sessions for gist, one in lessons(sandbox).items()} == {
        "Never touch the generated client.": 3
    }


@pytest.mark.parametrize(
    ("texts", "days_ago"),
    [
        (["Don't touch the generated client."] * 2, (9, 8.999)),
        (["Indent with tabs, not spaces.", "Indent with spaces, not tabs."], (9, 8)),
        (["yes, go ahead"] * 4, (9, 8, 7, 6)),
        (["Build the checkout page."] * 2, (9, 8)),
    ],
    ids=["started again", "opposite", "approval", "a task tried twice"],
)
def test_with_no_model_these_are_no_repeat(sandbox, shop, texts, days_ago):
    for text, days in zip(texts, days_ago, strict=True):
        store(sandbox, shop, opening(text), days)
    reflect(sandbox, use_model=False)
    assert [gist for gist, lesson in lessons(sandbox).items() if lesson.sessions > 1] == []


def test_forgetting_a_session_takes_its_detail_out_of_a_shared_gist(sandbox, shop, reflector):
    reflector.corrections = {
        "too long for the zebra client": {"durable": False, "gist": "Be brief for zebra."},
        "shorter please": {"durable": False, "known": "Be brief"},
    }
    keys = []
    for day, text in enumerate(reflector.corrections):
        keys.append(store(sandbox, shop, dialogue(text), 9 - day))
        reflect(sandbox)
    assert lessons(sandbox)["Be brief for zebra."].sessions == 2
    sandbox.run("forget", "--yes", keys[0])
    assert sandbox.files_holding("zebra") == []
    assert list(lessons(sandbox)) == ["shorter please"]


@pytest.mark.parametrize("text", ["yes", "approved", "go ahead", "@src/cart/"])
def test_a_bare_approval_or_path_tells_nothing_whatever_the_model_says(
    sandbox, shop, reflector, text
):
    reflector.corrections[text] = {"kind": "routine", "gist": "Open a pull request."}
    store(sandbox, shop, dialogue(text), 9)
    reflect(sandbox)
    assert text in reflector.prompts_read[0]
    assert lessons(sandbox) == {}


def test_what_a_long_list_left_alone_is_compared_once_more(sandbox, shop, reflector):
    texts = [f"keep rule{number} in mind" for number in range(70)]
    reflector.corrections = {text: {"durable": False} for text in texts}
    reflector.same[texts[0], texts[1]] = "Keep the first rules."
    store(sandbox, shop, dialogue(texts[0]), 9)
    store(sandbox, shop, dialogue(*texts[1:]), 8)
    reflect(sandbox)
    assert [(len(data["new"]), len(data["known"])) for data in reflector.grouped] == [
        (70, 0),
        (68, 1),
    ]
