"""Votes, escalation and promotion, in the real Claude Code."""

import pytest

from rematch_core.testing.conformance import TRIGGER, AdapterConformance, ran, teach
from support.claude_code import ClaudeCode


@pytest.fixture
def host(sandbox, model):
    return ClaudeCode(sandbox, model)


class TestProof:
    repo = AdapterConformance.repo

    def test_only_what_concerns_an_entry_counts_and_an_ignored_lesson_is_enforced(self, host, repo):
        sandbox = host.sandbox
        teach(host, repo)
        with host.session(repo) as chat:
            chat.say(
                "add a",
                host.shell("pnpm add a"),
                *(host.shell(f"cat missing-{n}") for n in range(3)),
            )
            chat.abort("now the docs")
            chat.say("no, that is wrong, the docs are in the wiki")
        host.once(repo, "list the files", host.shell("ls"))
        assert sandbox.entries()["use-pnpm"]["counters"] == {
            "matched": 1,
            "clean": 1,
            "recurrence": 0,
            "harm": 0,
        }

        host.once(repo, "add b", host.shell("npm install b"))
        assert sandbox.entries()["enforce-use-pnpm"]["pending"] == "hook"
        found = sandbox.json("backtest", "enforce-use-pnpm")["calls"]
        assert [(call["call"], call["corrected"]) for call in found] == [
            ("npm install b", False),
            ("npm install left-pad", True),
        ]

        host.once(repo, "add c", host.shell("npm install c"))
        assert sandbox.entries()["use-pnpm"]["effect"] == "ignored"
        sandbox.run("library", "approve", "--yes", "enforce-use-pnpm")
        assert TRIGGER in host.once(repo, "add d", host.shell("npm install d"))
        assert ran(host)[-1] == "npm install c"
        assert sandbox.entries()["use-pnpm"]["saves"] == 1

    def test_under_strict_an_entry_kept_in_two_repositories_is_offered_in_a_third(self, host, repo):
        sandbox = host.sandbox
        sandbox.run("config", "set", "providers.keep-policy", "strict")
        second = host.sandbox.repo("second", "pnpm-lock.yaml")
        sandbox.git(repo, "worktree", "add", sandbox.folder / "tree")
        sandbox.git(sandbox.folder, "clone", repo, "copy")
        teach(host, repo)
        for cwd in [sandbox.folder / "tree", sandbox.folder / "copy"] * 2:
            host.once(cwd, "add a", host.shell("pnpm add a"))
        assert (
            sandbox.entries()["use-pnpm"]["status"],
            sandbox.entries()["use-pnpm"]["branch"][:5],
        ) == (
            "kept",
            "shop-",
        )
        host.once(second, "hello")
        for _ in range(4):
            host.once(second, "add a", host.shell("pnpm add a"))
        assert sandbox.json("library", "show", "shared/use-pnpm")["status"] == "kept"
        assert host.once(sandbox.repo("third", "pnpm-lock.yaml"), "hello").count(TRIGGER) == 1

    def test_sessions_that_only_look_keep_nothing(self, host, repo):
        sandbox = host.sandbox
        hook = {"mode": "block", "match": {"command": "^no-such-program"}, "message": "No."}
        sandbox.create(repo, "idle-hook", hook=hook, approve=True)
        predicates = {"when": {"command": "^git "}, "mistake": {"command": "^git rebase"}}
        sandbox.create(repo, "no-rebase", "When using git, never rebase.", **predicates)
        for _ in range(4):
            host.once(repo, "look around", host.shell("ls"), host.shell("git status"))
        entries = sandbox.entries()
        assert sandbox.json("status")["traces"]["tool_calls"] == 8
        assert entries["idle-hook"]["counters"]["matched"] == 0
        assert entries["no-rebase"]["counters"]["matched"] == 0

    def test_a_remembered_rule_outlives_being_ignored(self, host, repo):
        host.sandbox.program("pip")
        host.once(repo, "remember: use uv, not pip")
        for _ in range(2):
            host.once(repo, "add rich", host.shell("pip install rich"))
        (ignored,) = host.sandbox.json("status")["lessons"]["ignored"]
        assert ignored["status"] == "provisional"
        assert "use uv, not pip" in host.once(repo, "hello").lower()

    def test_an_obeyed_rule_is_not_blamed_for_inquiries_failures_or_stops(self, host, repo):
        teach(host, repo)
        host.sandbox.program("pnpm", '[ "$1" != test ]')
        for _ in range(2):
            with host.session(repo) as chat:
                tests = [host.shell(f"pnpm test unit-{number}") for number in range(3)]
                chat.say("check it", host.shell("npm --version"), *tests)
                chat.abort("start it", "pnpm dev")
                chat.say("thanks, that will do")
        counters = host.sandbox.entries()["use-pnpm"]["counters"]
        assert counters == {"matched": 2, "clean": 2, "recurrence": 0, "harm": 0}

    def test_an_exception_for_one_turn_is_no_recurrence(self, host, repo):
        teach(host, repo)
        with host.session(repo) as chat:
            chat.say("add a", host.shell("pnpm add a"))
            chat.say("use npm, just this once", host.shell("npm install b"))
        assert ran(host)[-1] == "npm install b"
        counters = host.sandbox.entries()["use-pnpm"]["counters"]
        assert counters == {"matched": 1, "clean": 1, "recurrence": 0, "harm": 0}
