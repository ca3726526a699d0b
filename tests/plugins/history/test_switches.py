"""What `off`, `REMATCH_OFF` and `exclude` keep out, live, on import and on each way out."""

import os
import time

import pytest

from rematch_core.api import Evidence, find_project
from rematch_plugins.sharing.folder import export
from rematch_plugins.sharing.lake.export import export_lake
from support.claude_files import Child, Transcript
from support.lakes import contents
from support.machines import bare_remote, lesson
from support.records import typed
from support.sharing import set_policy

WORDS = "zebras-prefer-marmalade"
HOUR = 3600


def history(sandbox):
    return sandbox.home / ".claude" / "projects" / "shop"


def prompts(sandbox):
    sandbox.run("import", "--history")
    with sandbox.app() as app:
        records = [r for session in app.sessions.recent() for r in app.traces.read(session.key)]
    return sorted({record.text for record in records if record.kind == "input"})


@pytest.mark.parametrize(
    ("age", "jump"),
    [(2 * HOUR, -HOUR), (2 * HOUR, HOUR), (99 * HOUR, -HOUR), (99 * HOUR, -999 * HOUR)],
)
def test_a_clock_that_jumps_lets_nothing_in_from_while_off(sandbox, shop, jump, age):
    began = time.time() - age
    running = Transcript(shop, at=began).prompt("before")
    os.utime(running.save(history(sandbox)), (began + 10, began + 10))
    sandbox.run("off")
    running.at = time.time() + jump
    running.prompt(WORDS).save(history(sandbox))
    Transcript(shop, at=time.time() + jump).prompt(WORDS).save(history(sandbox))
    sandbox.run("on")
    running.at = time.time()
    running.prompt("after").save(history(sandbox))
    assert prompts(sandbox) == ["after", "before"]
    assert sandbox.files_holding(WORDS) == []


def test_an_import_while_off_takes_only_what_came_before(sandbox, shop):
    Transcript(shop, at=time.time() - HOUR).prompt("before").save(history(sandbox))
    sandbox.run("off")
    Transcript(shop, at=time.time() - HOUR).prompt(WORDS).save(history(sandbox))
    assert prompts(sandbox) == ["before"]


@pytest.fixture
def unrecorded(sandbox, shop):
    sandbox.run("install", "claude-code")
    sandbox.env["REMATCH_OFF"] = "1"
    transcript = Transcript(shop, at=time.time() - 60)
    with Child(sandbox, shop) as child:
        child.common["session_id"] = transcript.id
        child.common["transcript_path"] = str(transcript.save(history(sandbox)))
        child.prompt(WORDS)
    del sandbox.env["REMATCH_OFF"]
    transcript.prompt(WORDS).reply(WORDS).save(history(sandbox))
    return transcript


def test_a_session_that_ran_with_the_variable_is_not_imported(sandbox, unrecorded):
    assert prompts(sandbox) == []
    assert sandbox.files_holding(WORDS) == []


def test_such_a_session_counts_from_when_it_is_resumed_without_it(sandbox, shop, unrecorded):
    with Child(sandbox, shop) as child:
        child.common["session_id"] = unrecorded.id
        child.prompt("after")
    unrecorded.at = time.time()
    unrecorded.prompt("after").prompt("later").save(history(sandbox))
    assert prompts(sandbox) == ["after", "later"]
    assert sandbox.files_holding(WORDS) == []


def test_a_fork_of_such_a_session_brings_none_of_it(sandbox, shop, unrecorded):
    fork = Transcript(shop, at=time.time())
    fork.rows = [row | {"sessionId": fork.id} for row in unrecorded.rows]
    fork.prompt("after").save(history(sandbox))
    assert prompts(sandbox) == ["after"]


def test_a_live_shell_is_followed_into_an_excluded_folder(sandbox, shop):
    sandbox.run("install", "claude-code")
    sandbox.run("config", "set", "exclude", "~/clients")
    with Child(sandbox, shop) as child:
        child.shell("cat a", "a public file")
        child.shell("cd ~/clients/acme", "")
        child.shell("cat contract.txt", WORDS)
    assert sandbox.files_holding("a public file")
    assert sandbox.files_holding(WORDS) == []


def test_the_shells_folder_is_remembered_from_one_import_to_the_next(sandbox, shop):
    sandbox.run("config", "set", "exclude", "~/clients")
    session = Transcript(shop).prompt("go").shell("cd ~/clients/acme")
    session.save(history(sandbox))
    sandbox.run("import", "--history")
    session.shell("cat contract.txt", WORDS).prompt("on").save(history(sandbox))
    assert prompts(sandbox) == ["go", "on"]
    assert sandbox.files_holding(WORDS) == []


def test_a_reply_that_is_imported_after_its_call_is_withheld_too(sandbox, shop):
    sandbox.run("config", "set", "exclude", "~/clients")
    session = Transcript(shop).prompt("go").shell("cat ~/clients/a", WORDS)
    session.save(history(sandbox))
    sandbox.run("import", "--history")
    session.reply(WORDS).save(history(sandbox))
    assert prompts(sandbox) == ["go"]
    assert sandbox.files_holding(WORDS) == []


@pytest.fixture
def excluded_later(sandbox, shop):
    """`public` is of another repository.

    `spread` is shared, and was learned in the excluded one.
    """
    client = sandbox.repo("acme")
    places = {"public": (shop, ""), "private": (client, ""), "spread": (client, "shared")}
    for name, (folder, branch) in places.items():
        key = sandbox.store_session(folder, [typed(f"mind the {name}")])
        with sandbox.app() as app:
            record = next(r for r in app.traces.read(key) if r.kind == "input")
            entry = lesson(f"the {name} file", f"{name}-rule")
            branch = branch or find_project(str(folder)).branch
            app.gate.stage(entry, branch, "create", [Evidence(key, record.id)])
    return lambda: set_policy(sandbox, exclude=[str(client)])


def named_in(text):
    return [name for name in ("public-rule", "private-rule", "spread-rule", "acme") if name in text]


def test_a_profile_gets_nothing_of_a_repository_excluded_later(sandbox, excluded_later):
    excluded_later()
    remote = bare_remote(sandbox)
    sandbox.run("profile", "init", remote)
    sandbox.run("profile", "sync")
    assert named_in(sandbox.git(remote, "log", "--all", "--patch", "--text")) == ["public-rule"]


def test_a_lake_gets_nothing_of_a_repository_excluded_later(sandbox, excluded_later):
    excluded_later()
    with sandbox.app() as app:
        export_lake(app, sandbox.folder / "lake", traces=True)
    assert named_in(repr(contents(sandbox.folder / "lake"))) == ["public-rule"]


def test_an_export_takes_back_the_lessons_of_a_repository_excluded_later(sandbox, excluded_later):
    def exported():
        with sandbox.app() as app:
            export(app, to=sandbox.folder / "out", yes=True)
        return named_in(repr(os.listdir(sandbox.folder / "out")))

    assert exported() == ["public-rule", "private-rule", "spread-rule"]
    excluded_later()
    assert exported() == ["public-rule"]
