"""Lessons through exceptions, reversals, interruptions and the user's own decisions.

The model is scripted, so this shows handling and never quality.
"""

import time
from dataclasses import replace

import pytest

from rematch_core.api import Evidence, Origin, Reason, RematchError, Schema
from rematch_plugins.library.review.corrections import adopt
from rematch_plugins.reflection.lessons.screen import fate
from rematch_plugins.reflection.lessons.store import Lessons
from rematch_plugins.reflection.reflect import calls, write
from rematch_plugins.reflection.reflect.fixes import find_fixes, fix_telling
from support.reflection import (
    BRIEF,
    NPM,
    PNPM,
    QUIET,
    command,
    configure,
    dialogue,
    edit,
    lessons,
    on_endpoint,
    reflect,
    skills,
)

DAY = 86400
BACK = "we went back to npm"
EXCEPTION = "npm is fine for publishing"
NARROWED = PNPM | {"description": "Use pnpm here, except for publishing."}
BROKEN = PNPM | {"mistake": {"command": "(?<!p)npm"}}


@pytest.fixture
def reflector(sandbox, model):
    return on_endpoint(sandbox, model)


def say(sandbox, repo, text, days_ago):
    return sandbox.store_session(repo, dialogue(text), at=time.time() - days_ago * DAY)


def live(sandbox):
    """Each live rule's line, with its repository."""
    with sandbox.app() as app:
        return {
            (state.branch.partition("-")[0], app.library.report(state).description)
            for state in app.library.entries()
            if state.kind == "skill" and state.live
        }


def learn_pnpm(sandbox, shop, reflector):
    reflector.corrections[QUIET] = {}
    reflector.by_gist[QUIET] = edit("add", PNPM)
    say(sandbox, shop, QUIET, 9)
    reflect(sandbox)


def go_back_to_npm(sandbox, shop, reflector):
    learn_pnpm(sandbox, shop, reflector)
    reflector.corrections[BACK] = {"opposes": "lockfile"}
    reflector.by_gist[BACK] = edit("add", NPM)
    say(sandbox, shop, BACK, 8)
    reflect(sandbox)
    assert live(sandbox) == {("shop", NPM["description"])}


def test_a_worker_that_is_out_of_time_still_mends_the_draft_that_it_paid_for(
    sandbox, shop, reflector, monkeypatch
):
    monkeypatch.setattr(calls, "give_way", lambda *_: bool(reflector.edited))
    reflector.edits.extend([edit("add", BROKEN), edit("add", PNPM)])
    learn_pnpm(sandbox, shop, reflector)
    assert live(sandbox) == {("shop", PNPM["description"])}


def test_the_first_draft_stands_when_its_retry_fails(sandbox, shop, reflector):
    reflector.edits.extend([edit("add", BROKEN), "no JSON here"])
    learn_pnpm(sandbox, shop, reflector)
    assert live(sandbox) == {("shop", PNPM["description"])}


def test_an_edit_that_cannot_be_stored_is_asked_for_three_times_at_most(
    sandbox, shop, reflector, monkeypatch
):
    def refuse(*_):
        raise RematchError("The evidence is gone.")

    monkeypatch.setattr(write, "apply_edit", refuse)
    learn_pnpm(sandbox, shop, reflector)
    for _ in range(4):
        with sandbox.app() as app:
            app.store.execute("UPDATE attempts SET at = 0")
        reflect(sandbox)
    assert len(reflector.edited) == 3


def test_a_replaced_rule_that_the_user_brings_back_stays(sandbox, shop, reflector):
    go_back_to_npm(sandbox, shop, reflector)
    with sandbox.app() as app:
        app.gate.undo(skills(sandbox)["use-pnpm"].id)
    reflect(sandbox)
    assert ("shop", PNPM["description"]) in live(sandbox)


def test_a_rule_that_one_repository_replaced_can_be_learned_in_another(sandbox, shop, reflector):
    go_back_to_npm(sandbox, shop, reflector)
    say(sandbox, sandbox.repo("blog"), QUIET, 7)
    reflect(sandbox)
    assert live(sandbox) == {("shop", NPM["description"]), ("blog", PNPM["description"])}


