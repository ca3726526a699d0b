import json
import re
from contextlib import contextmanager

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rematch_core.api import Entry, Reply, find_project
from rematch_core.testing import open_terminal
from rematch_core.testing.sandbox import wait_for
from rematch_plugins.library.diffs import entry_diff
from support.keys import press_when_asked
from support.records import NO_NPM, ran, typed, work

#: Clears the screen, sets the title, moves up and overwrites a line, and turns the text round.
ESCAPES = "\x1b[2J\x1b]0;taken\x07\x1b[1A\r\x9b31m\u202e[bold red]x[/][/nope]"


@pytest.fixture(autouse=True)
def _no_builtins(sandbox):
    with sandbox.app() as app:
        app.save_settings({"disabled_plugins": ["builtins"]})


def stage(sandbox, repo, name, *texts, **spec):
    with sandbox.app() as app:
        branch = find_project(str(repo)).branch
        entry = Entry.read(sandbox.write_entry(name, *texts, **spec))
        return app.gate.stage(
            entry, branch, "create", [app.sessions.record_request(name, branch)], hold=True
        )


def corrected(sandbox, repo, text):
    sandbox.store_session(
        repo, [typed("add a"), *ran("npm install a"), Reply(text="Done."), typed(text)]
    )


class Review:
    def __init__(self, terminal):
        self.terminal = terminal
        self._asked = 0

    def answer(self, key):
        """Wait for the next question, and return what was shown for it."""
        self._asked += 1
        wait_for(lambda: self.terminal.screen().count("[q] quit") >= self._asked, "a question", 30)
        shown = self.terminal.screen().split("[q] quit")[-2]
        press_when_asked(self.terminal, key)
        return shown


@contextmanager
def reviewing(sandbox, repo):
    with open_terminal(
        sandbox, repo, ["sh", "-c", "rematch review; echo exit $?; cat"], 200, 300
    ) as terminal:
        yield Review(terminal)
        terminal.see("exit 0")


def test_one_key_approves_declines_waives_or_fixes(sandbox, shop):
    corrected(sandbox, shop, "no, that's wrong")
    work(sandbox, "reflect")
    stage(sandbox, shop, "a-no-npm", hook=NO_NPM)
    stage(sandbox, shop, "b-unwanted", hook=NO_NPM)
    stage(
        sandbox,
        shop,
        "c-waived",
        "When deploying, read the guide.",
        "See https://example.invalid/guide\n",
    )
    stage(sandbox, shop, "d-fixed", hook=NO_NPM | {"match": {"command": "^npm ("}})
    sandbox.env["EDITOR"] = sandbox.program("editor", """sed -i 's/npm (/npm /' "$1" """).name
    with reviewing(sandbox, shop) as review:
        shown = review.answer("a")
        assert '+{"kind": "hook"' in shown
        assert "It would have denied 1 call. Your next prompt corrected 1 of them." in shown
        review.answer("d")
        assert "Approving waives SKILL.md:5: [network]" in review.answer("w")
        shown = review.answer("e")
        assert "cannot be offered until this is fixed" in shown
        assert "approve" not in shown.rpartition("\n")[2]
        assert "d-fixed" in review.answer("a")
        assert "You: no, that's wrong" in review.answer("q")
        review.terminal.see("4 decided, 1 left for later.")
    statuses = [entry["status"] for entry in sandbox.entries().values()]
    assert statuses == ["provisional", "retired", "provisional", "provisional"]


def test_corrections_are_adopted_reworded_or_dismissed_and_an_ignored_lesson_is_rescued(
    sandbox, shop
):
    for repo in (shop, shop, sandbox.repo("api")):
        corrected(sandbox, repo, "no, stop adding comments to every line")
    corrected(sandbox, shop, "no, that's the wrong file")
    corrected(sandbox, shop, "no, undo that, I never asked for it")
    work(sandbox, "reflect")
    ignored = stage(sandbox, shop, "be-brief", "When replying, be brief.")
    with sandbox.app() as app:
        app.gate.change(ignored.id, "fail", "rematch", "2 sessions with recurrence")
    assert [row["kind"] for row in sandbox.json("review")] == [
        "not-working",
        "repeated",
        "flagged",
        "flagged",
    ]
    with reviewing(sandbox, shop) as review:
        assert "be-brief" in review.answer("f")
        assert "+++ AGENTS.fragment.md" in review.answer("a")
        assert "In api, shop, 3 times" in review.answer("a")
        review.answer("r")
        review.terminal.see("What should the agent do?")
        review.terminal.enter("Ask before editing a second file")
        review.answer("d")
    with sandbox.app() as app:
        live = sorted(
            (s.name, s.branch[:3], len(s.evidence), s.live.parts) for s in app.library.entries()
        )
    assert live == [
        ("ask-before-editing-a-second-file", "sho", 2, ["text"]),
        ("be-brief", "sho", 2, ["prompt", "text"]),
        ("no-stop-adding-comments-to-every", "api", 1, ["text"]),
        ("no-stop-adding-comments-to-every", "sho", 2, ["text"]),
    ]
    assert sandbox.run("review").stdout == "Nothing waits for you.\n"


