import pytest
from hypothesis import given
from hypothesis import strategies as st

from rematch_core.api import Matcher, command_screen
from support.records import NO_NPM, PNPM, ran, shell, typed, work


def test_backtest_lists_the_calls_and_which_were_corrected(sandbox, shop):
    sandbox.store_session(
        shop, [typed("add"), *ran("cd a && npm i"), typed("no, that is wrong"), *ran("pnpm i")]
    )
    sandbox.store_session(
        shop, [typed("add"), *ran("npm ci"), *ran("echo npm i"), typed("thanks, now commit")]
    )
    sandbox.store_session(sandbox.repo("other"), ran("npm i"))
    work(sandbox, "reflect")
    folder = sandbox.write_entry("no-npm", hook=NO_NPM, when=PNPM["when"])
    assert sandbox.json("backtest", folder)["fired"] == 3
    sandbox.run("create", "--from", folder, cwd=shop)
    found = sandbox.json("backtest", "no-npm")
    assert [found[key] for key in ("sessions", "applied", "fired", "corrected")] == [2, 3, 2, 1]
    assert [(call["call"], call["corrected"]) for call in found["calls"]] == [
        ("npm ci", False),
        ("cd a && npm i", True),
    ]
    assert "It would have denied 2 calls." in sandbox.run("backtest", "no-npm").stdout


def test_backtest_replays_hooks_that_have_memory_and_refuses_what_it_cannot_search(sandbox, shop):
    sandbox.store_session(shop, [record for command in "aaaabaaa" for record in ran(command)])
    sandbox.run("digest")
    assert sandbox.json("backtest", "stuck-detector")["fired"] == 1
    sandbox.create(shop, "brief", "When replying, be brief.")
    assert "nothing to search for" in sandbox.run("backtest", "brief", status=1).stderr


WORDS = st.sampled_from(
    ["npm", "'npm'", "\\npm", "install", "  ", "&&", ";", "\\\n", "sudo", '"a b"', "NPM", "é"]
)


@given(
    st.lists(WORDS, max_size=8),
    st.sampled_from(["^npm install", r"(?i)^p?npm\b", '"a b"', "é$", "."]),
    st.booleans(),
)
def test_the_quick_screen_passes_every_call_that_matches(words, pattern, nested):
    line = " ".join(words)
    call = shell("bash -c '{}'".format(line.replace("'", "")) if nested else line)
    assert command_screen({"command": pattern})(call) or not Matcher({"command": pattern}).matches(
        call
    )


@pytest.mark.parametrize(
    ("answer", "corrected"),
    [("no, that is wrong, the button should be blue", 0), ("no, stop using npm", 1)],
)
def test_only_a_correction_of_the_call_itself_marks_it(sandbox, shop, answer, corrected):
    sandbox.store_session(shop, [typed("add"), *ran("npm i"), *ran("make"), typed(answer)])
    work(sandbox, "reflect")
    found = sandbox.json("backtest", sandbox.write_entry("no-npm", hook=NO_NPM))
    assert found["fired"] == 1
    assert found["corrected"] == corrected


def test_backtest_finds_omissions(sandbox, shop):
    omission = {"expect": {"command": "^make check"}, "before": {"command": "^git commit"}}
    sandbox.store_session(shop, [typed("go"), *ran("make check"), *ran("git commit -m checked")])
    sandbox.store_session(shop, [typed("go"), *ran("git commit -m unchecked")])
    folder = sandbox.write_entry("check", "Before committing, run make check.", omission=omission)
    calls = sandbox.json("backtest", folder)["calls"]
    assert [call["call"] for call in calls] == ["git commit -m unchecked"]
