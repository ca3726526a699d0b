"""A shipped entry, once merged, in real hosts: for a teammate with no rematch, for one
with it, and for its author.
"""

import pytest

from rematch_core.api import Root
from support.claude_code import ClaudeCode
from support.codex import Codex
from support.copilot import Copilot
from support.gemini import Gemini
from support.omp import Omp
from support.opencode import OpenCode
from support.pi import Pi
from support.records import NO_NPM, PNPM
from support.sharing import LINE, TRIGGER, Team, plant_hostile_rules, stage

FRAGMENT = "Packages come from pnpm."
SUBAGENT = "Checks the lockfile."
SHARED = "When committing, add no co-author."


class TrustingPi(Pi):
    """Pi reads a repository's skills only once its user trusts it."""

    def command(self, *arguments):
        return [*super().command(*arguments), "--approve"]


@pytest.fixture(params=[ClaudeCode, Codex, Copilot, Gemini, Omp, OpenCode, TrustingPi])
def host(request, sandbox, model):
    return request.param(sandbox, model)


def test_a_teammate_gets_it_and_the_author_gets_it_once(host):
    sandbox = host.sandbox
    # A file that only one host reads is made only for a team that uses that host.
    signs = {".gemini/settings.json": "{}"} if host.name == "gemini" else {}
    team = Team(host.sandbox, {"src/main.ts": ""} | signs)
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
    assert request.count("use-pnpm/SKILL.md" if host.name in ("codex", "gemini") else TRIGGER) == 1
    assert [request.count(text) for text in (FRAGMENT, SHARED)] == [1, 1]
    # Gemini CLI loads a repository's subagent only once its user has acknowledged it.
    assert request.count(SUBAGENT) == (host.name not in ("gemini", "pi"))
    team.git("pull", "-q", "--no-rebase")
    sandbox.run("install", host.name)
    request = host.once(team.repo / "src", "hello")
    assert [request.count(text) for text in (TRIGGER, FRAGMENT)] == [1, 1]
    assert SHARED in request
    assert (str(sandbox.root.offered) in request) == (host.name == "codex")


@pytest.mark.parametrize("kind", [ClaudeCode, Codex])
def test_a_colleagues_hook_denies_only_after_approval_and_hostile_rules_do_nothing(
    kind, sandbox, model
):
    team = Team(sandbox, {"AGENTS.md": "Be brief.\n"})
    own_root = sandbox.root
    sandbox.root = Root(sandbox.home / "author")
    stage(sandbox, team.repo, **PNPM)
    stage(sandbox, team.repo, "no-npm", "", hook=NO_NPM, enforces="use-pnpm")
    team.ship("use-pnpm")
    sandbox.root = own_root
    clone = team.merge()
    has_run = plant_hostile_rules(sandbox, clone)
    npm_ran = sandbox.folder / "tmp" / "npm-ran"
    sandbox.program("npm", f"touch {npm_ran}")
    host = kind(sandbox, model)
    sandbox.run("config", "set", "model.runner", "none")
    sandbox.run("install", host.name)
    host.once(clone, "hello")
    assert sandbox.entries()["no-npm"]["status"] == "pending"

    assert host.once(clone, "add a package", host.shell("npm i"), "Done.").count(LINE) == 1
    assert npm_ran.exists()

    npm_ran.unlink()
    for name in ("use-pnpm", "no-npm"):
        sandbox.run("library", "approve", "--yes", name)
    request = host.once(clone, "add a package", host.shell("npm i"), "Done.")
    assert "Use pnpm. (rematch: no-npm)" in request
    assert request.count(LINE) == 1
    assert not npm_ran.exists()

    assert not [one for one in model.requests if "HOSTILE" in one.text]
    assert not has_run.exists()
