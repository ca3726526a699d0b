"""A root that has been in use, and everything about one that a user or a session could notice."""

import re

from rematch_core.api import Snapshot, check_state, tally
from support.claude_files import Transcript
from support.records import NO_NPM, PNPM, ran, typed


def history(sandbox):
    return sandbox.home / ".claude" / "projects" / "shop"


def fill(sandbox, shop):
    """Returns the key of the session that taught `use-rg`.

    More history and votes are left to take in.
    """
    sandbox.run("config", "set", "model.runner", "none")
    sandbox.run("install", "claude-code")
    taught = (
        Transcript(shop).prompt("find a").shell("grep a").prompt("use rg, not grep").shell("rg a")
    )
    taught.save(history(sandbox))
    sandbox.run("learn", "--no-model")
    tidy = sandbox.create(
        shop, "tidy", "When adding packages, be tidy.", files={"scripts/a.sh": "true\n"}, **PNPM
    )
    sandbox.create(shop, "no-npm", hook=NO_NPM)
    for number in range(4):
        sandbox.store_session(shop, [typed("go"), *ran("pnpm i")], offered=[tidy["id"]])
        Transcript(shop).corrected().prompt(f"remember: rule {number % 2} holds").save(
            history(sandbox)
        )
    return taught.id


def observe(sandbox):
    """Ids and times are left out, since they differ between two runs."""
    with sandbox.app() as app:
        library = app.library
        snapshot = Snapshot.read(sandbox.root)
        return {
            "entries": [
                (
                    s.branch,
                    s.name,
                    s.status,
                    s.pending,
                    s.pinned,
                    len(s.evidence),
                    tally(app.votes.of(s)),
                )
                for s in library.entries()
            ],
            "folders": _files(sandbox.root.library),
            "offered": sorted(
                (e.name, e.status, bool(e.hook), bool(e.trial), e.description)
                for e in snapshot.entries
            ),
            "enabled": snapshot.enabled,
            "settings": app.settings,
            "totals": app.sessions.totals(),
            "records": {
                s.key: [r.kind for r in app.traces.read(s.key)] for s in app.sessions.recent()
            },
            "redirects": sorted((r.record, bool(r.lesson)) for r in app.redirects.all()),
            "problems": [check.text for check in check_state(app) if check.state == "problem"],
        }


def _files(folder):
    files = {
        path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.is_file()
    }
    return {
        name: path.stat().st_mode & 0o111
        for name, path in files.items()
        if not re.search(r"\.\d+\.tmp", name)
    }
