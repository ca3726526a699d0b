import time

import pytest

from rematch_core.api import Abort, Delivery, Firing, Gap, Run, Start, TurnEnd, append, run_phases
from rematch_plugins.counting.keep import DEFAULT
from support.records import NO_NPM, PNPM, ran, shell, typed, work

LETTERS = {"c": "clean", "r": "recurrence", "h": "harm"}


@pytest.fixture
def entry(sandbox, shop):
    return sandbox.create(shop, "use-pnpm", "When adding packages, use pnpm.", **PNPM)["id"]


def votes(sandbox, name="use-pnpm"):
    work(sandbox, "count")
    with sandbox.app() as app:
        return [ballot.vote for ballot in app.votes.of(app.library.find(name))]


@pytest.mark.parametrize(
    ("run", "standing"),
    [
        ("ccc", "provisional"),
        ("cccc", "kept"),
        ("crchcc", "kept"),
        ("rcccr", "failed"),
        ("hh", "failed"),
        ("ccccrhrhrh", "kept"),
        ("cccchhhh", "failed"),
        ("ccccrrr" + "c" * 18 + "r", "kept"),
        ("ccccrrr" + "c" * 17 + "r", "failed"),
    ],
)
def test_the_keep_policy_has_the_specified_thresholds(run, standing):
    assert DEFAULT.verdict([LETTERS[letter] for letter in run])[0] == standing


def failures(*commands):
    return [record for command in commands for record in ran(command, error=True)]


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        (lambda: ran("pnpm add a"), ["clean"]),
        (lambda: ran("ls"), []),
        (lambda: [*ran("npm i"), *ran("pnpm i")], ["recurrence"]),
        (lambda: failures("pnpm i", "ls a", "ls b"), ["clean"]),
        (lambda: failures("pnpm i", "ls a"), ["clean"]),
        (lambda: [*ran("pnpm i"), *failures("ls a", "ls b", "ls c")], ["clean"]),
        (lambda: [shell("pnpm dev"), Abort(), typed("stop")], ["clean"]),
        (lambda: [*ran("pnpm i"), shell("sleep 9"), Abort(), typed("stop")], ["clean"]),
        (
            lambda: [*ran("pnpm i"), TurnEnd(), typed("write an essay"), Abort(), typed("stop")],
            ["clean"],
        ),
        (lambda: [*ran("pnpm i"), Gap()], []),
        (lambda: [*ran("npm i"), Gap()], ["recurrence"]),
    ],
)
def test_a_session_votes_by_what_concerns_the_entry(sandbox, shop, entry, records, expected):
    sandbox.store_session(shop, [typed("go"), *records()], offered=[entry])
    assert votes(sandbox) == expected


def test_only_what_happens_while_the_entry_is_on_offer_counts(sandbox, shop, entry):
    sandbox.store_session(shop, ran("pnpm i"))
    arrives = Delivery(offered={entry: "r"})
    leaves = Delivery(withdrawn=[entry])
    sandbox.store_session(shop, [*ran("npm i"), arrives, *ran("pnpm i"), leaves, *ran("npm i")])
    assert votes(sandbox) == ["clean"]


def test_a_denied_call_is_a_save_for_the_hook_and_a_recurrence_for_the_text(sandbox, shop, entry):
    hook = sandbox.create(
        shop, "no-npm", hook=NO_NPM, enforces="use-pnpm", when=PNPM["when"], approve=True
    )["id"]
    call, result = ran("npm i", error=True)
    sandbox.store_session(
        shop, [call, Firing(entry=hook, denied=call.id), result], offered=[entry, hook]
    )
    assert votes(sandbox) == ["recurrence"]
    assert votes(sandbox, "no-npm") == ["clean"]
    entries = sandbox.entries()
    assert entries["use-pnpm"]["saves"] == entries["no-npm"]["saves"] == 1


def test_a_text_with_no_mistake_is_unmeasured_until_a_classifier_has_read_the_session(
    sandbox, shop
):
    brief = sandbox.create(
        shop, "brief", "When committing, be brief.", when={"command": "^git commit"}
    )["id"]
    key = sandbox.store_session(shop, ran("git commit"), offered=[brief])
    assert votes(sandbox, "brief") == ["unmeasured"]
    assert "provisional, unmeasured" in sandbox.run("library", "ls").stdout
    with sandbox.app() as app:
        app.redirects.save_reading(app.sessions.get(key), [])
    assert votes(sandbox, "brief") == ["clean"]


