"""Files that each release wrote open whole.

If a change breaks this, add a migration: leave the files alone.
"""

import json
import re
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import pytest
from sqlite_utils import Database

from rematch_core.api import DAY, App, Root, Snapshot, ToolCall, append
from rematch_core.traces.routes import recorded_login
from rematch_harness_kit.placement import Placements
from rematch_plugins.batch import run_commands, task_commands
from rematch_plugins.library.show import ls, show
from rematch_plugins.reflection.lessons.command import lessons
from rematch_plugins.reports.report.command import report
from rematch_plugins.reports.why import why
from rematch_plugins.sharing.folder import import_
from rematch_plugins.sharing.lake.commands import import_lake
from rematch_plugins.sharing.lake.files import Folder
from rematch_plugins.sharing.lake.tables import EVENTS
from rematch_plugins.sharing.profile import commands as profile
from support.batch import PROMPT
from support.lakes import CORRECTION
from support.machines import Machine, bare_remote
from support.places import PROJECT
from support.record_formats import LOGIN, OMISSION, PLACE, SAID_WHILE_OFF, create_every_table
from support.records import work
from support.sharing import Team

SAMPLES = PROJECT / "tests" / "fixtures" / "formats"
BUILT_IN = (
    "context-unit-retrieval",
    "self-review",
    "stuck-detector",
    "timely-reminder",
    "tool-output-truncation",
)
#: Each entry's status, the parts that wait, whether it is pinned, and its clean sessions.
LIBRARY = {
    "battery": ("provisional", None, False, 1),
    "be-brief": ("provisional", None, False, 0),
    "cafe": ("provisional", None, True, 0),
    "no-npm": ("provisional", None, False, 0),
    "run-generator": ("provisional", None, False, 0),
    "sort": ("disabled", None, False, 0),
    "tabs": ("retired", None, False, 0),
    "tidy": ("provisional", "scripts", False, 0),
    "use-pnpm": ("kept", None, False, 4),
}

TEAM_RULES = dict.fromkeys(("check-first", "check-hook"), ("provisional", None, False, 0))


class Sample(NamedTuple):
    folder: Path
    library: dict
    sessions: int
    #: With the built-in ones.
    entries: int
    exported: tuple


#: Written by the commits 87f0502 and 3f35201.
FIRST = Sample(SAMPLES / "1", LIBRARY, 8, 12, ("cafe", "no-npm"))
SECOND = Sample(SAMPLES / "2", LIBRARY | TEAM_RULES, 9, 16, ("cafe", "no-npm", "check-first"))
since_the_second = pytest.mark.parametrize("sample", [SECOND], ids=["2"], indirect=True)


@pytest.fixture(params=[FIRST, SECOND], ids=["1", "2"], autouse=True)
def sample(request, monkeypatch):
    """The clock stands at the day after it was recorded."""
    link = json.loads((request.param.folder / "root" / "profile.json").read_bytes())
    started = time.monotonic()
    monkeypatch.setattr(time, "time", lambda: link["last_sync"] + DAY + time.monotonic() - started)
    return request.param


def unapproved(entries):
    """As they are on another machine, where each hook waits."""
    hooks = entries.keys() & {"no-npm", "check-hook"}
    return entries | dict.fromkeys(hooks, ("pending", "hook", False, 0))


@pytest.fixture
def ask(sandbox, capsys):
    """Call a command in this process, for its JSON."""

    def call(command, *arguments, **options):
        capsys.readouterr()
        with sandbox.app() as app:
            command(app, *arguments, **options, as_json=True)
        assert sandbox.warnings == []
        return json.loads(capsys.readouterr().out)

    return call


