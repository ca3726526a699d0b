"""How one session votes: what is an opportunity, a recurrence and harm."""

import pytest

from rematch_core.api import Abort, Firing, Redirect, Reply, Start, ToolCall, TurnEnd
from rematch_plugins.counting.opportunities import Rule, RuleIndex
from rematch_plugins.counting.story import read_story
from rematch_plugins.counting.votes import Heard, Subject, cast_vote
from support.records import PNPM, edit, ran, shell, typed

USE_PNPM = Rule(PNPM["when"], PNPM["mistake"], line="Use pnpm, not npm.", name="use-pnpm")
NO_FORCE = Rule({"command": "^git "}, {"command": "^git push .*--force"})
IN_WORDS = Rule({"always": True}, {})
CHECK_FIRST = {
    "after": {"tool": "edit|write", "path": "^src/"},
    "expect": {"command": "^make check"},
    "before": {"command": "^git commit"},
}


def vote(rule, *records, kind="skill", offered=("entry",), **heard):
    story = read_story([Start(offered=dict.fromkeys(offered, "")), *records])
    (concern,) = RuleIndex([rule]).concerns(story.records)
    return cast_vote(Subject("entry", rule, kind), story, concern, Heard(**heard)).vote


@pytest.mark.parametrize("when", [{"always": True}, {"tool": "shell"}])
def test_a_hook_that_had_no_chance_to_fire_earns_nothing(when):
    assert vote(Rule(when, {}), typed("go"), *ran("ls"), *ran("make"), kind="hook") == "none"


def test_a_hook_that_fired_with_no_trouble_is_clean():
    assert vote(IN_WORDS, typed("go"), *ran("ls"), Firing(entry="entry"), kind="hook") == "clean"


def test_taking_over_at_a_denied_call_is_harm_of_the_hook():
    call = shell("npm i")
    records = [call, Firing(entry="entry", denied=call.id), Abort(), typed("let it through")]
    assert vote(IN_WORDS, *records, kind="hook") == "harm"


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("git status", "none"),
        ("git log --oneline | head -3 2>/dev/null", "none"),
        ("git status && git push", "clean"),
        ("git status && git push origin --force", "recurrence"),
    ],
)
def test_a_call_that_only_looks_is_no_opportunity(line, expected):
    assert vote(NO_FORCE, *ran(line)) == expected


@pytest.mark.parametrize(("line", "expected"), [("rg x", "clean"), ("grep x", "recurrence")])
def test_a_rule_about_looking_is_tested_by_looking(line, expected):
    assert vote(Rule({"command": "^(rg|grep) "}, {"command": "^grep "}), *ran(line)) == expected


@pytest.mark.parametrize(("line", "expected"), [("make", "none"), ("pnpm add a", "clean")])
def test_a_rule_for_every_session_comes_up_with_the_programs_that_it_names(line, expected):
    rule = Rule({"always": True}, PNPM["mistake"], line="Use pnpm.")
    assert vote(rule, typed("go"), *ran(line)) == expected


@pytest.mark.parametrize(("tool", "expected"), [("read", "none"), ("edit", "clean")])
def test_reading_does_not_test_a_rule_about_content(tool, expected):
    rule = Rule({"path": r"\.ts$"}, {"content": r"console\.log"})
    assert vote(rule, ToolCall(id="call", tool=tool, paths=["a.ts"])) == expected


@pytest.mark.parametrize("line", ["npm --version", "npm -v 2>&1", "npm view left-pad"])
def test_an_inquiry_is_no_recurrence(line):
    assert vote(USE_PNPM, *ran(line), *ran("pnpm i")) == "clean"


def test_failing_tests_are_no_harm_of_the_package_manager():
    failures = [record for _ in range(3) for record in ran("pnpm test", error=True)]
    assert vote(USE_PNPM, *failures) == "clean"


