"""Records today's stored formats from made-up sessions: in `tests`,
`python -m support.record_formats NEW_FOLDER`.

A released format's folder under `fixtures/formats` is never recorded again: users have such files.
"""

import gzip
import importlib
import os
import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from rematch_core.api import Login, Schema, record_login
from rematch_core.testing.sandbox import Sandbox
from rematch_core.testing.scripted import ScriptedModel
from rematch_core.testing.wires import WIRES
from support import reflection
from support.batch import GOOD, Lab, task_repo
from support.claude_files import Transcript
from support.machines import Machine, bare_remote, lesson
from support.places import PROJECT
from support.records import NO_NPM, ran, typed, work
from support.sharing import Team
from support.used_root import history

#: Stands for the sandbox's folder.
PLACE = "/made/up/machine"
OMISSION = {"expect": {"command": "^make check"}, "before": {"command": "^git commit"}}
LOGIN = Login("anthropic", "https://gateway.example", "key")
SAID_WHILE_OFF = "remember: this was typed while off"
_NOT_DERIVED = (
    "policy.json",
    "profile.json",
    "library/**/*",
    "traces/**/*",
    "harnesses/*/placed.json",
    "unrecorded/**/*",
)


def create_every_table(app):
    """Plugins make their tables on first use."""
    for top in (PROJECT / "plugins", PROJECT / "rematch_core" / "src"):
        for path in top.rglob("*.py"):
            if b"= Schema(" in path.read_bytes():
                module = importlib.import_module(
                    ".".join(path.relative_to(top).with_suffix("").parts)
                )
                for schema in [
                    value for value in vars(module).values() if isinstance(value, Schema)
                ]:
                    app.store.ensure(schema)


def learn(sandbox, shop):
    sandbox.run("config", "set", "model.runner", "none")
    sandbox.run("install", "claude-code")
    Transcript(shop).corrected().save(history(sandbox))
    Transcript(shop).corrected().save(history(sandbox))
    (regretted := Transcript(shop).prompt("remember: never mention the merger")).save(
        history(sandbox)
    )
    sandbox.run("learn", "--no-model")
    sandbox.run("forget", regretted.id, "--yes")
    offered = [work(sandbox)["use-pnpm"].id]
    for command in ("pnpm add a", "pnpm add b", "pnpm add c", "pnpm add d", "ls"):
        sandbox.store_session(shop, [typed("add a package"), *ran(command)], offered=offered)
    work(sandbox, "reflect", "count", "maintain")


def curate(sandbox, shop):
    sandbox.create(shop, "no-npm", hook=NO_NPM, approve=True)
    sandbox.create(
        shop,
        "tidy",
        "When done, tidy up.",
        files={"scripts/tidy.sh": "true\n"},
        ext={"notes": "mine"},
    )
    for name, trigger, action in (
        ("sort", "When editing, sort imports.", "disable"),
        ("tabs", "Use tabs.", "retire"),
    ):
        sandbox.run("library", action, sandbox.create(shop, name, trigger)["id"])
    cafe = sandbox.write_entry(
        "cafe", "When naming things, write café with its accent.", transfer=True
    )
    sandbox.run("create", "--from", cafe, "--branch", "shared")
    sandbox.run("library", "pin", "cafe")


def use_a_model(sandbox, shop):
    with ScriptedModel(dict(WIRES)) as model:
        reflector = reflection.on_endpoint(sandbox, model)
        reflector.corrections["that report is too long"] = {}
        reflector.edits.append(reflection.edit("add", reflection.BRIEF))
        sandbox.store_session(
            shop, reflection.dialogue("that report is too long", before="ls", after="ls")
        )
        reflection.reflect(sandbox, "count")
        lab = Lab(sandbox, model)
        lab.propose(GOOD)
        lab.build(editors=1)
    sandbox.run("config", "set", "model", '{"runner": "none"}')
    sandbox.run("trial", "use-pnpm", cwd=shop)


def note_a_route(sandbox, shop):
    asked = Transcript(shop).prompt("what does check.sh do?")
    asked.save(history(sandbox))
    sandbox.run("import", "--history")
    record_login(sandbox.root, f"claude-code/{asked.id}", LOGIN)


def pause(sandbox, shop):
    sandbox.run("off")
    typed_while_off = Transcript(shop).prompt(SAID_WHILE_OFF).save(history(sandbox))
    sandbox.run("on")
    (sandbox.folder / "history").mkdir()
    shutil.copy(typed_while_off, sandbox.folder / "history")


def join_a_team(sandbox):
    team = Team(sandbox, {"AGENTS.md": "# Depot\n"}, name="depot")
    trigger = "When committing, run make check first."
    sandbox.create(team.repo, "check-first", trigger, omission=OMISSION)
    sandbox.create(
        team.repo,
        "check-hook",
        hook={"mode": "require"} | OMISSION | {"message": "Check."},
        approve=True,
    )
    sandbox.run("ship", "check-first", "check-hook", "--push", cwd=team.repo)
    merged = team.merge()
    team.git("pull", "-q")
    sandbox.run("team", cwd=team.repo)
    shutil.copytree(
        merged, sandbox.folder / "team", ignore=shutil.ignore_patterns(".git", "README.md")
    )


def share(sandbox):
    exported = ("cafe", "no-npm", "check-first")
    sandbox.run("library", "export", *exported, "--to", sandbox.folder / "export", "--yes")
    remote = bare_remote(sandbox)
    laptop = Machine(sandbox, "laptop")
    sandbox.run("profile", "init", remote)
    laptop.join(remote)
    laptop.vote(laptop.stage(lesson("the laptop's battery", "battery")).id, "test/on-the-laptop")
    laptop.sync()
    sandbox.run("profile", "sync")
    sandbox.run("lake", "export", "--traces", "--to", sandbox.folder / "lake")
    sandbox.git(sandbox.folder, "clone", "-q", remote, "profile")
    shutil.rmtree(sandbox.folder / "profile" / ".git")


def save(sandbox, target):
    # Of the same length, since the database knows each trace's size.
    real = bytes(sandbox.folder)
    made_up = PLACE.encode()
    assert len(real) == len(made_up), "set TMPDIR=/tmp"
    with sandbox.app() as app:
        create_every_table(app)
    with closing(sqlite3.connect(sandbox.root.database)) as database:
        dump = "\n".join([*database.iterdump(), ""]).replace(
            real.hex().upper(), made_up.hex().upper()
        )
    files = {Path("root/journal.sql"): dump.encode()}
    for pattern in _NOT_DERIVED:
        found = filter(Path.is_file, sandbox.root.path.glob(pattern))
        files |= {"root" / path.relative_to(sandbox.root.path): path.read_bytes() for path in found}
    for name in ("export", "lake", "profile", "team", "history"):
        found = filter(Path.is_file, (sandbox.folder / name).rglob("*"))
        files |= {path.relative_to(sandbox.folder): path.read_bytes() for path in found}
    for name, body in files.items():
        assert name.suffix != ".gz" or real not in gzip.decompress(body)
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        (target / name).write_bytes(body.replace(real, made_up))


def record(target):
    target.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as folder, closing(Sandbox(Path(folder))) as sandbox:
        os.environ.clear()
        os.environ.update(sandbox.env)
        os.chdir(shop := task_repo(sandbox))
        sandbox.git(shop, "remote", "add", "origin", "git@example.com:acme/shop.git")
        for step in (learn, curate, use_a_model, note_a_route, pause):
            step(sandbox, shop)
        join_a_team(sandbox)
        share(sandbox)
        save(sandbox, target)


if __name__ == "__main__":
    record(Path(sys.argv[1]).absolute())
