"""Lessons reaching the agent in a session: the offer, `remind`, `review` and `require`."""

import re

import pytest

from rematch_core.api import (
    Abort,
    Entry,
    Firing,
    Origin,
    Request,
    Runtime,
    Start,
    ToolCall,
    TurnEnd,
    offered_in,
    run_setup,
)
from rematch_plugins.modes.block import Block
from support.records import NO_NPM, edit, shell, typed

LOGGER = "In src, log and never print."
EDITS = {"tool": "edit|write"}
SOURCE = {"tool": "edit|write", "path": "^src/"}
PRINTS = {"when": SOURCE, "mistake": SOURCE | {"content": r"print\("}}
CHECKS = {"after": SOURCE, "expect": {"command": "^make check"}}
COMMIT = {"command": "^git commit"}


@pytest.fixture
def repo(sandbox):
    with sandbox.app() as app:
        run_setup(app)
        for name in ("timely-reminder", "self-review"):
            state = app.library.find(name)
            app.gate.approve(state.id, state.current.hash)
    return sandbox.repo("shop", "src/a.py")


@pytest.fixture
def teach(sandbox, repo):
    def stage(name, *texts, said=1, origin=Origin.CREATE, **spec):
        with sandbox.app() as app:
            evidence = [app.sessions.record_request(f"telling {n}") for n in range(said)]
            entry = Entry.read(sandbox.write_entry(name, *texts, **spec))
            state = app.gate.stage(entry, app.projects.find(str(repo)).branch, origin, evidence)
            if state.pending:
                app.gate.approve(state.id, state.current.hash)
            return state.id

    return stage


@pytest.fixture
def start(sandbox, repo):
    def session(harness="claude-code"):
        live = sandbox.live(repo, harness)
        live.handle(typed("go"))
        return live

    return session


def told(session, *events):
    """What each event, and the request after it, added."""
    return ["\n".join(session.handle(event, Request(event.agent)).context) for event in events]


def heard(text, session, *events):
    return [place for place, added in enumerate(told(session, *events)) if text in added]


def read(path, **fields):
    return ToolCall(tool="read", paths=[path], **fields)


@pytest.mark.parametrize("harness", ["claude-code", "pi"])
def test_a_reminder_comes_once_for_each_agent_and_again_after_a_compaction(teach, start, harness):
    teach("logger", LOGGER, **PRINTS)
    events = [read("docs/a.md"), read("src/a.py"), edit("src/a.py"), typed("more")]
    events += [edit("src/b.py"), read("src/a.py", agent="helper"), Start(source="compact")]
    assert heard(LOGGER, start(harness), *events, edit("src/a.py")) == [1, 5, 7]


def test_a_call_that_no_lesson_concerns_gets_nothing(teach, start):
    teach("logger", LOGGER, said=2, **PRINTS)
    teach("brief", "Be brief.", said=2)
    assert told(start(), shell("ls src"), edit("docs/a.md"), TurnEnd()) == ["", "", ""]


@pytest.mark.parametrize("line", ["sed -n 1,9p src/a.py", "cd src && cat a.py"])
def test_reading_through_the_shell_brings_the_reminder(teach, start, line):
    teach("logger", LOGGER, **PRINTS)
    assert heard(LOGGER, start(), shell(line)) == [0]


def test_a_mistake_is_answered_with_the_rule_a_few_times_a_turn(teach, start):
    teach("logger", LOGGER, **PRINTS)
    wrong = [edit("src/a.py", "print(1)") for _ in range(4)]
    by_shell = shell("cat > src/b.py <<E\nprint(2)\nE")
    events = [edit("src/a.py", "log(1)"), *wrong, typed("more"), by_shell]
    assert heard("goes against", start(), *events) == [1, 2, 3, 6]


def test_a_call_with_no_id_is_denied(teach, start):
    teach("no-npm", hook=NO_NPM)
    assert "Use pnpm." in start().handle(ToolCall(tool="shell", command="npm i")).deny


def test_a_hook_sees_a_path_from_the_calls_folder(teach, start, repo):
    teach("generated", hook={"mode": "block", "match": {"path": "^src/gen/"}, "message": "No."})
    session = start()
    session.cwd = str(repo / "src")
    assert session.handle(edit("gen/b.py")).deny


def test_an_omission_makes_the_turn_go_on_once(teach, start):
    teach("checks", "After editing, run the checks.", omission=CHECKS)
    turn = [edit("src/a.py"), TurnEnd(), edit("src/a.py"), TurnEnd()]
    assert heard("run the checks", start(), *turn, typed("more"), *turn) == [1, 6]


