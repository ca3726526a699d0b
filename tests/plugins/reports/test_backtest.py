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
    sandbox.store_session(shop, [shell(command) for command in "aaaabaaa"])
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
