"""A shipped entry, once merged, in real hosts: for a teammate with no rematch, and for
its author.
"""

import pytest

from support.claude_code import ClaudeCode
from support.codex import Codex
from support.omp import Omp
from support.opencode import OpenCode
from support.pi import Pi
from support.sharing import TRIGGER, Team, stage

FRAGMENT = "Packages come from pnpm."
SUBAGENT = "Checks the lockfile."
SHARED = "When committing, add no co-author."


class TrustingPi(Pi):
    """Pi reads a repository's skills only once its user trusts it."""

    def command(self, *arguments):
        return [*super().command(*arguments), "--approve"]


@pytest.fixture(params=[ClaudeCode, Codex, Omp, OpenCode, TrustingPi])
def host(request, sandbox, model):
    return request.param(sandbox, model)


def test_a_teammate_gets_it_and_the_author_gets_it_once(host):
    sandbox = host.sandbox
    team = Team(host.sandbox, {"src/main.ts": ""})
    sandbox.run("config", "set", "model.runner", "none")
    stage(sandbox, team.repo, files={"AGENTS.fragment.md": FRAGMENT})
    agent = f"---\nname: lock-checker\ndescription: {SUBAGENT}\n---\nCheck it.\n"
    stage(sandbox, team.repo, "lock-checker", "", files={"AGENT.md": agent}, kind="agent")
    shared = stage(sandbox, None, "no-co-author", SHARED)
    with sandbox.app() as app:
        app.gate.change(shared.id, "keep", "rematch", "4 clean sessions")
    team.ship("use-pnpm", "lock-checker", "no-co-author")
    request = host.once(team.merge(), "hello")
    # Codex shows a skill's name and path, and no trigger line.
    assert request.count("use-pnpm/SKILL.md" if host.name == "codex" else TRIGGER) == 1
    assert (request.count(FRAGMENT), request.count(SUBAGENT)) == (1, host.name != "pi")
    team.git("pull", "-q", "--no-rebase")
    sandbox.run("install", host.name)
    request = host.once(team.repo / "src", "hello")
    assert [request.count(text) for text in (TRIGGER, FRAGMENT, SHARED)] == [1, 1, 1]
    assert (str(sandbox.root.offered) in request) == (host.name == "codex")
