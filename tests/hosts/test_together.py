"""All five hosts in one home, where several of them read one another's skill folders."""

from rematch_core.api import Ballot
from support.claude_code import ClaudeCode
from support.codex import Codex
from support.omp import Omp
from support.opencode import OpenCode
from support.pi import Pi

OWN = "When replying, be brief."
SHARED = "When committing, add no co-author line."


def test_no_entry_is_listed_twice_in_any_host(sandbox, model, shop):
    hosts = [kind(sandbox, model) for kind in (ClaudeCode, Codex, Omp, OpenCode, Pi)]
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
    assert sandbox.json("status")["traces"]["sessions"] == 5
