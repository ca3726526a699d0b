import time
import uuid

from support.claude_files import Transcript
from support.records import shell, typed, work

WORDS = "zebras-prefer-marmalade"


def history(sandbox):
    return sandbox.home / ".claude" / "projects" / "shop"


def test_a_forgotten_session_is_in_no_file_and_does_not_come_back(sandbox, shop):
    private = (
        Transcript(shop)
        .corrected()
        .prompt(f"remember: keep it short, because so much depends on {WORDS}")
    )
    private.shell(f"echo {WORDS}", WORDS).rows.append(
        {"type": "queue-operation", "operation": "enqueue", "content": WORDS}
    )
    private.save(history(sandbox))
    Transcript(shop).corrected().save(history(sandbox))
    sandbox.run("learn", "--no-model")
    sandbox.run("digest")
    assert len(sandbox.files_holding(WORDS)) >= 4
    asked = sandbox.run("forget", private.id[:8], status=1).stdout
    assert "would be erased too: keep-it-short" in asked
    assert "Erased with it: keep-it-short" in sandbox.run("forget", private.id[:8], "--yes").stdout
    assert sandbox.files_holding(WORDS) == sandbox.files_holding("keep-it-short") == []

    private.prompt(f"more about {WORDS}").save(history(sandbox))
    private.id = str(uuid.uuid4())
    private.rows = [row | {"sessionId": private.id} for row in private.rows]
    private.save(history(sandbox))  # a fork, made after the session was forgotten
    sandbox.run("learn", "--no-model")
    assert sandbox.files_holding(WORDS) == []
    assert sandbox.json("status")["traces"]["sessions"] == 1
    assert [name for name, entry in sandbox.entries().items() if entry["kind"] == "skill"] == [
        "use-pnpm"
    ]


def test_forgetting_a_branch_spares_other_branches_and_its_own_later_sessions(sandbox, shop):
    Transcript(shop).corrected().prompt(WORDS).save(history(sandbox))
    Transcript(sandbox.repo("other")).corrected().save(history(sandbox))
    sandbox.run("learn", "--no-model")
    assert "Pass --yes" in sandbox.run("forget", "--branch", "shop", status=1).stderr
    sandbox.run("forget", "--branch", "shop", "--yes")
    Transcript(shop).prompt(f"an old one, about {WORDS}").save(history(sandbox))
    Transcript(shop, at=time.time()).prompt("a new one").save(history(sandbox))
    sandbox.run("learn", "--no-model")
    assert sandbox.files_holding(WORDS) == []
    assert sandbox.json("status")["traces"]["sessions"] == 2
    assert [entry["branch"][:6] for entry in sandbox.entries().values()] == ["other-"]


def test_an_unknown_session_is_an_error(sandbox):
    assert "No stored session" in sandbox.run("forget", "abc", "--yes", status=1).stderr


def test_a_hook_that_was_made_from_a_forgotten_lesson_goes_with_it(sandbox, shop):
    taught = sandbox.store_session(
        shop, [typed("go"), shell("npm i"), typed("use pnpm, not npm"), shell("pnpm i")]
    )
    lesson = work(sandbox, "reflect")["use-pnpm"]
    sandbox.store_session(shop, [typed("go"), shell("npm i")], offered=[lesson.id])
    assert "enforce-use-pnpm" in work(sandbox, "count", "maintain")
    sandbox.run("forget", taught, "--yes")
    assert (sandbox.entries(), sandbox.files_holding("never npm")) == ({}, [])


def test_what_was_typed_while_rematch_was_off_is_never_imported(sandbox, shop):
    running = Transcript(shop).prompt("before")
    sandbox.run("off")
    running.at = time.time() - 1
    running.prompt(f"remember: {WORDS}")
    Transcript(shop, at=time.time() - 1).prompt(WORDS).save(history(sandbox))
    sandbox.run("on")
    running.at = time.time()
    running.prompt("after").save(history(sandbox))
    sandbox.run("learn", "--no-model")
    assert sandbox.files_holding(WORDS) == []
    with sandbox.app() as app:
        assert [(session.prompts, session.gap) for session in app.sessions.recent()] == [(2, True)]


def test_an_excluded_folder_is_known_by_any_spelling_and_in_its_worktrees(sandbox, shop):
    client = sandbox.repo("big client")
    sandbox.git(client, "worktree", "add", sandbox.folder / "elsewhere")
    for folder in (client, "~/diary"):
        sandbox.run("config", "set", "exclude", folder)
    Transcript(sandbox.folder / "elsewhere").prompt(WORDS).save(history(sandbox))
    session = Transcript(shop).prompt("go").call("Read", {"file_path": "../big client/a"}, WORDS)
    for command in (
        "cat ~/diary/a",
        'cat "$HOME/diary/a"',
        "cat '../big client/a'",
        "cd ../big\\ client && cat a",
    ):
        session.shell(command, WORDS)
    session.shell(f"cd {shop}").shell("cat docs/diary.md", "a public diary").save(history(sandbox))
    sandbox.run("import", "--history")
    assert (sandbox.files_holding(WORDS), len(sandbox.files_holding("a public diary"))) == ([], 1)
