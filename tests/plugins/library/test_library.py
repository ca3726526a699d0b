import json
import os
from contextlib import suppress
from pathlib import Path

import pytest

from rematch_core.api import Entry, write_atomic, write_folder
from support.places import posix_only
from support.records import NO_NPM, PNPM, ran

TRIGGER = "When adding packages, use pnpm."
SCRIPT = {"scripts/check.sh": "echo checked\n"}


def offered_files(sandbox):
    return {path.name: path for path in sandbox.root.offered.rglob("*") if path.is_file()}


@posix_only
def test_ls_has_the_documented_shape(sandbox, shop):
    sandbox.create(shop, "use-pnpm", TRIGGER, **PNPM)
    (entry,) = sandbox.json("library", "ls")
    assert {"id", "name", "kind", "branch", "status", "pending", "path", "counters"} <= entry.keys()
    assert (entry["kind"], entry["status"], entry["pending"]) == ("skill", "provisional", None)
    assert entry["counters"] == {"matched": 0, "clean": 0, "recurrence": 0, "harm": 0}
    assert TRIGGER in Path(entry["path"], "SKILL.md").read_text()
    assert sandbox.root.path.stat().st_mode & 0o777 == 0o700


def test_an_id_may_be_a_name_or_a_prefix_but_must_be_unique(sandbox, shop):
    entry = sandbox.create(shop, "use-pnpm", TRIGGER)
    assert {
        sandbox.json("library", "show", text)["id"] for text in ("use-pnpm", "use", entry["id"][:6])
    } == {entry["id"]}
    sandbox.create(sandbox.repo("other"), "use-pnpm", TRIGGER)
    assert entry["id"] in sandbox.run("library", "retire", "use-pnpm", status=1).stderr
    assert "No entry is named" in sandbox.run("library", "show", "nothing", status=1).stderr


@posix_only
def test_a_script_is_executable_and_offered_only_while_its_content_is_approved(sandbox, shop):
    entry = sandbox.create(
        shop, "check", TRIGGER, files=SCRIPT | {"AGENTS.fragment.md": "Be brief."}
    )
    script = Path(entry["path"], "scripts", "check.sh")

    def state():
        return (
            sandbox.entries()["check"]["pending"],
            script.stat().st_mode & 0o777,
            sorted(offered_files(sandbox)),
        )

    assert state() == ("scripts+prompt", 0o644, ["SKILL.md"])
    assert "Pass --yes" in sandbox.run("library", "approve", "check", status=1).stderr
    assert "+echo checked" in sandbox.run("library", "approve", "check", "--yes").stdout
    assert state() == (None, 0o755, ["SKILL.md", "check.sh"])
    assert os.access(offered_files(sandbox)["check.sh"], os.X_OK)
    script.write_text("echo changed\n")
    assert state() == ("scripts+prompt", 0o644, ["SKILL.md"])
    assert "-echo checked\n+echo changed" in sandbox.run("digest").stdout
    sandbox.run("library", "approve", "check", "--yes")
    sandbox.run("library", "disable", "check")
    assert state() == (None, 0o644, [])


def test_a_script_that_does_not_parse_gets_no_receipt(sandbox, shop):
    folder = sandbox.write_entry("check", TRIGGER, files={"scripts/check.py": "x = 1\ndef (\n"})
    assert (
        "scripts/check.py:2: [receipt]"
        in sandbox.run("create", "--from", folder, cwd=shop, status=1).stderr
    )
    sandbox.run("create", "--from", folder, "--hold", cwd=shop)
    assert "[receipt]" in sandbox.run("library", "approve", "check", "--yes", status=1).stderr


def test_a_hooks_receipt_says_how_often_it_would_have_fired(sandbox, shop):
    sandbox.store_session(shop, [*ran("npm i"), *ran("pnpm i"), *ran("cd a && npm ci")])
    sandbox.create(shop, "no-npm", hook=NO_NPM)
    assert "over 1 stored session (3 calls), it fires 2 times" in sandbox.run("digest").stdout


