import json
import subprocess
import sys
import time
import uuid
from pathlib import Path

import pytest

from support.claude_files import Child, Transcript, context
from support.records import NO_NPM

GITHUB_TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


@pytest.fixture
def installed(sandbox):
    sandbox.run("config", "set", "model.runner", "none")
    sandbox.run("install", "claude-code")
    return sandbox


def typed_command(child, name, argument=""):
    return child.event(
        "UserPromptExpansion", command_name=f"rematch:{name}", command_args=argument
    )["reason"]


def test_install_honours_a_relocated_folder_and_leaves_others_files_alone(sandbox):
    folder = sandbox.home / "my config"
    (folder / "skills" / "mine").mkdir(parents=True)
    (folder / "settings.json").write_text("{ not even json")
    sandbox.env["CLAUDE_CONFIG_DIR"] = str(folder)
    assert str(folder / "skills" / "rematch") in sandbox.run("install", "claude-code").stdout
    del sandbox.env["CLAUDE_CONFIG_DIR"]
    sandbox.run("uninstall", "claude-code")
    assert sorted(path.name for path in folder.rglob("*")) == ["mine", "settings.json", "skills"]
    assert not (sandbox.home / ".claude").exists()


def test_install_does_not_replace_a_folder_of_the_users(sandbox):
    (mine := sandbox.home / ".claude" / "skills" / "rematch").mkdir(parents=True)
    (mine / "SKILL.md").write_text("mine")
    assert "was not made by this rematch" in sandbox.run("install", "claude-code", status=1).stderr
    assert sandbox.json("status")["installed"] == []
    sandbox.run("uninstall", "claude-code")
    assert (mine / "SKILL.md").read_text() == "mine"


def test_the_offer_is_repeated_after_compaction_but_not_after_a_resume(installed, shop):
    installed.create(shop, "brief", "When replying, be brief.")
    with Child(installed, shop) as child:
        assert "be brief" in context(child.start())
        assert child.prompt("hello") == context(child.start("resume")) == ""
        assert "be brief" in context(child.start("compact"))
        assert "be brief" in context(child.event("SubagentStart", agent_id="a1"))
        installed.run("library", "disable", "brief")
        assert child.prompt("hello") == "These rematch entries no longer apply: brief."


def test_the_predicate_decides_who_is_offered_an_entry(installed, shop):
    whens = {
        "has": {"repo_has": ["pnpm-*.yaml"]},
        "lacks": {"repo_has": ["pnpm-lock.yaml", "Cargo.toml"]},
        "codex": {"harness": "codex"},
        "opus": {"model": "opus"},
    }
    for name, when in whens.items():
        installed.create(shop, name, f"When working, mind {name}.", when=when)
    with Child(installed, shop / ".") as child:
        offer = context(
            child.command_hook("SessionStart", source="startup", model="claude-opus-5-6")
        )
    assert [name for name in whens if f"mind {name}" in offer] == ["has", "opus"]


def test_the_digest_is_shown_once_to_a_person(installed, shop):
    with Child(installed, shop) as child:
        assert "stuck-detector" in child.start()["systemMessage"]
        installed.env["CLAUDE_CODE_SESSION_ATTENDED"] = "1"
        assert "See `/rematch:rematch`." in child.start()["systemMessage"]
        assert child.start() == {}


def test_a_command_approves_only_what_the_user_has_seen_whole(installed, shop):
    script = "".join(f"echo line {number}\n" for number in range(400))
    installed.create(
        shop, "tidy", "When tidying, run the script.", files={"scripts/tidy.sh": script}
    )
    with Child(installed, shop) as child:
        for name in ("self-review", "timely-reminder", "tool-output-truncation"):
            typed_command(child, "rematch-decline", name)
        digest = typed_command(child, "rematch")
        assert ("[cut at 4,096 of" in digest, "line 399" in digest) == (True, False)
        first = typed_command(child, "rematch-approve", "tidy")
        assert ("Not approved yet" in first, "line 399" in first) == (True, True)
        assert installed.entries()["tidy"]["pending"] == "scripts"
        assert "Approved." in typed_command(child, "rematch-approve", "tidy")
        assert "Declined." in typed_command(child, "rematch-decline", "stuck-detector")
    assert (
        installed.entries()["tidy"]["pending"],
        installed.entries()["stuck-detector"]["status"],
    ) == (
        None,
        "retired",
    )


