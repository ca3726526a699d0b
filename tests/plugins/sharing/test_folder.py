"""Export on one machine, and import on another."""

import json
import sys

import pytest
from typer import Exit

from rematch_core.api import App, RematchError, Root
from rematch_plugins.sharing.folder import export, import_
from support.records import NO_NPM
from support.sharing import LAW, TRIGGER, set_policy, stage


@pytest.fixture
def out(sandbox):
    return sandbox.folder / "stick"


def send(sandbox, out, *names, **options):
    with sandbox.app() as app:
        export(app, list(names), to=out, **{"yes": True} | options)


def receive(sandbox, out, **options):
    with App(Root(sandbox.folder / "at home"), sandbox.warnings.append) as app:
        import_(app, out, **options)
        return {state.name: state for state in app.library.entries()}


def answer(monkeypatch, *answers):
    left = list(answers)
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    monkeypatch.setattr("typer.confirm", lambda question: left.pop(0))


def test_work_exports_nothing_until_allowed_and_then_only_what_transfers(sandbox, shop, out):
    stage(
        sandbox, shop, said="ugh, pnpm please", ext={"notes": "private note"}, other="unknown key"
    )
    stage(sandbox, shop, "billing", "When deploying, ask our platform team.")
    set_policy(sandbox, context="work")
    assert "allow_export" in sandbox.run("library", "export", "--to", out, "--yes", status=1).stderr
    assert not out.exists()
    set_policy(sandbox, allow_export=True)
    shown = sandbox.run("library", "export", "--to", out, "--yes").stdout
    assert f"+description: {TRIGGER}" in shown
    assert "billing stays on this machine" in shown
    assert sorted(path.name for path in out.iterdir()) == ["rematch-export.json", "use-pnpm"]
    everything = "".join(path.read_text() for path in out.rglob("*.*"))
    assert not [
        word
        for word in ("ugh", "private note", "unknown key", "shop", "approv")
        if word in everything
    ]
    sandbox.env["REMATCH_HOME"] = str(sandbox.folder / "at home")
    assert (
        "use-pnpm is provisional in shared" in sandbox.run("library", "import", out, "--yes").stdout
    )


def test_each_entry_is_asked_about_once_and_a_change_is_shown_as_a_diff(
    sandbox, shop, out, monkeypatch, capsys
):
    stage(sandbox, shop, "a-first")
    stage(sandbox, shop, "b-second")
    with pytest.raises(RematchError, match="no terminal"):
        send(sandbox, out, yes=False)
    send(sandbox, out, dry_run=True)
    assert not out.exists()
    answer(monkeypatch, True, False)
    send(sandbox, out, yes=False)
    send(sandbox, out, "a-first", yes=False)
    assert [path.name for path in out.glob("*/") if path.is_dir()] == ["a-first"]
    stage(sandbox, shop, "a-first", body=LAW + "- Commit the lockfile.\n")
    capsys.readouterr()
    answer(monkeypatch, False)
    send(sandbox, out, "a-first", yes=False)
    assert [line for line in capsys.readouterr().out.splitlines() if line[:2] in ("+-", "+d")] == [
        "+- Commit the lockfile."
    ]
    assert "lockfile" not in (out / "a-first/SKILL.md").read_text()


def test_approvals_stay_behind_and_arrivals_wait(sandbox, shop, out, monkeypatch):
    stage(sandbox, shop)
    stage(sandbox, shop, "no-npm", "", hook=NO_NPM)
    stage(sandbox, shop, "scripted", files={"scripts/a.sh": "echo ok\n"})
    stage(sandbox, shop, "waived", body="Read https://example.com/guide first.\n")
    send(sandbox, out)
    assert not any(state.live for state in receive(sandbox, out).values())
    waiting = {name: state.pending for name, state in receive(sandbox, out, yes=True).items()}
    assert waiting == {
        "use-pnpm": [],
        "no-npm": ["hook"],
        "scripted": ["scripts", "text"],
        "waived": ["text"],
    }
    answer(monkeypatch, True, False, True)
    assert [name for name, state in receive(sandbox, out).items() if state.pending] == ["scripted"]


