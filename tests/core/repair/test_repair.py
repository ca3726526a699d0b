import random
import shutil
import sqlite3
from contextlib import closing

import pytest

from rematch_core.api import SHARED, Ballot, Entry, Models, check_state, forget, repair
from support.records import NO_NPM, ran, typed

PAGE = 4096


@pytest.fixture
def stored(sandbox, shop):
    """A skill with many votes, a live hook, a hook that was approved and then retired, and a
    forgotten session.
    """
    keys = [sandbox.store_session(shop, [typed("go"), *ran("make")]) for _ in range(3)]
    with sandbox.app() as app:
        app.save_settings({"disabled_plugins": ["builtins"]})
        Models(app)
        app.store.execute("INSERT INTO model_calls VALUES (1, 9e9, 'classify', 'test', 500, 'ok')")
        states = []
        for name, arguments in [
            ("brief", {"description": "When replying, be brief."}),
            ("live", {}),
            ("gone", {}),
        ]:
            entry = Entry.read(sandbox.write_entry(name, **arguments or {"hook": NO_NPM}))
            states.append(
                app.gate.stage(entry, SHARED, "create", [app.sessions.record_request(name)])
            )
        for state in states[1:]:
            app.gate.approve(state.id, state.current.hash)
        for number in range(120):
            app.votes.cast(
                states[0].id, Ballot(f"s{number}", f"s{number}", "clean", 9e9), "counted"
            )
        app.gate.change(states[2].id, "retire", "user", "declined")
        forget(app, [app.sessions.get(keys[0])])
    return keys[0]


def view(sandbox):
    with sandbox.app() as app:
        entries = {s.name: (s.status, app.votes.counts(s)["clean"]) for s in app.library.entries()}
        return entries, app.sessions.totals(), app.sessions.tombstones.names, Models(app).spent()


def problems(sandbox):
    with sandbox.app() as app:
        return [check.text for check in check_state(app) if check.state == "problem"]


def mend(sandbox):
    with sandbox.app() as app:
        text = "\n".join(repair(app))
    assert (problems(sandbox), sandbox.warnings) == ([], [])
    return text


def overwrite(sandbox, page, data=b"\xff" * PAGE):
    with sandbox.root.database.open("r+b") as file:
        file.seek(page * PAGE)
        file.write(data)


def root_page(sandbox, table):
    with closing(sqlite3.connect(sandbox.root.database)) as database:
        return database.execute(
            "SELECT rootpage - 1 FROM sqlite_master WHERE name = ?", (table,)
        ).fetchone()[0]


@pytest.mark.usefixtures("stored")
def test_everything_derived_is_rebuilt(sandbox):
    before = view(sandbox)
    assert problems(sandbox) == []
    with sandbox.app() as app:
        for table in ("entries", "votes", "sessions"):
            app.store.execute(f"DELETE FROM {table}")
    shutil.rmtree(sandbox.root.offered)
    assert len(problems(sandbox)) == 4
    sandbox.root.snapshot.write_text("[]")
    assert "snapshot.json, which sessions read, is damaged" in problems(sandbox)[-1]
    assert "Lost" not in mend(sandbox)
    assert view(sandbox) == before
    assert [path.parent.name for path in sandbox.root.offered.glob("*/*/SKILL.md")] == ["brief"]


@pytest.mark.usefixtures("stored")
@pytest.mark.parametrize("table", ["journal_by_entry", "votes", "contents", "reports"])
def test_damage_to_what_can_be_derived_or_read_from_the_folders_loses_nothing(sandbox, table):
    before = view(sandbox)
    overwrite(sandbox, root_page(sandbox, table))
    damaged = sandbox.root.database.read_bytes()
    assert "is damaged" in problems(sandbox)[0]
    assert "Lost" not in mend(sandbox)
    assert view(sandbox) == before
    assert [path.read_bytes() for path in sandbox.root.path.glob("damaged/*/journal.db")] == [
        damaged
    ]


def test_lost_decisions_are_counted_and_bring_back_neither_a_retired_hook_nor_a_forgotten_session(
    sandbox, stored
):
    overwrite(
        sandbox,
        sandbox.root.database.read_bytes().index(b'{"standing": "retired", "recount"') // PAGE,
    )
    text = mend(sandbox)
    entries, _, forgotten, _ = view(sandbox)
    assert f"Lost: {120 - entries['brief'][1] + 2} of the journal's 128 rows" in text
    assert "Disabled, in case you had withdrawn them: gone." in text
    assert [status for status, _ in entries.values()] == ["provisional", "disabled", "provisional"]
    assert stored in forgotten