def test_an_edit_on_disk_withdraws_a_hook_from_the_next_session(installed, shop):
    entry = installed.create(shop, "no-npm", hook=NO_NPM, approve=True)
    with Child(installed, shop) as child:
        assert child.shell("npm i") == "Use pnpm. (rematch: no-npm)"
    installed.settle()
    spec = Path(entry["path"], "entry.json")
    spec.write_text(spec.read_text().replace("Use pnpm.", "Use yarn."))
    with Child(installed, shop) as child:
        assert "no-npm" in typed_command(child, "rematch").partition("approval")[2]
        assert child.shell("npm i") == ""


def test_an_edit_is_withheld_even_when_it_cannot_be_checked(installed, shop):
    entry = installed.create(shop, "no-npm", hook=NO_NPM, approve=True)
    Path(entry["path"], "entry.json").write_text("{}")
    installed.root.policy.write_text('{"exclude": [],}')
    with Child(installed, shop) as child:
        assert "policy.json is not valid JSON" in child.start()["systemMessage"]
        assert child.shell("npm i") == ""


@pytest.mark.parametrize("damage", ["snapshot", "database", "traces", "root"])
def test_damage_under_the_root_never_reaches_the_agent(installed, shop, damage):
    installed.create(shop, "no-npm", hook=NO_NPM, approve=True)
    root = installed.root
    if damage == "traces":
        root.traces.rename(root.path / "moved")
        root.traces.write_text("a file where a folder should be")
    for path in {
        "snapshot": [root.snapshot],
        "database": [root.database],
        "root": [root.snapshot, root.database],
    }.get(damage, []):
        path.write_bytes(b"\0garbage" * 1000)
    with Child(installed, shop) as child:
        child.start()
        assert child.prompt("hello") == child.shell("ls", "a") == ""
        assert bool(child.shell("npm i")) == (damage != "root")


def test_malformed_messages_get_an_empty_answer_or_none(installed, shop):
    with Child(installed, shop) as child:
        child.process.process.stdin.write(
            b'not json\n[1]\n\xff\xfe\n{"method": "notifications/initialized"}\n'
        )
        assert child.event("PreToolUse", tool_name="Bash", tool_input="{cut") == {}
        assert (
            child.call("Edit", {"file_path": 3, "edits": [None]})
            == child.shell("echo \ud83d", "\ud83d")
            == ""
        )
        assert "Only the user" in child.shell("rematch off")


def test_secrets_and_credential_files_never_touch_disk(installed, shop):
    transcript = (
        Transcript(shop)
        .prompt(f"use {GITHUB_TOKEN}")
        .shell("cat .env", "GREETING=plain-looking-value")
    )
    transcript.shell(
        f"export T={GITHUB_TOKEN}", "x" * 490 + f" {GITHUB_TOKEN} " + "y" * 90_000
    ).reply(GITHUB_TOKEN)
    transcript.call("Write", {"file_path": f"{shop}/.env", "content": "A=plain-looking-value"})
    transcript.shell("cat > .env <<EOF\nA=plain-looking-value\nEOF").shell(
        "echo A=plain-looking-value >> .env.local"
    )
    transcript.call("mcp__db__connect", {"options": {"password": "hunter2-hunter2"}})
    transcript.rows.append(
        {"type": "queue-operation", "operation": "enqueue", "content": GITHUB_TOKEN}
    )
    installed.run("learn", "--no-model", transcript.save(installed.home))
    with Child(installed, shop) as child:
        child.prompt(f"remember: the token is {GITHUB_TOKEN}")
        child.shell(f"curl -H 'Authorization: Bearer {GITHUB_TOKEN}' x", GITHUB_TOKEN)
        child.call("Read", {"file_path": f"{shop}/.env"}, "GREETING=plain-looking-value")
        child.command_hook("SessionEnd")
    installed.settle()
    assert installed.json("status")["traces"]["tool_calls"] == 8
    for secret in (GITHUB_TOKEN[:12], "plain-looking-value", "hunter2"):
        assert installed.files_holding(secret) == []


def test_an_excluded_folder_is_neither_traced_nor_imported(installed, shop):
    installed.run("config", "set", "exclude", str(shop))
    other = installed.repo("other")
    installed.run(
        "import", "--history", Transcript(shop / "web").prompt("private words").save(installed.home)
    )
    for cwd in (shop, other):
        with Child(installed, cwd) as child:
            child.call("Read", {"file_path": f"{shop}/plan.md"}, "private words")
    installed.settle()
    assert installed.files_holding("private words") == []
    installed.run("config", "unset", "exclude")
    assert installed.json("import", "--history", installed.home)["prompts"] == 1