def test_an_omission_that_a_hook_enforces_is_told_by_the_hook_alone(teach, start):
    teach("checks", "After editing, run the checks.", omission=CHECKS)
    teach("hook", enforces="checks", hook={"mode": "require", **CHECKS, "message": "Check."})
    assert told(start(), edit("src/a.py"), TurnEnd()) == ["", "Check."]


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("edit, git commit, git commit", [1]),
        ("edit, git commit, make check, git commit, edit, git commit", [1, 5]),
        ("edit, make check && git commit", []),
        ("sed -i s/a/b/ x && git commit, sed -i s/a/b/ x && git commit", [0]),
    ],
)
def test_require_denies_an_unchecked_commit_once(teach, start, script, expected):
    after = SOURCE if "edit" in script else {"command": "^sed -i"}
    hook = {"mode": "require", **CHECKS, "after": after, "before": COMMIT, "message": "Check."}
    teach("hook", hook=hook)
    session = start()
    calls = [edit("src/a.py") if step == "edit" else shell(step) for step in script.split(", ")]
    assert [place for place, call in enumerate(calls) if session.handle(call).deny] == expected


def test_a_resumed_session_remembers_what_is_owed(sandbox, teach, start, repo):
    teach("hook", hook={"mode": "require", **CHECKS, "before": COMMIT, "message": "Check."})
    first = start()
    first.handle(edit("src/a.py"), TurnEnd())
    resumed = Runtime(sandbox.root, "claude-code").session(first.key.split("/")[1], str(repo))
    assert resumed.handle(typed("commit"), shell("git commit")).deny


def test_a_review_names_five_repeated_lessons_and_their_files(teach, start):
    for number in range(7):
        teach(f"rule-{number}", f"Keep rule {number}.", said=number + 1, when=SOURCE)
    helpers = ToolCall(tool="write", agent="helper", paths=["src/b.py"])
    review = told(start(), edit("src/a.py"), helpers, edit("docs/a.md"), TurnEnd())[-1]
    assert "For src/a.py, src/b.py:" in review
    assert [number for number in range(7) if f"Keep rule {number}." in review] == [2, 3, 4, 5, 6]


@pytest.mark.parametrize(
    ("said", "events", "expected"),
    [
        (2, [edit("src/a.py"), TurnEnd(), edit("src/b.py"), TurnEnd()], [1]),
        (2, [edit("src/a.py"), TurnEnd(), typed("more"), edit("src/b.py"), TurnEnd()], [1, 4]),
        (2, [edit("src/a.py"), Abort(), TurnEnd(), typed("stop"), TurnEnd()], []),
        (2, [read("src/a.py"), TurnEnd()], []),
        (1, [edit("src/a.py"), TurnEnd()], []),
    ],
)
def test_a_review_comes_once_for_a_prompt_that_wrote_files(teach, start, said, events, expected):
    teach("logger", LOGGER, said=said, **PRINTS)
    assert heard("had to repeat", start(), *events) == expected


def test_firings_tell_reminders_reviews_and_denials_apart(sandbox, teach, start):
    lesson = teach("logger", LOGGER, said=2, **PRINTS)
    teach("no-npm", hook=NO_NPM)
    session = start()
    texts = told(session, edit("src/a.py"), shell("npm i"), TurnEnd())
    with sandbox.app() as app:
        firings = [one for one in app.traces.read(session.key) if isinstance(one, Firing)]
    assert [(one.mode, one.act, one.size, list(one.lessons)) for one in firings] == [
        ("remind", "tell", len(texts[0]), [lesson]),
        ("block", "deny", len(NO_NPM["message"]), []),
        ("review", "continue", len(texts[2]), [lesson]),
    ]


def test_the_offer_keeps_the_most_repeated_and_reminders_bring_the_rest(teach, start):
    for number in range(9):
        teach(f"long-{number}", f"Rule {number}: {'mind the gap, ' * 63}always.", said=2)
    teach("placed", f"{LOGGER} {'Mind it. ' * 20}".strip(), **PRINTS)
    teach("unplaced", f"Be brief. {'Mind it. ' * 20}".strip())
    session = start()
    assert [entry.name[:4] for entry in session.entries if entry.folder] == ["long"] * 9
    added = told(session, shell("ls"), edit("src/a.py"), typed("more"), shell("ls"))
    assert ["Be brief." in text for text in added] == [True, False, False, False]
    assert LOGGER in added[1]


def test_the_offer_gives_a_path_only_where_the_file_says_more(teach, start):
    teach("logger", LOGGER, f"## Laws\n- {LOGGER}\n")
    teach("release", "When releasing, tag last.", "## Laws\n- Write the changelog first.\n")
    offer = start().briefing()
    assert offer.count("SKILL.md") == 1
    assert "release/SKILL.md" in offer