def test_a_declined_lesson_does_not_come_back_as_its_twin(sandbox, shop, reflector):
    learn_pnpm(sandbox, shop, reflector)
    reflector.edits.append(edit("repeat", target="JavaScript"))
    say(sandbox, shop, "remember: only ever install with pnpm", 8)
    reflect(sandbox)
    with sandbox.app() as app:
        [kept] = [state for state in skills(sandbox).values() if state.live]
        app.gate.change(kept.id, "retire", "user", "declined")
    say(sandbox, shop, QUIET, 7)
    reflect(sandbox)
    assert live(sandbox) == set()


@pytest.mark.parametrize(
    ("text", "branch"),
    [
        ("Rename the cart everywhere. Your reports are too long.", "shop"),
        ("Rename the cart. In every repo your reports are too long.", "shared"),
    ],
)
def test_only_the_lessons_own_sentence_can_ask_for_every_repository(
    sandbox, shop, reflector, text, branch
):
    said = [{"id": 2, "quote": "reports are too long"}]
    reflector.corrections[text] = {"gist": "Be brief.", "said": said}
    reflector.edits.append(edit("add", BRIEF | {"personal": True}))
    say(sandbox, shop, text, 9)
    reflect(sandbox)
    assert live(sandbox) == {(branch, BRIEF["description"])}


def test_a_reversal_that_is_also_called_known_is_no_repeat(sandbox, shop, reflector):
    learn_pnpm(sandbox, shop, reflector)
    reflector.corrections[BACK] = {"known": "lockfile", "opposes": "lockfile"}
    reflector.by_gist[BACK] = edit("add", NPM)
    say(sandbox, shop, BACK, 8)
    reflect(sandbox)
    assert live(sandbox) == {("shop", NPM["description"])}


def test_a_telling_with_no_gist_and_no_known_lesson_keeps_its_quote(sandbox, shop, reflector):
    reflector.corrections[QUIET] = {"gist": ""}
    say(sandbox, shop, QUIET, 9)
    reflect(sandbox)
    assert list(lessons(sandbox)) == [QUIET]


def test_an_exception_that_the_editor_adds_apart_is_not_retired_as_a_twin(sandbox, shop, reflector):
    learn_pnpm(sandbox, shop, reflector)
    reflector.corrections[EXCEPTION] = {"known": "lockfile", "gist": NARROWED["description"]}
    reflector.edits.append(edit("add", NARROWED | {"name": "publish-with-npm"}))
    say(sandbox, shop, EXCEPTION, 8)
    reflect(sandbox)
    reflect(sandbox)
    assert ("shop", NARROWED["description"]) in live(sandbox)


def test_an_exception_that_is_read_with_its_remembered_rule_narrows_it(sandbox, shop, reflector):
    reflector.corrections[EXCEPTION] = {"known": "pnpm", "gist": NARROWED["description"]}
    reflector.edits.extend([edit("amend", PNPM), edit("amend", NARROWED)])
    say(sandbox, shop, "remember: only ever install with pnpm", 9)
    say(sandbox, shop, EXCEPTION, 8)
    reflect(sandbox, options={calls.AGREED: 100_000})
    reflect(sandbox)
    assert live(sandbox) == {("shop", NARROWED["description"])}


def test_grouping_does_not_have_a_remembered_rule_reworded(sandbox, shop, reflector):
    words = "only ever install with pnpm"
    say(sandbox, shop, f"remember: {words}", 9)
    reflect(sandbox, use_model=False)
    [(_, line)] = live(sandbox)
    with sandbox.app() as app:
        told = Lessons(app).all()[0].tellings[0]
        other = replace(told, lesson="other", source="model", gist=QUIET, record="elsewhere")
        Lessons(app).add(other)
    reflector.same[line, QUIET] = "Use pnpm."
    reflector.edits.extend([edit("amend", PNPM)] * 2)
    reflect(sandbox)
    reflect(sandbox)
    assert live(sandbox) == {("shop", line)}


