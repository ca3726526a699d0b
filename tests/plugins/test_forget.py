import time
import uuid

from support.claude_files import Transcript

WORDS = "zebras-prefer-marmalade"


def history(sandbox):
    return sandbox.home / ".claude" / "projects" / "shop"


def test_a_forgotten_session_is_in_no_file_and_does_not_come_back(sandbox, shop):
    private = Transcript(shop).corrected().prompt(f"remember: keep it short, because so much depends on {WORDS}")
    private.shell(f"echo {WORDS}", WORDS).rows.append(
        {"type": "queue-operation", "operation": "enqueue", "content": WORDS}
    )
    private.save(history(sandbox))
    Transcript(shop).corrected().save(history(sandbox))
    sandbox.run("learn", "--no-model")
    sandbox.run("digest")
    assert len(sandbox.files_holding(WORDS)) >= 4
    assert "Erased with it: keep-it-short" in sandbox.run("forget", private.id[:8], "--yes").stdout
    assert sandbox.files_holding(WORDS) == []

    private.prompt(f"more about {WORDS}").save(history(sandbox))
    private.id = str(uuid.uuid4())
    private.rows = [row | {"sessionId": private.id} for row in private.rows]
    private.save(history(sandbox))  # a fork, made after the session was forgotten
    sandbox.run("learn", "--no-model")
    assert sandbox.files_holding(WORDS) == []
    assert sandbox.json("status")["traces"]["sessions"] == 1
    assert [name for name, entry in sandbox.entries().items() if entry["kind"] == "skill"] == ["use-pnpm"]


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