def test_a_hook_whose_approved_text_is_lost_waits_for_approval_again(sandbox, stored):
    with sandbox.app() as app:
        state = app.library.find("live")
        amended = Entry.read(sandbox.write_entry("live", hook=NO_NPM | {"message": "No."}))
        assert app.gate.amend(state.id, amended, state.evidence).live
    overwrite(sandbox, root_page(sandbox, "contents"))
    assert "Lost: a stored version of live." in mend(sandbox)
    assert view(sandbox)[0]["live"] == ("pending", 0)


@pytest.mark.parametrize(
    "damage", [lambda path: path.unlink(), lambda path: path.write_bytes(b"x" * 9000)]
)
def test_with_nothing_to_salvage_entries_come_back_from_their_folders_and_wait(
    sandbox, stored, damage
):
    _, totals, _, _ = view(sandbox)
    damage(sandbox.root.database)
    assert "Lost: 128 of the journal's 128 rows" in mend(sandbox)
    entries, recovered, forgotten, _ = view(sandbox)
    assert (entries, recovered) == (
        dict.fromkeys(("brief", "gone", "live"), ("pending", 0)),
        totals,
    )
    assert stored in forgotten


@pytest.mark.usefixtures("stored")
@pytest.mark.parametrize("seed", range(3))
def test_after_any_damage_a_repair_ends_sound_with_every_text_and_no_new_live_hook(sandbox, seed):
    chance = random.Random(seed)
    root = sandbox.root
    whole = sandbox.folder / "whole"
    shutil.copytree(root.path, whole)
    for _ in range(3):
        size = root.database.stat().st_size
        if chance.random() < 0.25:
            root.database.write_bytes(root.database.read_bytes()[: chance.randrange(size)])
        for page in chance.sample(range(size // PAGE), chance.choice([1, 1, 4])):
            overwrite(
                sandbox,
                page,
                chance.choice([bytes(PAGE), chance.randbytes(PAGE), chance.randbytes(40)]),
            )
        mend(sandbox)
        statuses = {name: status for name, (status, _) in view(sandbox)[0].items()}
        assert statuses.keys() == {"brief", "gone", "live"}
        assert statuses["gone"] != "provisional"
        assert "be brief" in (root.library / SHARED / "brief" / "SKILL.md").read_text()
        shutil.rmtree(root.path)
        shutil.copytree(whole, root.path)


def test_a_forgotten_repository_stays_forgotten_up_to_the_same_moment(sandbox, shop):
    key = sandbox.store_session(shop, [typed("go"), *ran("make")])
    with sandbox.app() as app:
        branch = app.sessions.get(key).branch
        forget(app, [], branch=branch)
        forgotten_at = app.sessions.tombstones.branches[branch]
    sandbox.root.database.write_bytes(b"x" * 9000)
    mend(sandbox)
    with sandbox.app() as app:
        assert app.sessions.tombstones.branches == {branch: forgotten_at}


@pytest.mark.usefixtures("stored")
@pytest.mark.parametrize(
    ("index", "damage"),
    [
        ("votes", "UPDATE votes SET vote = 'harm' WHERE voter = 's7'"),
        ("votes", "UPDATE votes SET machine = 'other' WHERE voter = 's7'"),
        ("votes", "DELETE FROM votes WHERE voter = 's7'"),
        ("votes", "INSERT INTO votes (entry, pseudonym) VALUES ('unknown', 'someone')"),
        ("entries", "UPDATE entries SET always_on = 7 WHERE name = 'brief'"),
        ("entries", "UPDATE entries SET state = json_set(state, '$.since', 7)"),
    ],
)
def test_one_wrong_row_in_an_index_is_found(sandbox, index, damage):
    with sandbox.app() as app:
        app.store.execute(damage)
    assert problems(sandbox) == [f"The index of {index} does not agree with the journal."]


@pytest.mark.usefixtures("stored")
def test_votes_that_were_replaced_or_stood_against_another_machine_are_no_damage(sandbox):
    with sandbox.app() as app:
        state = app.library.find("brief")
        app.votes.cast(state.id, Ballot("s1", "s1", "harm", 9e9), "counted")
        *_, last = app.journal.rows(state.id, "vote")
        data = last.data | {"vote": "unmeasured"}
        app.journal.join([last._replace(id="a", machine="b", clock=last.clock + 1, data=data)])
        assert app.votes.counts(state)["harm"] == 1
    assert problems(sandbox) == []