def test_a_second_import_updates_and_line_ends_change_nothing(sandbox, shop, out):
    stage(sandbox, shop)
    send(sandbox, out)
    [first] = receive(sandbox, out, yes=True).values()
    for path in out.rglob("*.*"):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert list(receive(sandbox, out).values()) == [first]
    stage(sandbox, shop, body="Commit the lockfile.\n")
    send(sandbox, out)
    [second] = receive(sandbox, out).values()
    assert (second.id, second.live, second.pending) == (first.id, first.live, ["text"])


def test_an_export_replaces_nothing_of_the_users_and_keeps_namesakes_apart(sandbox, shop, out):
    (out / "use-pnpm").mkdir(parents=True)
    (out / "use-pnpm/mine.txt").write_text("mine")
    ids = [stage(sandbox, repo).id for repo in (shop, None)]
    send(sandbox, out)
    assert {path.name for path in out.glob("use-*")} == {
        "use-pnpm",
        *(f"use-pnpm-{each}" for each in ids),
    }
    assert (out / "use-pnpm/mine.txt").read_text() == "mine"


@pytest.mark.parametrize(
    "name", ["../outside", "/outside", "a/../../outside", "..", "a\\..\\b", "C:x", "a\n", ""]
)
def test_an_imported_name_leads_nowhere_else(sandbox, shop, out, name):
    out.mkdir()
    (out / "rematch-export.json").write_text(json.dumps({"entries": {"0" * 12: name}}))
    for act in (receive, send):
        with pytest.raises(RematchError, match=r"rematch-export\.json"):
            act(sandbox, out)


def test_what_was_changed_on_the_way_meets_the_local_gate(sandbox, shop, out):
    secret = "ghp_" + "aB3dE5gH7jK9mN1pQ3sT5vW7yZ9bC1dE3fG5"
    for name in ("leaky", "linked", "local", "renamed"):
        stage(sandbox, shop, name)
    send(sandbox, out)
    (out / "leaky/SKILL.md").write_text(
        f"---\nname: leaky\ndescription: When pushing, use {secret}.\n---\n"
    )
    (out / "linked").rename(sandbox.folder / "elsewhere")
    (out / "linked").symlink_to(sandbox.folder / "elsewhere")
    (out / "local/SKILL.md").write_text(
        "---\nname: local\ndescription: When stuck, ask our platform team.\n---\n"
    )
    (out / "renamed/SKILL.md").write_text(
        f"---\nname: ../../../escaped\ndescription: {TRIGGER}\n---\n"
    )
    with pytest.raises(Exit):
        receive(sandbox, out, yes=True)
    home = sandbox.folder / "at home"
    with App(Root(home), print) as app:
        assert {state.name: state.current.findings for state in app.library.entries()} == {
            "local": ["transfer"],
            "renamed": [],
        }
    assert not list(sandbox.folder.rglob("escaped"))
    assert not [
        path for path in home.rglob("*") if path.is_file() and secret.encode() in path.read_bytes()
    ]


def test_what_was_withdrawn_or_forgotten_leaves_the_export_and_other_machines_entries_do_not(
    sandbox, shop, out
):
    retired, erased, _ = (stage(sandbox, shop, name) for name in ("retired", "erased", "good"))
    send(sandbox, out)
    with App(Root(sandbox.folder / "another"), sandbox.warnings.append) as app:
        export(app, to=out, yes=True)
    with sandbox.app() as app:
        app.gate.change(retired.id, "retire", "user", "declined")
        app.gate.erase(erased.id)
    send(sandbox, out, dry_run=True)
    assert len(list(out.iterdir())) == 4
    send(sandbox, out)
    assert (sorted(path.name for path in out.iterdir()), list(receive(sandbox, out))) == (
        ["good", "rematch-export.json"],
        ["good"],
    )


def test_an_export_goes_neither_into_the_root_nor_onto_a_file(sandbox, shop):
    stage(sandbox, shop)
    for place, reason in (
        (sandbox.root.library, "own folder"),
        (shop / "pnpm-lock.yaml", "is a file"),
    ):
        with pytest.raises(RematchError, match=reason):
            send(sandbox, place)


def test_a_newer_export_is_refused(sandbox, out):
    out.mkdir()
    (out / "rematch-export.json").write_text('{"format": 2, "entries": []}')
    with pytest.raises(RematchError, match="newer rematch"):
        receive(sandbox, out)