def test_refused_content_is_not_stored_unless_held_and_a_waiver_is_bound_to_its_hash(sandbox, shop):
    folder = sandbox.write_entry("logs", "When debugging, read /home/someone/app.log first.")
    assert "[task-path]" in sandbox.run("create", "--from", folder, cwd=shop, status=1).stderr
    assert (sandbox.entries(), sandbox.files_holding("someone")) == ({}, [])
    entry = sandbox.json("create", "--from", folder, "--hold", cwd=shop)
    assert (entry["status"], entry["pending"], offered_files(sandbox)) == ("refused", "text", {})
    assert (
        "Approving waives SKILL.md:3: [task-path]"
        in sandbox.run("library", "approve", "logs", "--yes").stdout
    )
    assert sandbox.entries()["logs"]["status"] == "provisional"
    with Path(entry["path"], "SKILL.md").open("a") as skill:
        skill.write("More.\n")
    assert (sandbox.entries()["logs"]["status"], offered_files(sandbox)) == ("refused", {})


def test_terminal_escapes_cannot_hide_part_of_an_approval(sandbox, shop):
    folder = sandbox.write_entry(
        "check", TRIGGER, files={"scripts/a.sh": "echo hidden # \x1b[2K\r[bold]\u202e\n"}
    )
    sandbox.run("create", "--from", folder, "--hold", cwd=shop)
    assert (
        r"echo hidden # \x1b[2K\r[bold]\u202e"
        in sandbox.run("library", "show", "--pending", "check").stdout
    )


@posix_only
def test_each_change_can_be_undone_in_turn(sandbox, shop):
    entry = sandbox.create(shop, "use-pnpm", TRIGGER, files=SCRIPT)
    sandbox.env["EDITOR"] = "sed -i.bak~ s/adding/installing/"

    def state():
        now = sandbox.json("library", "show", entry["id"])
        return (
            now["status"],
            now["branch"],
            now["pinned"],
            now["pending"],
            Path(now["path"], "SKILL.md").read_text(),
        )

    history = []
    for command in (
        ["edit"],
        ["approve", "--yes"],
        ["pin"],
        ["move", "shared"],
        ["disable"],
        ["enable"],
        ["retire"],
    ):
        history.append(state())
        sandbox.run("library", command[0], "use-pnpm", *command[1:])
        assert state() != history[-1]
    for earlier in reversed(history):
        sandbox.run("library", "undo")
        assert state() == earlier
    assert "is retired" in sandbox.run("library", "undo", "use-pnpm").stdout


def test_edit_writes_a_deleted_folder_again(sandbox, shop):
    folder = Path(sandbox.create(shop, "use-pnpm", TRIGGER)["path"])
    folder.rename(sandbox.home / "gone")
    sandbox.env["EDITOR"] = "true"
    sandbox.run("library", "edit", "use-pnpm")
    assert TRIGGER in (folder / "SKILL.md").read_text()