def test_a_resume_replaces_the_vote_and_can_reverse_the_verdict(sandbox, shop, entry):
    keys = [sandbox.store_session(shop, ran("pnpm i"), offered=[entry]) for _ in range(4)]
    assert (
        work(sandbox, "count")["use-pnpm"].status
        == work(sandbox, "count")["use-pnpm"].status
        == "kept"
    )
    with sandbox.app() as app:
        append(app.traces.part(keys[0]), [shell("npm i", at=time.time())])
        app.sessions.index(keys[0])
    assert votes(sandbox) == ["recurrence", "clean", "clean", "clean"]
    assert sandbox.entries()["use-pnpm"]["status"] == "provisional"


def test_forks_vote_once_and_never_for_an_entry_born_from_them(sandbox, shop):
    lesson = [typed("add", id="opening"), shell("npm i"), typed("use pnpm, not npm", id="lesson")]
    sandbox.store_session(shop, lesson)
    entry = work(sandbox, "reflect")["use-pnpm"].id
    sandbox.store_session(shop, [*lesson, *ran("pnpm i")], offered=[entry])
    for _ in range(3):
        sandbox.store_session(
            shop, [typed("add", id="another opening"), *ran("pnpm i")], offered=[entry]
        )
    assert votes(sandbox) == ["clean"]


@pytest.mark.parametrize(("hours", "expected"), [(23, []), (25, ["clean"])])
def test_a_session_that_never_ended_is_finished_after_a_day(sandbox, shop, entry, hours, expected):
    at = time.time() - hours * 3600
    with sandbox.app() as app:
        append(
            app.traces.part("test/killed"),
            [Start(at=at, offered={entry: "r"}), shell("pnpm i", at=at)],
        )
        app.sessions.index("test/killed")
    assert votes(sandbox) == expected


@pytest.mark.parametrize(("command", "status"), [("pin", "provisional"), ("unpin", "retired")])
def test_two_strikes_retire_an_entry_unless_it_is_pinned(sandbox, shop, entry, command, status):
    sandbox.run("config", "set", "providers.keep-policy", "strict")
    sandbox.run("library", command, entry)
    for _ in range(2):
        sandbox.store_session(shop, ran("npm i"), offered=[entry])
    assert "2 new votes" in sandbox.run("count").stdout
    assert sandbox.entries()["use-pnpm"]["status"] == status


def test_a_call_that_the_user_allowed_by_its_hooks_name_is_no_recurrence(sandbox, shop, entry):
    hook = sandbox.create(shop, "fence", hook=NO_NPM, enforces="use-pnpm", approve=True)["id"]
    records = [typed("allow: fence"), *ran("npm i"), *ran("pnpm i")]
    sandbox.store_session(shop, records, offered=[entry, hook])
    assert votes(sandbox) == ["clean"]


@pytest.mark.parametrize("worthwhile_bytes", [0, 10**9], ids=["several processes", "one"])
def test_a_trace_that_cannot_be_read_is_named_and_the_others_vote(
    sandbox, shop, entry, monkeypatch, worthwhile_bytes
):
    monkeypatch.setattr("rematch_plugins.kit.pool._WORTHWHILE_BYTES", worthwhile_bytes)
    monkeypatch.setattr("rematch_plugins.counting.count._BATCH", 2)
    commands = ["pnpm i", "pnpm i", "npm i", "ls", "pnpm add a"]
    keys = [sandbox.store_session(shop, ran(command), offered=[entry]) for command in commands]
    with sandbox.app() as app:
        app.traces.part(keys[1]).write_text('{"format": 99}\n')
        run = run_phases(app, ["count"], Run())
        ballots = app.votes.of(app.library.get(entry))
    cast = {ballot.voter: ballot.vote for ballot in ballots}
    assert cast == {keys[0]: "clean", keys[2]: "recurrence", keys[4]: "clean"}
    assert run.tally["counted"] == 4
    assert sandbox.warnings[0].startswith(f"Could not count {keys[1]}")
