"""All the hosts in one home, where several of them read one another's skill folders."""

from rematch_core.api import Ballot
from rematch_core.testing.conformance import TRIGGER, ran, teach
from support.claude_code import ClaudeCode
from support.codex import Codex
from support.copilot import Copilot
from support.gemini import Gemini
from support.omp import Omp
from support.opencode import OpenCode
from support.pi import Pi

OWN = "When replying, be brief."
SHARED = "When committing, add no co-author line."


def test_no_entry_is_listed_twice_in_any_host(sandbox, model, shop):
    hosts = [
        kind(sandbox, model) for kind in (ClaudeCode, Codex, Omp, OpenCode, Pi, Gemini, Copilot)
    ]
    sandbox.run("config", "set", "model.runner", "none")
    for host in hosts:
        sandbox.run("install", host.name)
    sandbox.create(shop, "brief", OWN)
    kept = sandbox.json(
        "create", "--from", sandbox.write_entry("no-co-author", SHARED), "--branch", "shared"
    )
    with sandbox.app() as app:
        for voter in "abcd":
            app.votes.cast(kept["id"], Ballot(voter, voter, "clean", 2e9), "nothing went wrong")
    sandbox.run("count")
    assert sandbox.entries()["no-co-author"]["status"] == "kept"
    requests = {host.name: host.once(shop, "hello") for host in hosts}
    counts = {
        name: (request.count(OWN), request.count(SHARED)) for name, request in requests.items()
    }
    assert counts == dict.fromkeys(requests, (1, 1))
    assert sandbox.json("status")["traces"]["sessions"] == len(hosts)


def test_a_lesson_from_claude_code_is_offered_and_enforced_in_others(sandbox, model, shop):
    claude, *others = hosts = [kind(sandbox, model) for kind in (ClaudeCode, Gemini, Copilot)]
    for name in ("npm", "pnpm"):
        sandbox.program(name, f'echo "{name} $*" >> "{sandbox.folder}/tmp/ran"')
    sandbox.run("config", "set", "model.runner", "none")
    for host in hosts:
        sandbox.run("install", host.name)
    teach(claude, shop)
    sandbox.run("enforce", "--yes", sandbox.entries()["use-pnpm"]["id"], cwd=shop)
    for host in others:
        steps = (host.shell(f"{tool} add {host.name}") for tool in ("npm", "pnpm"))
        assert host.once(shop, "add it", *steps).count(TRIGGER) == 1
    assert ran(claude)[2:] == ["pnpm add gemini", "pnpm add copilot"]