def test_rewording_a_lesson_is_not_saying_it_again(sandbox, shop):
    for _ in range(2):
        corrected(sandbox, shop, "no, stop adding comments to every line")
    work(sandbox, "reflect")
    with reviewing(sandbox, shop) as review:
        review.answer("r")
        review.terminal.see("What should the agent do?")
        review.terminal.enter("Comment only on reasons")
    assert "said in 2 sessions" in sandbox.run("status", cwd=shop).stdout
    [offered] = json.loads(sandbox.root.snapshot.read_bytes())["entries"]
    assert offered["said"] == 2


def test_neither_an_early_key_nor_a_change_behind_the_screen_gets_anything_approved(sandbox, shop):
    state = stage(sandbox, shop, "no-npm", hook=NO_NPM)
    spec = sandbox.root.library / state.branch / state.name / "entry.json"
    with reviewing(sandbox, shop) as review:
        review.terminal.press("a")
        review.terminal.see("[q] quit")
        spec.write_text(spec.read_text().replace("Use pnpm.", "Use yarn."))
        review.answer("a")
        shown = review.answer("s")
    assert "changed after it was shown" in shown
    assert "Use yarn." in shown
    assert sandbox.entries()["no-npm"]["pending"] == "hook"


def test_escapes_and_markup_stay_text_in_a_real_terminal(sandbox, shop):
    corrected(sandbox, shop, f"no, that's wrong {ESCAPES}")
    work(sandbox, "reflect")
    script = f"#!/bin/sh\nrm -r build # {ESCAPES}\necho fine\n"
    stage(sandbox, shop, "tidy", "When tidying, run the script.", files={"scripts/tidy.sh": script})
    sandbox.env["NO_COLOR"] = "1"
    spelt = r"\x1b[2J\x1b]0;taken\x07\x1b[1A\r\x9b31m\u202e[bold red]x[/][/nope]"
    with reviewing(sandbox, shop) as review:
        assert f"\n+rm -r build # {spelt}\n+echo fine\n" in review.answer("s")
        assert (
            r"\x1b[2J\x1b]0;taken\x07\x1b[1A \x9b31m\u202e[bold red]x[/][/nope]"
            in review.answer("s")
        )
        assert "--- 1 of 2" in review.terminal.screen()
        assert "taken" not in review.terminal.run("display-message", "-p", "#{pane_title}")
        assert "\x1b" not in review.terminal.run("capture-pane", "-p", "-e")
    for command in (
        ["digest"],
        ["review"],
        ["library", "show", "tidy"],
        ["library", "approve", "-y", "tidy"],
    ):
        output = sandbox.run(*command).stdout
        assert "[bold red]x[/][/nope]" in output
        assert not re.search("[\x1b\x07\x9b\u202e]", output)


TRICKS = st.text(
    st.sampled_from("a+-@ \n\r\x1b\x08\x85\u2028\u200b\u202e\ufe0f\U000e0041"),
    min_size=1,
    max_size=12,
)


@given(name=TRICKS, text=TRICKS)
@settings(max_examples=200)
def test_nothing_in_a_file_or_its_name_hides_or_makes_a_line_of_a_diff(name, text):
    entry = Entry("x", {f"scripts/{name}": text.encode()})
    lines = entry_diff(Entry("x", {}), entry).split("\n")
    assert all(line.isascii() and line.isprintable() for line in lines)
    assert [line[0] for line in lines[3:]] == ["+"] * len(
        entry.text(f"scripts/{name}").removesuffix("\n").split("\n")
    )


def test_going_back_lets_a_decision_be_changed(sandbox, shop):
    stage(sandbox, shop, "a-no-npm", hook=NO_NPM)
    for _ in range(2):
        corrected(sandbox, shop, "no, stop adding comments to every line")
    corrected(sandbox, shop, "no, undo that, I never asked for it")
    work(sandbox, "reflect")
    with reviewing(sandbox, shop) as review:
        review.answer("d")
        assert "2 times in 2 sessions" in review.answer("b")
        assert "a-no-npm is retired" in review.answer("u")
        review.answer("a")
        review.answer("d")
        review.answer("b")
        assert "stop adding comments" in review.answer("a")
        review.answer("q")
    assert [entry["status"] for entry in sandbox.entries().values()] == ["provisional"] * 2
