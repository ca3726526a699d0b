"""The part of the conformance suite in which a lesson reaches the agent when it matters."""

from pathlib import Path

from rematch_core.testing.expectations import expect_sent, ran, shows
from rematch_core.testing.host import Host


class TimelyLessons:
    @shows("deny", "continue-turn")
    def test_an_unchecked_commit_is_denied_once_and_a_checked_one_runs(
        self, host: Host, repo: Path
    ) -> None:
        hook = {
            "mode": "require",
            "after": {"command": "^pnpm add"},
            "expect": {"command": "^pnpm test"},
            "before": {"command": "^git commit"},
            "message": "Run the tests first.",
        }
        host.sandbox.create(repo, "test-first", hook=hook, approve=True)
        commit = "git -C . commit --dry-run; pnpm {}".format
        lines = ["pnpm add a", commit("unchecked"), "pnpm test", commit("checked")]
        lines += ["pnpm add b", commit("denied"), commit("insisted")]
        request = host.once(repo, "add and commit", *map(host.shell, lines))
        done = [line.removeprefix("pnpm ") for line in ran(host)]
        assert done == ["add a", "test", "checked", "add b", "insisted"]
        expect_sent(request, "Run the tests first.", "Each denial must give its reason.", times=2)

    @shows("add-context", "call-context")
    def test_a_reminder_arrives_once_beside_the_first_matching_call(
        self, host: Host, repo: Path
    ) -> None:
        host.sandbox.create(repo, "exact", "Pin exact versions.", when={"command": "^pnpm add"})
        host.sandbox.run("library", "approve", "--yes", "timely-reminder")
        with host.session(repo) as chat:
            assert chat.say("test", host.shell("pnpm test")).count("Pin exact versions.") == 1
            assert chat.say("add", host.shell("pnpm add a")).count("Pin exact versions.") == 2
            request = chat.say("one more please", host.shell("pnpm add b"))
        why = "`Answer.context` on a call must stay beside that call in later requests."
        expect_sent(request, "Pin exact versions.", why, times=2)
        assert request.rindex("Pin exact versions.") < request.rindex("one more please")

    @shows("add-context")
    def test_a_write_that_is_a_mistake_is_answered_with_the_rule(
        self, host: Host, repo: Path
    ) -> None:
        when = {"tool": "edit|write", "path": "^web/"}
        mistake = when | {"content": r"\bvar "}
        host.sandbox.create(repo, "no-var", "Declare with let.", when=when, mistake=mistake)
        host.sandbox.run("library", "approve", "--yes", "timely-reminder")
        (repo / "web").mkdir()
        with host.session(repo / "web") as chat:
            assert "goes against" not in chat.say("write", host.write("a.js", "let a;"))
            request = chat.say("more", host.write("./b.js", "var b;"))
        assert "Declare with let." in request.partition("goes against")[2]
        assert (repo / "web" / "b.js").read_text().strip() == "var b;"

    @shows("continue-turn")
    def test_a_self_review_comes_once_and_the_turn_then_ends(self, host: Host, repo: Path) -> None:
        for line in ("Name things well.", "Name things plainly."):
            host.sandbox.create(repo, "names", line, when={"tool": "edit|write"})
        host.sandbox.run("library", "approve", "--yes", "self-review")
        steps = (host.write("a.js", "let a;"), "Done.", host.write("b.js", "let b;"), "Checked.")
        request = host.once(repo, "write it", *steps, host.shell("pnpm too-far"))
        expect_sent(request, "had to repeat", "The turn must go on once, and only once.")
        assert "For a.js:" in request.partition("had to repeat")[2]
        assert (repo / "b.js").exists()
        assert ran(host) == []
