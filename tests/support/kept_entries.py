"""Entries that sessions have used and kept."""

import time

from rematch_core.api import Runtime, TurnEnd
from support.records import PNPM, ran, work

TRIGGER = "When adding packages, use pnpm."


def use(sandbox, repo, entry, command="pnpm i", model="claude-opus-5-6", times=1):
    for _ in range(times):
        sandbox.store_session(
            repo, [*ran(command), TurnEnd(model=model)], offered=[entry] if entry else []
        )
    return work(sandbox, "count")


def keep(sandbox, repo, body="", trigger=TRIGGER, *, helped=False, **spec):
    """With `helped`, the mistake was the rule before."""
    for _ in range(5 if helped else 0):
        sandbox.store_session(repo, ran("npm i"), at=time.time() - 60)
    entry = sandbox.create(repo, "use-pnpm", trigger, body, **PNPM | spec)["id"]
    use(sandbox, repo, entry, times=5 if helped else 4)
    return entry


def statuses(sandbox):
    return {
        entry["branch"].rsplit("-", 1)[0]: entry["status"]
        for entry in sandbox.json("library", "ls")
    }


def offered(sandbox, repo, model=""):
    session = Runtime(sandbox.root, "claude-code").session("new", str(repo))
    session.model = model
    return [entry.name for entry in session.entries]


FOR_PNPM = "When adding packages, use pnpm, not npm."
FOR_NPM = "When adding packages, use npm, not pnpm."


def ask_for_npm(sandbox, repo):
    return sandbox.create(
        repo, "use-npm", FOR_NPM, when=PNPM["when"], mistake={"command": "^pnpm "}
    )["id"]
