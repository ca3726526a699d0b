"""The lake: export, index and import between machines."""

import gzip
import json
import re
import shutil
import time
from pathlib import Path, PureWindowsPath
from unittest.mock import patch

import duckdb
import pytest
from typer import Exit

from rematch_core.api import (
    Entry,
    NewerFormat,
    Redirect,
    RematchError,
    append,
    find_project,
    forget,
    pseudonym,
)
from rematch_core.testing.sandbox import Sandbox
from rematch_plugins.history.forget import forget as forget_command
from rematch_plugins.library.change import disable
from rematch_plugins.reports.report.command import report
from rematch_plugins.reports.why import why
from rematch_plugins.sharing.lake import commands
from rematch_plugins.sharing.lake.export import export_lake
from rematch_plugins.sharing.lake.files import LINE_LIMIT, Folder
from rematch_plugins.sharing.lake.index import Index
from rematch_plugins.sharing.lake.tables import EVENTS, INDEXED
from support.lakes import CORRECTION, contents, live_in, table
from support.places import PROJECT
from support.records import NO_NPM, ran, typed, work
from support.sharing import stage

PRIVATE = "zanzibar"


@pytest.fixture
def second(tmp_path):
    return Sandbox(tmp_path / "second")


@pytest.fixture
def lake(tmp_path):
    return tmp_path / "team lake"


@pytest.fixture
def ask(capsys):
    """Call a command in this process, for its JSON."""

    def call(sandbox, command, *arguments, **options):
        capsys.readouterr()
        with sandbox.app() as app:
            command(app, *arguments, **options, as_json=True)
        return json.loads(capsys.readouterr().out)

    return call


def export(sandbox, lake, **options):
    with sandbox.app() as app:
        return export_lake(app, lake, **options)


def export_until(sandbox, lake, stop, **options):
    """It ends as it is about to write rows of the table `stop`."""
    write = Folder.write

    def stopping(folder, written, content):
        if written.name == stop and content.rows:
            raise InterruptedError
        write(folder, written, content)

    with patch.object(Folder, "write", stopping), pytest.raises(InterruptedError):
        export(sandbox, lake, **options)


def take_in(sandbox, lake):
    with sandbox.app() as app, Index(app) as index:
        return index.take_in(Folder(lake))


def private_session(sandbox, repo, words=PRIVATE):
    key = sandbox.store_session(
        repo, [typed("go"), *ran(f"echo {words}"), typed(f"no, that is wrong, {words}")]
    )
    work(sandbox, "reflect")
    return key


def forget_session(sandbox, key):
    with sandbox.app() as app:
        forget(app, [app.sessions.get(key)])


def holds(lake, text):
    return sorted({path.split("/")[1] for path, body in contents(lake).items() if text in body})


def test_a_second_machine_answers_why_asof_and_its_library_stays_empty(
    sandbox, second, shop, lake, ask
):
    entry = live_in(sandbox, shop)
    sandbox.run("lake", "export", "--to", lake)
    assert "Indexed" in second.run("lake", "import", lake).stdout
    before = (second.root.path / "lake.db").read_bytes()
    assert ask(second, commands.import_lake, lake)["rows"] == 0
    assert (second.root.path / "lake.db").read_bytes() == before
    shutil.rmtree(lake)

    home = ask(sandbox, why, entry.id)
    for at in [row["at"] for row in home["transitions"] + home["votes"]]:
        here, there = (
            ask(machine, why, "use-pnpm", asof=repr(at)) for machine in (sandbox, second)
        )
        for key in ("status", "counters", "transitions"):
            assert there[key] == here[key]
        assert [quote["text"] for quote in there["quotes"]] == [""] * len(here["quotes"])
    assert there["effect"]["before"] == home["effect"]["before"]
    assert ask(second, why, "use-p", asof=time.strftime("%Y-%m-%d"))["status"] == "kept"
    with second.app() as app:
        assert (app.journal.head, app.sessions.recent(), second.root.library.exists()) == (
            0,
            [],
            False,
        )


def test_the_report_from_the_lake_has_the_figures_of_the_machine_itself(
    sandbox, second, shop, lake, ask
):
    entry = live_in(sandbox, shop)
    with sandbox.app() as app:
        disable(app, entry.id)
    export(sandbox, lake, quotes=True)
    machine = ask(second, commands.import_lake, lake)["machines"][0]["machine"]
    here = ask(sandbox, report)
    there = ask(second, report, machine=machine[:6], html=second.home / "page.html")
    for key in ("totals", "repeated", "trend", "branches", "spend"):
        assert there[key] == here[key]
    assert there["entries"] == [
        told | {"description": "", "machine": machine} for told in here["entries"]
    ]
    assert [quote["text"] for quote in ask(second, why, entry.id)["quotes"]] == [CORRECTION] * 2
    with pytest.raises(RematchError, match=f"not one machine in the lake. It has: {machine}"):
        ask(second, report, machine="z")


