import pytest

from rematch_core.api import Input, ToolCall, ToolResult
from rematch_core.testing.conformance import NO_NPM, AdapterConformance, ran
from support.omp import WAIT, Omp, delegate, script_subagent
from support.pi_family import prepare, traces

REVIEWER = (
    "---\nname: reviewer\ndescription: When a change is ready, review it.\n---\n"
    "You read diffs slowly.\n"
)


@pytest.fixture
def host(sandbox, model):
    return Omp(sandbox, model)


class TestConformance(AdapterConformance):
    pass


@pytest.mark.parametrize("options", [[], ["--no-session"]], ids=["saved", "unsaved"])
def test_a_subagent_is_blocked_and_traced_in_its_parents_session(host, options):
    sandbox = host.sandbox
    repo = prepare(host)
    host.options += options
    sandbox.create(repo, "no-npm", hook=NO_NPM, approve=True)
    fragment = {"AGENTS.fragment.md": "Skip pleasantries."}
    sandbox.create(repo, "tone", "When replying, be brief.", files=fragment, approve=True)
    sent = script_subagent(host, host.shell("npm install a"), host.shell("pnpm add a"))
    steps = (delegate("task"), WAIT, host.shell("pnpm test"))
    assert "Skip pleasantries." in host.once(repo, "delegate it", *steps)
    assert NO_NPM["message"] in sent[1]
    assert "be brief" in sent[1]
    assert "Skip pleasantries." not in "".join(sent)
    assert ran(host) == ["pnpm add a", "pnpm test"]
    assert not any(sandbox.json("import", "--history").values())
    [records] = traces(sandbox)
    calls = [
        (record.agent, record.command or record.tool)
        for record in records
        if isinstance(record, ToolCall) and record.tool != "wait"
    ]
    assert calls == [
        ("", "task"),
        ("Child", "npm install a"),
        ("Child", "pnpm add a"),
        ("", "pnpm test"),
    ]
    assert [
        record.agent for record in records if isinstance(record, ToolResult) and record.error
    ] == ["Child"]
    assert [record.text for record in records if isinstance(record, Input)] == ["delegate it"]


def test_a_subagent_is_rendered_once_approved_and_runs_only_in_its_repository(host):
    sandbox = host.sandbox
    repo = prepare(host)
    rendered = host.folder / "agents" / "rematch-reviewer.md"
    sandbox.create(repo, "reviewer", kind="agent", files={"AGENT.md": REVIEWER})
    sent = script_subagent(host)
    with host.session(repo) as chat:
        assert "review it" not in chat.say("hello")
        assert not rendered.exists()
        sandbox.run("library", "approve", "--yes", "reviewer")
        chat.say("review", delegate("rematch-reviewer", "Review the change."), WAIT)
    assert "You read diffs slowly." in sent[0]
    sent.clear()
    request = host.once(
        sandbox.repo("other"), "review", delegate("rematch-reviewer", "Review the change.")
    )
    assert "The subagent rematch-reviewer is not approved for this repository." in request
    assert not sent
    sandbox.run("library", "disable", "reviewer")
    assert not rendered.exists()


def test_install_goes_into_the_profile_that_omp_really_uses(host):
    sandbox = host.sandbox
    sandbox.env |= {
        "OMP_PROFILE": "work",
        "PI_CONFIG_DIR": "/my omp",
        "PI_CODING_AGENT_DIR": str(host.folder),
    }
    host.use_folder(sandbox.home / "my omp/profiles/work/agent")
    repo = prepare(host)
    sandbox.create(repo, "brief", "When replying, be brief.")
    assert "be brief" in host.once(repo, "hello")
    assert sandbox.json("status")["traces"]["prompts"] == 1