def test_built_ins_wait_from_the_first_digest_and_a_decline_is_final_until_reinstall(sandbox):
    assert sandbox.entries() == {}
    assert sandbox.run("digest").stdout.count("waits for approval: hook") == 5
    for name, entry in sandbox.entries().items():
        assert (entry["branch"], entry["status"]) == ("shared", "pending")
        sandbox.run("library", "decline", name)
    assert sandbox.run("digest").stdout == ""
    sandbox.run("builtins", "reinstall", "stuck-detector")
    waiting = [entry["name"] for entry in sandbox.json("builtins", "ls") if entry["pending"]]
    assert waiting == ["stuck-detector"]


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: b"\xef\xbb\xbf" + text.encode(),
        lambda text: text.replace("\n", "  \n").encode(),
        lambda text: b"\n" + text.rstrip().encode(),
    ],
    ids=["crlf", "bom", "trailing-spaces", "blank-first-line"],
)
def test_an_entry_as_people_save_it_is_offered_the_same(sandbox, shop, save):
    (folder := sandbox.home / "Café Rules").mkdir()
    (folder / "SKILL.md").write_bytes(
        save("---\ndescription: When naming: keep é and 日本語.\n---\nBody é\n")
    )
    (folder / "entry.json").write_bytes(
        save(json.dumps({"when": {"path": "é"}, "mine": 1}, indent=1, ensure_ascii=False))
    )
    (folder / ".DS_Store").write_bytes(b"\0")
    assert sandbox.json("create", "--from", folder, cwd=shop)["name"] == "cafe-rules"
    expected = "---\nname: cafe-rules\ndescription: 'When naming: keep é and 日本語.'\n---\nBody é"
    assert offered_files(sandbox)["SKILL.md"].read_bytes().decode().rstrip() == expected


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("entry.json", b'{"when": {"always": true},\n}', "(line 2, column 1): remove the comma"),
        ("entry.json", b'{"when": {"comand": "a"}}', "did you mean 'command'?"),
        ("entry.json", b'{"when": {"always": true}, "mistakes": {}}', "did you mean 'mistake'?"),
        ("entry.json", b'{"when": {"repo_has": ["../x"]}}', "relative to the repository"),
        ("entry.json", b'{"format": 2}', "newer rematch"),
        ("entry.json", b"[]", "must hold a JSON object"),
        (
            "entry.json",
            b'{"kind": "hook", "when": {"always": true}, "hook": {"mode": "blok"}}',
            "available: block",
        ),
        (
            "entry.json",
            b'{"kind":"hook","when":{"always":true},"hook":{"mode":"stuck","repeat":2}}',
            "mean 'repeats'?",
        ),
        (
            "SKILL.md",
            "---\ndescription: é\n---\n".encode("latin-1"),
            "SKILL.md:2: [format] This file is not UTF-8",
        ),
        ("units/big.md", b"x" * 2_000_001, "too large for an entry"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_malformed_entry_gets_a_message_that_names_the_cause(sandbox, shop, file, content, cause):
    folder = sandbox.write_entry("use-pnpm", TRIGGER)
    (folder / file).parent.mkdir(exist_ok=True)
    (folder / file).write_bytes(content)
    assert cause in sandbox.run("create", "--from", folder, cwd=shop, status=1).stderr
    assert sandbox.entries() == {}


def test_an_agents_shell_cannot_change_the_library_but_can_read_it(sandbox, shop):
    sandbox.create(shop, "no-npm", hook=NO_NPM)
    sandbox.env["CLAUDECODE"] = "1"
    for command in (
        ["library", "approve", "--yes", "no-npm"],
        ["library", "retire", "no-npm"],
        ["off"],
    ):
        assert "is for the user" in sandbox.run(*command, status=1).stderr
    assert sandbox.entries()["no-npm"]["pending"] == "hook"


def test_a_bare_undo_walks_back_through_several_entries_and_takes_back_a_disables_harm(
    sandbox, shop
):
    for name in ("first", "second"):
        sandbox.create(shop, name, f"When working, mind the {name}.")
    sandbox.run("library", "disable", "first")
    sandbox.run("library", "retire", "second")
    sandbox.run("library", "undo")
    sandbox.run("library", "undo")
    assert [(e["status"], e["counters"]["harm"]) for e in sandbox.entries().values()] == [
        ("provisional", 0)
    ] * 2


def test_a_folder_put_into_the_library_by_hand_is_pointed_out(sandbox, shop):
    stray = Path(sandbox.create(shop, "first", "When working, mind it.")["path"]).with_name("mine")
    stray.mkdir()
    assert f"{stray} is no entry" in sandbox.run("library", "ls").stderr


def test_rewriting_an_entry_spares_the_users_git_folder_and_backups(tmp_path):
    for name in (".git/HEAD", "SKILL.md~", "old.md"):
        write_atomic(tmp_path / name, "mine")
    write_folder(tmp_path, {"SKILL.md": b""}, executable=False)
    assert sorted(path.name for path in tmp_path.rglob("*")) == [
        ".git",
        "HEAD",
        "SKILL.md",
        "SKILL.md~",
    ]


def test_a_change_that_is_rolled_back_leaves_the_folders_as_they_were(sandbox, shop):
    first = sandbox.create(shop, "first", "When working, mind it.")
    with sandbox.app() as app:
        evidence = [app.sessions.record_request("a")]
        new = Entry.read(sandbox.write_entry("new", "When a, do b."))
        with suppress(OSError), app.store.transaction():
            app.gate.stage(new, "shared", "test", evidence)
            app.gate.move(app.gate.amend(first["id"], new, evidence).id, "shared", "user", "moved")
            raise OSError("no room")
    assert sandbox.entries()["first"]["status"] == "provisional"
    assert list(sandbox.root.library.glob("*/*")) == [Path(first["path"])]
