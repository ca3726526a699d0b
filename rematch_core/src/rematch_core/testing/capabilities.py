"""The part of the conformance suite that holds an adapter to what it declares."""

import json
import shlex
from pathlib import Path

import pytest

from rematch_core.testing.expectations import (
    NO_NPM,
    declared,
    expect_sent,
    expect_unsent,
    shows,
)
from rematch_core.testing.host import Host
from rematch_core.testing.scripted import Use
from rematch_core.traces.records import Input

_REVIEWER = "---\nname: reviewer\ndescription: Looks for leftovers.\n---\nFind stray debugging.\n"


class Declarations:
    @pytest.fixture(autouse=True)
    def _only_if_declared(self, request: pytest.FixtureRequest, host: Host) -> None:
        needed = getattr(request.function, "shows", None)
        if needed and (missing := needed - declared(host)):
            pytest.skip(f"{host.name} does not declare {', '.join(sorted(missing))}")

    def test_each_declared_capability_has_a_test_that_shows_it(self, host: Host) -> None:
        has = declared(host)
        tests = [getattr(self, name) for name in dir(self) if name.startswith("test_")]
        proofs: list[frozenset[str]] = [getattr(test, "shows", frozenset()) for test in tests]
        shown = {capability for proof in proofs if proof <= has for capability in proof}
        assert not has - shown, (
            "`rematch harnesses` reports what an adapter declares, and no test here shows these. "
            "Correct the name, take it out, or add a test marked with `shows`."
        )

    @shows("subagents")
    def test_a_subagent_is_listed_only_once_approved(self, host: Host, repo: Path) -> None:
        host.sandbox.create(repo, "reviewer", kind="agent", files={"AGENT.md": _REVIEWER})
        description = "Looks for leftovers."
        expect_unsent(host.once(repo, "hello"), description, "A subagent waits for approval.")
        host.sandbox.run("library", "approve", "--yes", "reviewer")
        why = "The installer's `render` must put a subagent where the host loads it."
        expect_sent(host.once(repo, "hello"), description, why, times=None)

    @shows("tool")
    def test_the_model_has_a_tool_that_reads_an_entry(self, host: Host, repo: Path) -> None:
        host.sandbox.create(repo, "brief", "When replying, be brief.", "## Laws\n- Use one line.\n")
        request = host.once(repo, "hello", Use("rematch", {"name": "brief"}))
        expect_sent(request, "Use one line.", "The tool `rematch` must show an offered entry.")

    @shows("approval-dialog")
    def test_the_user_approves_in_a_dialog(self, host: Host, repo: Path) -> None:
        _approve_in_host(host, repo)

    @shows("shell-approval")
    def test_the_users_shell_approves_and_the_models_does_not(self, host: Host, repo: Path) -> None:
        # The guard cannot see inside a script, so it is the command itself that has to refuse.
        host.sandbox.program("wrapper", "rematch library approve --yes stuck-detector")
        request = host.once(repo, "approve it", host.shell("wrapper"))
        why = "`agent_variables` must mark the model's shell."
        expect_sent(request, "is for the user, not for an agent", why, times=None)
        _approve_in_host(host, repo)


class Nesting:
    def test_a_host_that_the_agent_starts_gives_no_evidence(self, host: Host, repo: Path) -> None:
        sandbox = host.sandbox
        command = host.headless("remember: always use yarn, never npm")
        # With the user's own environment, no variable gives the agent away.
        variables = [f"{name}={value}" for name, value in sandbox.env.items()]
        sandbox.program("inner", f"exec env -i {shlex.join([*variables, *command])} </dev/null")
        with host.session(repo) as chat:
            chat.say("ask another agent", host.shell("inner"))
        with sandbox.app() as app:
            traces = [app.traces.read(session.key) for session in app.sessions.recent()]
            inputs = [record for trace in traces for record in trace if isinstance(record, Input)]
        inner = [record for record in inputs if "always use yarn" in record.text]
        assert inner, f"The inner session must be traced too. It ran as {json.dumps(command)}."
        assert not any(record.human for record in inner), (
            "An agent wrote this prompt. Give `LiveSession.handle` an `Input` for each prompt, in "
            "a child that the host started or that the kit's relay did."
        )
        assert not [entry for entry in sandbox.entries().values() if entry["kind"] == "skill"]


def _approve_in_host(host: Host, repo: Path) -> None:
    for name, entry in host.sandbox.entries().items():
        if entry["pending"]:
            host.sandbox.run("library", "decline", name)
    host.sandbox.create(repo, "no-npm", hook=NO_NPM)
    host.approve(repo, "no-npm")
    assert host.sandbox.entries()["no-npm"]["pending"] is None, "`Host.approve` approved nothing."