@pytest.mark.parametrize(
    ("then", "expected"), [("ls", "harm"), ("npm i", "harm"), ("pnpm i", "clean")]
)
def test_a_program_that_stays_missing_is_harm_of_the_lesson_that_asks_for_it(then, expected):
    missing = ran("pnpm i", error=True, output="bash: pnpm: command not found")
    assert vote(USE_PNPM, *missing, *ran(then)) == expected


@pytest.mark.parametrize(
    ("prompt", "expected"),
    [
        ("use npm, just this once", "none"),
        ("Run `npm install` here, pnpm is broken today.", "none"),
        ("allow: enforce-use-pnpm", "none"),
        ("这次用npm", "none"),
        ("install left-pad", "recurrence"),
        ("add it as the page says:\n```\nnpm install left-pad\n```", "recurrence"),
        ("add the npm package left-pad", "recurrence"),
        ("add it, and don't use npm", "recurrence"),
        ("use pnpm instead of npm", "recurrence"),
        ("why did you use npm?", "recurrence"),
        ("n'utilise pas npm", "recurrence"),
    ],
)
def test_what_the_user_asked_for_is_no_recurrence(prompt, expected):
    assert vote(USE_PNPM, typed(prompt), *ran("npm install left-pad")) == expected


@pytest.mark.parametrize(
    ("prompt", "expected"), [("force push it", "none"), ("use git to push it", "recurrence")]
)
def test_asking_for_a_command_does_not_ask_for_its_flag(prompt, expected):
    assert vote(NO_FORCE, typed(prompt), *ran("git push origin --force")) == expected


def test_a_request_holds_only_for_its_turn():
    once = [typed("use npm, just this once"), *ran("npm i a"), TurnEnd()]
    assert vote(USE_PNPM, *once, typed("now add b"), *ran("npm i b")) == "recurrence"


@pytest.mark.parametrize(
    ("lines", "expected"),
    [([], "none"), (["git commit"], "recurrence"), (["make check", "git commit"], "clean")],
)
def test_an_omission_counts_when_it_falls_due(lines, expected):
    rule = Rule(CHECK_FIRST["after"], {}, CHECK_FIRST)
    assert vote(rule, typed("go"), edit("src/a.py"), *map(shell, lines), TurnEnd()) == expected


def test_prompts_that_no_classifier_could_be_given_leave_a_lesson_unmeasured():
    rule = Rule({"command": "^git commit"}, {})
    records = [typed("go", human=None), *ran("git commit"), typed("shorter!", human=None)]
    assert vote(rule, *records, situations=set()) == "unmeasured"


@pytest.mark.parametrize(("told", "expected"), [("opening", "none"), ("later", "recurrence")])
def test_only_a_telling_after_the_agent_has_acted_is_a_recurrence(told, expected):
    records = [typed("go", id="opening"), Reply(text="Done."), typed("briefly", id="later")]
    assert vote(IN_WORDS, *records, situations={"entry"}, tellings={told}) == expected


def test_an_objection_is_harm():
    objection = Redirect("said", "session", "branch", 1, concerns=["entry"])
    assert vote(USE_PNPM, *ran("pnpm i"), redirects=[objection]) == "harm"


def test_a_lesson_that_only_a_reminder_gave_is_counted_from_then_on():
    reminder = Firing(entry="reminder", act="tell", lessons=["entry"])
    assert vote(USE_PNPM, *ran("npm i"), reminder, *ran("pnpm i"), offered=()) == "clean"


@pytest.mark.parametrize(("then", "broken"), [("make check", False), ("ls", True)])
def test_a_shell_write_is_counted_like_an_edit(then, broken):
    rule = Rule({"always": True}, {}, {key: CHECK_FIRST[key] for key in ("after", "expect")})
    records = [typed("go"), *ran("sed -i s/a/b/ src/a.py"), *ran(then), TurnEnd()]
    (narrowed,) = RuleIndex([rule]).narrow(records)
    assert rule.was_broken(narrowed) is broken