def test_by_default_no_text_path_session_id_or_approval_leaves(sandbox, second, shop, lake, ask):
    key = private_session(sandbox, shop)
    hook = stage(sandbox, shop, "no-npm", "", hook=NO_NPM)
    export(sandbox, lake)
    for private in (PRIVATE, "Use pnpm", str(sandbox.folder), key.partition("/")[2], "approv"):
        assert holds(lake, private) == []
    assert holds(lake, pseudonym(key)) == ["corrections", "events", "sessions"]
    take_in(second, lake)
    assert [row["status"] for row in ask(second, why, hook.id)["transitions"]] == [
        "pending",
        "provisional",
    ]
    assert export(sandbox, lake, quotes=True) == {"quotes": 2}
    assert holds(lake, PRIVATE) == ["quotes"]
    export(sandbox, lake, traces=True)
    assert (holds(lake, f"echo {PRIVATE}"), export(sandbox, lake)) == (["events"], {})


def test_a_work_machine_writes_nothing_and_an_agent_cannot_ask_for_quotes(sandbox, shop, lake):
    live_in(sandbox, shop, before=2, after=1)
    with sandbox.app() as app:
        app.save_settings({"context": "work"})
    with pytest.raises(RematchError, match="work machine"):
        export(sandbox, lake)
    with sandbox.app() as app:
        app.save_settings({"context": "work", "allow_export": True})
    assert (export(sandbox, lake, traces=True), lake.exists()) == ({}, False)
    sandbox.env["CLAUDECODE"] = "1"
    assert "not for an agent" in sandbox.run("lake", "export", "--quotes", status=1).stderr


def test_files_never_change_have_portable_names_and_hold_only_news(
    sandbox, second, shop, lake, ask
):
    live_in(sandbox, shop, before=2, after=1)
    key = private_session(sandbox, shop)
    planned = export(sandbox, lake, dry_run=True)
    assert not lake.exists()
    assert export(sandbox, lake) == planned
    first = contents(lake)
    assert (export(sandbox, lake), contents(lake)) == ({}, first)

    with sandbox.app() as app:
        append(app.traces.part(key), [typed("and another thing", at=time.time())])
        app.sessions.index(key)
        app.redirects.remove(*app.redirects.of_session(key))
    with patch("time.time_ns", return_value=0):
        assert export(sandbox, lake) == {"corrections": 1, "events": 7, "sessions": 1}
    assert first.items() < contents(lake).items()
    for name in contents(lake):
        assert re.fullmatch(r"[a-z0-9./-]{1,80}", name)
        assert not PureWindowsPath(name).is_reserved()

    newer = shutil.copytree(lake, lake.with_name("newer"))
    for name in first:
        (newer / name).unlink()
    for folder in (newer, lake):
        take_in(second, folder)
    assert ask(second, report, lake=True)["totals"] == ask(sandbox, report)["totals"]


@pytest.mark.parametrize("stop", ["journal", "events", "sessions"])
def test_an_export_that_is_stopped_is_finished_by_the_next(sandbox, shop, lake, stop):
    live_in(sandbox, shop, before=2, after=1)
    export_until(sandbox, lake, stop)
    export(sandbox, lake)
    whole = export(sandbox, lake.with_name("whole"))
    batches = {(row["session"], row["events_batch"]) for row in table(lake, "sessions")}
    assert sum(
        (row["session"], row["batch"]) in batches for row in table(lake, "events")
    ) == whole.pop("events")
    assert {name: len(table(lake, name)) for name in whole} == whole


def test_forget_reaches_every_lake_the_index_and_those_who_imported(
    sandbox, second, shop, lake, ask
):
    key = private_session(sandbox, shop)
    private_session(sandbox, shop, "kept words")
    with sandbox.app() as app:
        (said,) = app.redirects.of_session(key)
        evidence = app.sessions.record_request("x")._replace(session=key, record=said.record)
        entry = Entry.read(sandbox.write_entry(f"brief-{PRIVATE}", "When replying, be brief."))
        app.gate.stage(entry, "shared", "x", [evidence])
    own = sandbox.root.path / "lake"
    for folder in (lake, own):
        export(sandbox, folder, traces=True)
    stale = shutil.copytree(lake, lake.with_name("stale"))
    (lake / "v1" / "quotes" / f".{table(lake, 'quotes')[0]['machine']}.tmp").write_bytes(
        gzip.compress(b"zanzibar")
    )
    for machine in (sandbox, second):
        take_in(machine, lake)
    assert second.files_holding(PRIVATE)

    forget_session(sandbox, key)
    assert (holds(lake, PRIVATE), holds(own, PRIVATE), sandbox.files_holding(PRIVATE)) == (
        [],
        [],
        [],
    )
    assert (holds(lake, "kept words"), len(table(lake, "sessions")), sandbox.warnings) == (
        ["events", "quotes"],
        1,
        [],
    )
    assert export(sandbox, lake, traces=True) == {}
    third = Sandbox(lake.with_name("third"))
    for machine in (sandbox, second, third):
        take_in(machine, lake)
        take_in(machine, stale)
        assert (machine.files_holding(PRIVATE), bool(machine.files_holding("kept words"))) == (
            [],
            True,
        )
        with pytest.raises(RematchError, match="No entry is named"):
            ask(machine, why, "brief")