def test_a_waiting_exception_follows_its_repository_into_a_join(sandbox, shop, reflector):
    learn_pnpm(sandbox, shop, reflector)
    lesson = lessons(sandbox)[QUIET]
    with sandbox.app() as app:
        Lessons(app).note(lesson.id, "changed", "old-name")
        app.projects.join("old-name", lesson.branches[0], "user")
    assert lessons(sandbox)[QUIET].branch_to_write == lesson.branches[0]


def test_a_lesson_is_written_though_its_latest_repository_has_no_model(sandbox, shop, reflector):
    blog = sandbox.repo("blog")
    say(sandbox, blog, QUIET, 8)
    with sandbox.app() as app:
        app.save_settings(app.settings | {"exclude": [str(blog)]})
    learn_pnpm(sandbox, shop, reflector)
    assert ("shop", PNPM["description"]) in live(sandbox)


def test_tellings_are_listed_though_a_repair_lost_their_lessons_row(sandbox, shop, reflector):
    learn_pnpm(sandbox, shop, reflector)
    with sandbox.app() as app:
        app.store.execute("DELETE FROM lessons")
    assert list(lessons(sandbox)) == [QUIET]


def test_adopted_words_stay_the_users_when_they_recur(sandbox, shop):
    words = "Mention the ticket in the changelog."
    for day, task in enumerate(("Add a cart", "Fix the tax", "Rename the basket")):
        say(sandbox, shop, f"{task}. {words}", 9 - day)
    reflect(sandbox, use_model=False)
    with sandbox.app() as app:
        adopt(app, lessons(sandbox)[words], words, reworded=False)
    say(sandbox, shop, f"Drop the coupon. {words}", 3)
    reflect(sandbox, use_model=False)
    assert lessons(sandbox)[words].is_verbatim


def test_a_dismissed_lesson_is_not_said_to_be_on_its_way(sandbox, shop, reflector):
    reflector.corrections[QUIET] = {}
    reflector.edits.append("no JSON here")
    say(sandbox, shop, QUIET, 9)
    reflect(sandbox)
    with sandbox.app() as app:
        assert fate(app, replace(lessons(sandbox)[QUIET], dismissed=2)) == "you dismissed it"


def test_a_failure_is_forgotten_once_its_lesson_needs_no_writing(sandbox, shop, reflector):
    reflector.corrections[QUIET] = {}
    reflector.edits.append("no JSON here")
    say(sandbox, shop, QUIET, 9)
    reflect(sandbox)
    assert "Last failure" in sandbox.run("status").stdout
    lesson = lessons(sandbox)[QUIET]
    with sandbox.app() as app:
        Lessons(app).note(lesson.id, "dismissed", 1)
    assert "still wait" not in sandbox.run("learn").stdout
    assert "Last failure" not in sandbox.run("status").stdout


def test_the_report_does_not_bring_back_a_dismissed_lesson(sandbox, shop):
    words = "Mention the ticket in the changelog."
    for day, task in enumerate(("Add a cart", "Fix the tax", "Rename the basket")):
        say(sandbox, shop, f"{task}. {words}", 9 - day)
    reflect(sandbox, use_model=False)
    assert words in sandbox.run("report").stdout
    lesson = lessons(sandbox)[words]
    with sandbox.app() as app:
        Lessons(app).note(lesson.id, "dismissed", lesson.sessions)
    assert words not in sandbox.run("report").stdout


def test_an_idle_pass_loads_no_lesson_that_was_said_once_in_passing(
    sandbox, shop, reflector, monkeypatch
):
    reflector.corrections[QUIET] = {"durable": False}
    say(sandbox, shop, QUIET, 9)
    reflect(sandbox)
    loaded = []
    load = Lessons._load

    def watched(*arguments):
        found = load(*arguments)
        loaded.extend(found)
        return found

    monkeypatch.setattr(Lessons, "_load", watched)
    reflect(sandbox)
    assert loaded == []