def test_the_offers_text_shows_which_entries_it_holds_with_or_without_a_path(teach, start):
    ids = {
        teach("logger", LOGGER, f"## Laws\n- {LOGGER}\n"),
        teach("brief", "Be brief.", "## Laws\n- Be brief.\n"),
        teach("release", "When releasing, tag last.", "## Laws\n- Write the changelog first.\n"),
    }
    assert set(offered_in(start().briefing())) == ids


def test_an_imported_skill_is_not_called_a_correction(teach, start):
    teach("pdf", "When asked for a PDF, read this.", "Use the tool.", origin=Origin.FORGE)
    offer = start().briefing()
    assert "When asked for a PDF" in offer
    assert "corrections" not in offer


@pytest.mark.parametrize(
    ("harness", "text", "offered"),
    [
        ("claude-code", "# Rules\r\n- Never  print.\r\n", False),
        ("claude-code", "# Rules\n", True),
        ("codex", "- Never print.\n", True),
    ],
)
def test_a_written_rule_is_offered_only_where_the_host_does_not_read_it(
    teach, start, repo, harness, text, offered
):
    (repo / "CLAUDE.md").write_bytes(text.encode())
    teach("logger", LOGGER, written={"file": "CLAUDE.md", "text": "- Never print."}, **PRINTS)
    session = start(harness)
    assert (LOGGER in session.briefing()) == offered
    assert heard(LOGGER, session, edit("src/a.py")) == [0]


@pytest.fixture
def broken_hook(teach, monkeypatch):
    teach("no-npm", hook=NO_NPM)
    monkeypatch.setattr(Block, "__call__", lambda self, event: 1 / 0)


def test_a_hook_that_crashes_raises_in_the_sandbox(broken_hook, start):
    with pytest.raises(ZeroDivisionError):
        start().handle(shell("ls"))


def test_doctor_reports_a_hook_that_keeps_crashing(sandbox, broken_hook, repo):
    sandbox.live(repo)
    session = Runtime(sandbox.root, "claude-code").session("one", str(repo))
    assert not session.handle(shell("npm i"), shell("npm i"), shell("npm i")).deny
    report = sandbox.run("doctor", status=1).stdout
    assert "no-npm keeps crashing (ZeroDivisionError)" in " ".join(report.split())


def test_a_backtest_of_the_reminder_replays_todays_lessons(sandbox, teach, repo):
    teach("logger", LOGGER, **PRINTS)
    sandbox.store_session(repo, [typed("go"), edit("src/a.py"), edit("src/b.py"), shell("ls")])
    assert sandbox.json("backtest", "timely-reminder")["fired"] == 1


@pytest.mark.parametrize("turns_a_session", [1, 4, 20])
def test_writing_in_every_turn_is_reviewed_in_one_of_six(teach, start, turns_a_session):
    teach("logger", LOGGER, said=2, **PRINTS)
    reviewed = []
    for number in range(20):
        if number % turns_a_session == 0:
            session = start()
        if told(session, typed("more"), edit("src/a.py"), TurnEnd())[-1]:
            reviewed.append(number)
    assert reviewed == [0, 1, 2, 6, 12, 18]


def test_resuming_a_session_does_not_pay_for_its_reviews_again(sandbox, teach, start, repo):
    teach("logger", LOGGER, said=2, **PRINTS)
    first = start()
    for _ in range(2):
        told(first, typed("more"), edit("src/a.py"), TurnEnd())
    resumed = Runtime(sandbox.root, "claude-code").session(first.key.split("/")[1], str(repo))
    assert heard("had to repeat", resumed, typed("more"), edit("src/a.py"), TurnEnd()) == [2]


def test_many_lessons_for_one_call_come_a_few_a_turn_with_the_closest_first(teach, start):
    for number in range(4):
        teach(
            f"any-{number}", f"Rule {number}: {'mind it, ' * 9}always.", said=2 + number, when=EDITS
        )
    teach("logger", f"{LOGGER} {'Mind it. ' * 9}".strip(), when=SOURCE)
    teach("signed", "Sign each commit.", when=COMMIT)
    session = start()
    first = told(session, edit("src/a.py"), edit("src/b.py"), shell("git commit"))
    later = told(session, typed("more"), edit("src/a.py"), typed("again"), edit("src/a.py"))
    names = [re.findall(r"^- ([\w-]+):", text, re.MULTILINE) for text in first + later[1::2]]
    assert names == [["logger", "any-3"], [], ["signed"], ["any-2", "any-1"], ["any-0"]]


def test_a_denied_call_uses_up_neither_its_reminder_nor_the_turns_room(teach, start):
    teach(
        "pnpm", f"Add packages with pnpm. {'Mind it. ' * 40}".strip(), when={"command": "^p?npm "}
    )
    teach("no-npm", hook=NO_NPM)
    assert heard("with pnpm", start(), shell("npm i"), shell("pnpm i")) == [1]