def test_forget_finds_events_in_every_batch_also_one_that_names_no_session(sandbox, shop, lake):
    private_session(sandbox, shop, "kept words")
    export(sandbox, lake, traces=True)
    key = private_session(sandbox, shop)
    export_until(sandbox, lake, "sessions", traces=True)
    for _ in range(2):
        with sandbox.app() as app:
            append(app.traces.part(key), [typed("more")])
            app.sessions.index(key)
        export(sandbox, lake, traces=True)
    assert sum(PRIVATE in text for text in contents(lake).values() if '"position"' in text) == 3
    forget_session(sandbox, key)
    assert holds(lake, PRIVATE) == []
    assert "events" in holds(lake, "kept words")


@pytest.mark.parametrize("stop", ["events", "sessions"])
def test_a_forget_that_stops_before_it_deletes_a_file_is_finished_by_the_next_export(
    sandbox, shop, lake, stop
):
    key = private_session(sandbox, shop)
    private_session(sandbox, shop, "kept words")
    export(sandbox, lake, traces=True)
    unlink = Path.unlink

    def stopping(path, **options):
        if path.parent.name == stop and path.suffix == ".gz":
            raise KeyboardInterrupt
        unlink(path, **options)

    with patch.object(Path, "unlink", stopping), pytest.raises(KeyboardInterrupt):
        forget_session(sandbox, key)
    assert stop in holds(lake, pseudonym(key))
    export(sandbox, lake)
    assert (holds(lake, PRIVATE), holds(lake, pseudonym(key))) == ([], ["forgotten"])
    assert "events" in holds(lake, "kept words")


def test_several_processes_export_the_rows_that_one_does(sandbox, shop, lake, monkeypatch):
    live_in(sandbox, shop, before=2, after=2)
    export(sandbox, lake, traces=True)
    monkeypatch.setattr("rematch_plugins.kit.pool._WORTHWHILE_BYTES", 0)
    monkeypatch.setattr("rematch_plugins.sharing.lake.events._SESSIONS_IN_BATCH", 1)
    spread = lake.with_name("spread")
    export(sandbox, spread, traces=True)
    alone, together = (table(folder, "events") for folder in (lake, spread))
    assert len({row["batch"] for row in together}) == 4
    assert [row | {"batch": 0} for row in together] == [row | {"batch": 0} for row in alone]


def test_a_lake_that_is_away_is_named_and_scrubbed_when_it_is_back(sandbox, shop, lake):
    key = private_session(sandbox, shop)
    export(sandbox, lake, quotes=True)
    away = lake.rename(lake.with_name("away"))
    forget_session(sandbox, key)
    assert [str(lake) in warning for warning in sandbox.warnings] == [True]
    export(sandbox, away)
    assert holds(away, PRIVATE) == []


def test_forgetting_a_branch_here_erases_what_was_imported_about_it(sandbox, second, shop, lake):
    private_session(sandbox, shop)
    stage(sandbox, shop, PRIVATE, said="x")
    export(sandbox, lake, quotes=True)
    take_in(second, lake)
    with second.app() as app:
        forget(app, [], find_project(str(shop)).branch)
    assert (second.files_holding(PRIVATE), holds(lake, PRIVATE)) == ([], ["journal", "quotes"])


@pytest.mark.parametrize("by", ["branch", "session"])
def test_a_trimmed_session_stays_in_the_lake_until_it_is_forgotten(sandbox, shop, lake, by):
    key = sandbox.store_session(shop, [typed(PRIVATE)])
    export(sandbox, lake, traces=True)
    with sandbox.app() as app:
        app.sessions.trim([app.sessions.get(key)])
        assert (export_lake(app, lake, traces=True), holds(lake, PRIVATE)) == ({}, ["events"])
        forget_command(app, **{by: str(shop) if by == "branch" else key}, yes=True)
    assert (holds(lake, PRIVATE), holds(lake, pseudonym(key))) == ([], ["forgotten"])