def test_identical_words_do_not_carry_a_gist_to_another_provider(sandbox, shop, reflector):
    configure(sandbox, runner=None)
    for provider, gist in (("acme", "Paint the okapi."), ("other", "Use pnpm.")):
        before = len(reflector.requests)
        reflector.corrections[QUIET] = {"gist": gist, "durable": False}
        sandbox.store_session(shop, dialogue(QUIET, provider=provider), harness="endpoint")
        reflect(sandbox)
    assert reflector.requests[before:]
    assert not any("okapi" in request.text for request in reflector.requests[before:])


def test_a_rule_that_is_said_again_replaces_the_remembered_one_that_replaced_it(
    sandbox, shop, reflector
):
    say(sandbox, shop, "remember: use pnpm, not npm", 9)
    say(sandbox, shop, "remember: use yarn instead of pnpm", 8)
    reflect(sandbox)
    assert len(live(sandbox)) == 1
    [first] = [one for one in lessons(sandbox).values() if not one.entry.live]
    reflector.corrections[QUIET] = {"known": first.gist}
    say(sandbox, shop, QUIET, 7)
    reflect(sandbox)
    assert [state.id for state in skills(sandbox).values() if state.live] == [first.entry.id]


def test_a_repeat_does_not_bring_back_what_its_improved_version_replaced(sandbox, shop, reflector):
    learn_pnpm(sandbox, shop, reflector)
    old = skills(sandbox)["use-pnpm"]
    with sandbox.app() as app:
        evidence = [Evidence(item.session, item.record) for item in old.evidence]
        origin = Origin.IMPROVE.of(old.id)
        new = app.gate.stage(app.library.content(old), old.branch, origin, evidence)
        app.gate.change(old.id, "retire", "rematch", Reason.SUPERSEDED.cause(entry=new.id))
    say(sandbox, shop, QUIET, 7)
    reflect(sandbox)
    assert [state.id for state in skills(sandbox).values() if state.live] == [new.id]


def test_a_failed_command_that_joined_a_lesson_is_not_told_anew_as_its_session_grows(sandbox, shop):
    records = [
        *command("a", "pytest -q tests", error=True),
        *command("b", "uv run pytest -q tests"),
    ]
    key = sandbox.store_session(shop, [*dialogue(), *records])
    reflect(sandbox, use_model=False)
    with sandbox.app() as app:
        [fix] = find_fixes(app.traces.read(key))
        told = fix_telling(key, fix)
        Lessons(app).merge(told.lesson, "another")
        app.store.execute("DELETE FROM progress")
    reflect(sandbox, use_model=False)
    with sandbox.app() as app:
        assert [lesson.id for lesson in Lessons(app).all()] == ["another"]


def test_tables_that_are_first_used_in_a_transaction_fail_at_once(sandbox):
    schema = Schema("late", [["CREATE TABLE late (id TEXT)"]])
    with sandbox.app() as app, app.store.transaction(), pytest.raises(RuntimeError, match="late"):
        app.store.ensure(schema)


def decline_pnpm(sandbox, shop, reflector, action="retire"):
    learn_pnpm(sandbox, shop, reflector)
    with sandbox.app() as app:
        app.gate.change(skills(sandbox)["use-pnpm"].id, action, "user", Reason.DECLINED)


@pytest.mark.parametrize("action", ["retire", "disable"])
def test_a_lesson_declined_in_one_repository_is_learned_in_another(
    sandbox, shop, reflector, action
):
    decline_pnpm(sandbox, shop, reflector, action)
    say(sandbox, sandbox.repo("blog"), QUIET, 7)
    reflect(sandbox)
    say(sandbox, shop, QUIET, 6)
    reflect(sandbox)
    assert live(sandbox) == {("blog", PNPM["description"])}


def test_an_editor_that_passes_over_it_there_is_not_asked_in_every_pass(sandbox, shop, reflector):
    decline_pnpm(sandbox, shop, reflector)
    reflector.by_gist[QUIET] = edit("nothing")
    say(sandbox, sandbox.repo("blog"), QUIET, 7)
    for _ in range(3):
        reflect(sandbox)
    assert len(reflector.edited) == 2