@pytest.fixture
def root(sandbox, sample):
    shutil.copytree(sample.folder / "root", sandbox.root.path)
    for path in sandbox.root.path.glob("harnesses/*/placed.json"):
        path.write_text(path.read_text().replace(PLACE, sandbox.folder.as_posix()))
    with closing(sqlite3.connect(sandbox.root.database)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        database.executescript((sandbox.root.path / "journal.sql").read_text(encoding="utf-8"))
    return sandbox.root


def library(ask):
    own = [entry for entry in ask(ls) if entry["name"] not in BUILT_IN]
    return {
        e["name"]: (e["status"], e["pending"], e["pinned"], e["counters"]["clean"]) for e in own
    }


def check_the_story_of_use_pnpm(ask, quote):
    told = ask(why, "use-pnpm")
    assert (told["status"], told["counters"]) == (
        "kept",
        {"matched": 4, "clean": 4, "recurrence": 0, "harm": 0},
    )
    assert [said["text"] for said in told["quotes"]] == [quote] * 2
    assert [vote["vote"] for vote in told["votes"]] == ["clean"] * 4
    assert ask(why, "use-pnpm", asof=repr(told["votes"][0]["at"]))["status"] == "provisional"
    return told


def test_a_root_opens_whole(sandbox, root, sample, ask):
    with sandbox.app() as app:
        head = app.journal.head
    assert library(ask) == sample.library
    assert check_the_story_of_use_pnpm(ask, CORRECTION)["effect"]["before"]["mistakes"] == 1
    assert ask(show, "tidy")["files"]["scripts/tidy.sh"] == "true\n"
    assert ask(report)["totals"]["sessions"] == sample.sessions
    assert [task["prompt"] for task in ask(task_commands.ls)] == [PROMPT]
    assert [rollout["passed"] for rollout in ask(run_commands.status)["rollouts"]] == [False, True]
    assert (ask(profile.status)["remote"], ask(profile.status)["unsent"]) == (
        f"{PLACE}/profile.git",
        0,
    )
    assert list(Placements(root, "claude-code").links) == [
        f"{sandbox.home.as_posix()}/.claude/skills/rematch"
    ]
    with sandbox.app() as app:
        assert (app.journal.head, app.policy.model.runner) == (head, "none")
        assert [name.startswith("claude-code/") for name in app.sessions.tombstones.names].count(
            True
        ) == 1
        states = app.library.entries()
        app.journal.rebuild()
        assert app.library.entries() == states
        app.publish()
    offered = {entry.name: entry for entry in Snapshot.read(root).entries}
    assert (bool(offered["no-npm"].hook), bool(offered["use-pnpm"].trial), "sort" in offered) == (
        True,
        True,
        False,
    )


def shape(table):
    """The same whether SQL or sqlite-utils made the table."""
    columns = [(c.name, c.type, c.notnull, c.default_value, c.is_pk) for c in table.columns]
    indexes = sorted((index.columns, index.unique) for index in table.indexes)
    triggers = {trigger.name: trigger.sql.split() for trigger in table.triggers}
    return columns, indexes, triggers


def test_counting_a_released_root_loses_no_entry_and_gives_each_an_effect(
    sandbox, root, sample, ask
):
    work(sandbox, "count")
    assert library(ask) == sample.library
    effects = {entry["name"]: entry["effect"] for entry in ask(ls)}
    assert effects.pop("use-pnpm") == "no-objection"
    assert set(effects.values()) == {"too-early"}


def test_its_tables_migrate_to_those_of_a_new_root(sandbox, root):
    def tables(where):
        with App(where, sandbox.warnings.append) as app:
            create_every_table(app)
        with closing(Database(where.database)) as db:
            return {table.name: shape(table) for table in db.tables}

    assert tables(root) == tables(Root(sandbox.folder / "new"))


def test_a_lake_opens_whole(sample, ask):
    taken = ask(import_lake, sample.folder / "lake")
    assert (taken["damaged"], [(m["sessions"], m["entries"]) for m in taken["machines"]]) == (
        0,
        [(sample.sessions, sample.entries)],
    )
    assert check_the_story_of_use_pnpm(ask, CORRECTION)["effect"]["before"]["mistakes"] == 1
    statuses = {entry["name"]: entry["status"] for entry in ask(report, lake=True)["entries"]}
    assert {name: statuses[name] for name in sample.library} == {
        name: facts[0] for name, facts in sample.library.items()
    }
    events = [row for file in Folder(sample.folder / "lake").files(EVENTS) for row in file.rows()]
    assert [json.loads(event["data"]).get("text") for event in events].count(CORRECTION) == 2


def test_a_profile_opens_whole_and_brings_no_approval(sandbox, sample, ask):
    files = shutil.copytree(sample.folder / "profile", sandbox.folder / "files")
    remote = bare_remote(sandbox)
    for step in (
        ["init", "-q"],
        ["add", "-A"],
        ["commit", "-qm", "Restore"],
        ["push", "-q", remote, "HEAD"],
    ):
        sandbox.git(files, *step)
    Machine(sandbox, sandbox.root.path).join(remote)
    assert library(ask) == unapproved(sample.library)
    check_the_story_of_use_pnpm(ask, "")


def test_an_export_opens_whole(sandbox, sample, ask):
    with sandbox.app() as app:
        import_(app, sample.folder / "export", yes=True)
    fresh = dict.fromkeys(sample.exported, ("provisional", None, False, 0))
    assert library(ask) == unapproved(fresh)
    assert ask(show, "cafe")["description"] == "When naming things, write café with its accent."


@since_the_second
def test_lessons_keep_their_tellings_and_entries(root, ask):
    names = {entry["id"]: entry["name"] for entry in ask(ls)}
    told = {
        names[lesson["entry"]]: [telling["quote"] for telling in lesson["tellings"]]
        for lesson in ask(lessons)
    }
    assert told == {"use-pnpm": [CORRECTION] * 2, "be-brief": ["that report is too long"]}


@since_the_second
def test_an_omission_is_still_offered_and_enforced(sandbox, root):
    with sandbox.app() as app:
        app.publish()
    offered = {entry.name: entry for entry in Snapshot.read(root).entries}
    assert offered["check-first"].omission == OMISSION
    hook = json.dumps(offered["check-hook"].hook)
    assert re.findall(r'"(\^[a-z ]+)"', hook) == ["^make check", "^git commit"]


@since_the_second
def test_a_session_keeps_its_route(sandbox, root):
    with sandbox.app() as app:
        logins = [recorded_login(root, session.key) for session in app.sessions.recent()]
    assert list(filter(None, logins)) == [LOGIN]


@since_the_second
def test_what_was_typed_while_off_stays_out(sandbox, root, sample):
    history = sample.folder / "history"
    assert sandbox.json("import", "--history", history)["prompts"] == 0
    assert sandbox.files_holding(SAID_WHILE_OFF) == []
    # The root is what keeps it out.
    shutil.rmtree(root.path)
    assert sandbox.json("import", "--history", history)["prompts"] == 1


@since_the_second
def test_a_team_folder_opens_whole_and_brings_no_approval(sandbox, sample):
    folder = sample.folder / "team"
    paths = filter(Path.is_file, folder.rglob("*"))
    team = Team(sandbox, {path.relative_to(folder).as_posix(): path.read_text() for path in paths})
    rules = [(r["name"], r["text"], r["status"]) for r in sandbox.json("team", cwd=team.repo)]
    assert rules == [
        ("check-first", "When committing, run make check first.", "pending"),
        ("check-hook", "", "pending"),
    ]
    spec = sandbox.json("library", "show", "check-first")["files"]["entry.json"]
    assert json.loads(spec)["omission"] == OMISSION


@pytest.mark.parametrize("sample", [FIRST], ids=["1"], indirect=True)
def test_a_secret_that_the_first_release_stored_is_taken_out(sandbox, root):
    with sandbox.app() as app:
        key = app.store.value("SELECT session FROM sources WHERE session != ''")
        before = list(app.traces.read(key))
        missed = ToolCall(id="old", at=1, tool="shell", command="redis-cli -a hunter2hunter2 ping")
        append(app.traces.parts(key)[0], [missed])
    work(sandbox, "import")
    assert sandbox.files_holding("hunter2") == []
    with sandbox.app() as app:
        assert [record for record in app.traces.read(key) if record.id != "old"] == before