def test_a_damaged_file_is_named_adds_nothing_and_is_read_once_it_is_whole(
    sandbox, second, shop, lake, ask
):
    live_in(sandbox, shop, before=2, after=1)
    export(sandbox, lake)
    (path,) = (lake / "v1" / "votes").iterdir()
    whole = path.read_bytes()
    (row,) = table(lake, "votes")
    lines = ["[]", "{", "[" * 100_000, "x" * LINE_LIMIT]
    lines += [
        json.dumps(row | {name: value})
        for name in ("at", "vote", "id")
        for value in (None, 1e300, [])
    ]
    lines += [json.dumps(row | {"cause": "\ud83d"})]
    for damaged in [
        whole[:-9],
        b"text",
        *(gzip.compress(f"{json.dumps(row)}\n{line}\n".encode()) for line in lines),
    ]:
        path.write_bytes(damaged)
        assert [path.name in problem for problem in take_in(second, lake).damaged] == [True]
    with pytest.raises(Exit):
        ask(second, commands.import_lake, lake)
    assert path.name in second.warnings.pop()
    assert ask(second, why, "use-pnpm")["votes"] == []
    path.write_bytes(whole)
    assert take_in(second, lake).rows == 1


def test_deleted_files_are_written_again_and_an_absurd_time_harms_nothing(
    sandbox, second, shop, lake, ask
):
    for at in (-5e12, 4e9, 1e18, 0):
        sandbox.store_session(
            shop, [typed("go"), *ran("ls"), typed("no, that is the wrong folder")], at=at
        )
    work(sandbox, "reflect")
    first = export(sandbox, lake, quotes=True)
    for name in ("events", "quotes"):
        shutil.rmtree(lake / "v1" / name)
    assert export(sandbox, lake, quotes=True) == {
        name: first[name] for name in ("events", "quotes", "sessions")
    }
    assert take_in(second, lake).damaged == []
    for found in (
        ask(sandbox, report, html=lake / "a.html"),
        ask(second, report, lake=True, html=lake / "b.html"),
    ):
        assert (
            found["totals"]["sessions"],
            len(found["trend"]["periods"]),
            found["repeated"][0]["times"],
        ) == (4, 1, 4)


def test_what_is_no_lake_or_a_newer_one_is_refused(sandbox, lake, ask):
    with pytest.raises(RematchError, match="does not exist"):
        ask(sandbox, commands.import_lake, lake)
    with pytest.raises(RematchError, match="has no lake in it"):
        ask(sandbox, commands.import_lake, sandbox.home)
    with pytest.raises(RematchError, match="The lake is empty"):
        ask(sandbox, report, lake=True)
    (lake / "v2" / "journal").mkdir(parents=True)
    with pytest.raises(NewerFormat):
        ask(sandbox, commands.import_lake, lake)
    (sandbox.root.path / "lake.db").write_bytes(b"not a database" * 100)
    with pytest.raises(RematchError, match="Delete it, and import"):
        ask(sandbox, commands.index)


def test_the_documented_queries_run_over_two_machines_lakes(
    sandbox, second, shop, tmp_path, monkeypatch
):
    lake = tmp_path / "lake"
    for machine, after in ((sandbox, 4), (second, 2)):
        live_in(machine, shop, before=2, after=after)
        key = machine.store_session(shop, [typed("half an emoji \ud83d, \u2028 é", id="cut")])
        export(machine, lake)
        with machine.app() as app:
            app.redirects.save(Redirect("cut", key, "", time.time()))
        export(machine, lake, traces=True)
    monkeypatch.chdir(tmp_path)
    page = (PROJECT / "docs" / "reference" / "lake.md").read_text(encoding="utf-8")
    database = duckdb.connect(config={"autoinstall_known_extensions": False})
    sessions, entries, tools = (
        database.execute(sql).fetchall() for sql in re.findall(r"```sql\n(.*?)```", page, re.S)
    )
    assert sorted(row[1:3] for row in sessions) == [(5, 3), (7, 3)]
    assert (entries, tools) == ([("use-pnpm", 2, 6, 0)], [("shell", 14, 0)])
    quoted = database.execute(
        "SELECT text FROM 'lake/v1/quotes/*.jsonl.gz' WHERE text LIKE 'half%'"
    ).fetchall()
    assert [text[-3:] for (text,) in quoted] == ["\u2028 é"] * 2
    page = (PROJECT / "docs" / "reference" / "lake-files.md").read_text(encoding="utf-8")
    for described in (*INDEXED, EVENTS):
        line = next(
            line for line in page.splitlines() if line.startswith(f"| `{described.name}` |")
        )
        assert [name for name in described.columns if f"`{name}`" not in line] == []
        assert all(
            row.keys() == {"machine", "batch", *described.columns}
            for row in table(lake, described.name)
        )