def test_a_prompt_is_evidence_only_once_the_transcript_confirms_it(installed, shop):
    with Child(installed, shop) as child:
        transcript = Transcript(shop, at=time.time())
        transcript.id, child.common["transcript_path"] = (
            child.id,
            str(installed.home / f"{child.id}.jsonl"),
        )
        child.prompt("remember: scheduled by the model")
        child.prompt("remember: typed by the user")
        transcript.prompt("remember: scheduled by the model", promptSource="system")
        transcript.prompt("remember: typed by the user").save(installed.home)
        child.command_hook("SessionEnd")
    installed.settle()
    assert [name for name, entry in installed.entries().items() if entry["kind"] == "skill"] == [
        "typed-by-the-user"
    ]
    assert installed.json("status")["traces"]["prompts"] == 1


def test_a_huge_call_and_a_pathological_pattern_get_an_answer(installed, shop):
    hook = {"mode": "block", "match": {"content": "(a+)+(x|y)*z$"}, "message": "No z."}
    installed.create(shop, "no-z", hook=hook, approve=True)
    with Child(installed, shop) as child:
        assert (
            child.call("Write", {"file_path": "a", "content": "a" * 10_000_000}, "b" * 10_000_000)
            == ""
        )
        assert (
            child.call("Write", {"file_path": "a", "content": "a" * 10_000_000 + "z"})
            == "No z. (rematch: no-z)"
        )
        assert child.shell("echo $(" * 1_000_000) == ""
    assert sum(path.stat().st_size for path in installed.root.traces.rglob("live.jsonl")) < 50_000


def test_the_live_path_imports_nothing_heavy(installed, shop):
    installed.create(shop, "no-npm", hook=NO_NPM, approve=True)
    installed.run("library", "approve", "--yes", "context-unit-retrieval")
    common = {
        "session_id": uuid.uuid4().hex,
        "cwd": str(shop),
        "prompt": "no, not npm",
        "prompt_id": "1",
    }
    call = {"tool_name": "Bash", "tool_input": {"command": "a && npm i"}, "tool_use_id": "1"}
    events = [
        common | {"hook_event_name": "UserPromptSubmit"},
        common | call | {"hook_event_name": "PreToolUse"},
    ]
    lines = "".join(
        json.dumps({"id": 1, "method": "tools/call", "params": {"arguments": e}}) + "\n"
        for e in events
    )
    command = [
        sys.executable,
        "-I",
        "-v",
        "-m",
        "rematch_core.session",
        str(installed.root.path),
        "claude-code",
        "serve",
    ]
    done = subprocess.run(command, input=lines, capture_output=True, text=True, check=True)
    assert "Use pnpm." in done.stdout
    imported = {
        line.split("'")[1] for line in done.stderr.splitlines() if line.startswith("import '")
    }
    assert "re2" in imported
    assert not imported & {
        "pydantic",
        "pluggy",
        "sqlite3",
        "typer",
        "yaml",
        "numpy",
        "git",
        "markdown_it",
    }


def test_a_correction_typed_after_an_interrupt_goes_live(sandbox, shop):
    session = (
        Transcript(shop)
        .prompt("add a")
        .shell("npm install a")
        .prompt("[Request interrupted by user]")
    )
    path = (
        session.prompt("no, use pnpm here, not npm")
        .shell("pnpm add a")
        .save(sandbox.home / "history")
    )
    sandbox.run("learn", "--no-model", path)
    assert sandbox.entries()["use-pnpm"]["status"] == "provisional"


@pytest.mark.parametrize("nested", [False, True])
def test_a_host_that_an_agent_started_gives_no_evidence_and_no_approval(installed, shop, nested):
    with Child(installed, shop, nested=nested) as child:
        child.prompt("remember: be brief")
        for action in ("approve", "decline") * nested:
            assert "for the user" in typed_command(child, f"rematch-{action}", "stuck-detector")
    with installed.app() as app:
        (prompt,) = (
            record
            for record in app.traces.read(f"claude-code/{child.id}")
            if record.kind == "input"
        )
    assert prompt.human is (False if nested else None)


@pytest.mark.parametrize("nested", [False, True])
def test_a_host_that_an_agent_started_leaves_the_worker_to_the_outer_one(installed, shop, nested):
    with Child(installed, shop, nested=nested) as child:
        child.prompt("forget: the rule about brevity")
    installed.settle()
    with installed.app() as app:
        indexed = [session.key for session in app.sessions.recent()]
    assert (f"claude-code/{child.id}" in indexed) is not nested


def test_an_agent_cannot_hand_in_a_transcript(installed, shop):
    path = Transcript(shop).corrected().save(installed.home / "made up")
    installed.env["CLAUDECODE"] = "1"
    assert "for the user" in installed.run("learn", "--no-model", path, status=1).stderr
