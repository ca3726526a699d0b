"""Remotes that are not what they should be: each is refused clearly, and nothing changes."""

import hashlib
import json
import shutil

import pytest

from rematch_core.api import Entry, NewerFormat, RematchError
from rematch_plugins.sharing.profile import layout
from rematch_plugins.sharing.profile.remote import address
from rematch_plugins.sharing.profile.status import find_link
from support.machines import Machine, bare_remote, lesson
from support.records import NO_NPM


class Scene:
    """One machine has sent an entry, which another has yet to take in.

    `publish` changes the remote by hand.
    """

    def __init__(self, sandbox, entry):
        self.sandbox = sandbox
        self.remote = bare_remote(sandbox)
        self.folder = sandbox.folder / "by hand"
        self.sender = Machine(sandbox, "sender")
        self.receiver = Machine(sandbox, "receiver")
        self.sender.join(self.remote, create=True)
        self.receiver.join(self.remote)
        self.state = self.sender.stage(entry)
        self.sender.sync()
        sandbox.git(sandbox.folder, "clone", "-q", self.remote, self.folder)
        (self.rows,), (self.revision,) = (
            self.folder.glob(f"machines/*/{p}") for p in ("rows/*", "entries/*/*")
        )
        self.staged = json.loads(self.rows.read_text().splitlines()[1])
        self.sound = sandbox.git(self.folder, "rev-parse", "HEAD")

    def publish(self):
        for command in (
            ["add", "-A"],
            ["commit", "-qm", "By hand"],
            ["push", "-q", "origin", "HEAD"],
        ):
            self.sandbox.git(self.folder, *command)

    def reset(self):
        self.sandbox.git(self.folder, "read-tree", "-u", "--reset", self.sound)

    def write_rows(self, *rows):
        body = "".join(json.dumps(row) + "\n" for row in [{"format": 1}, *rows]).encode()
        self.rows.unlink()
        self.rows.with_name(f"{hashlib.sha256(body).hexdigest()[:32]}.jsonl").write_bytes(body)

    def restage(self, **data):
        self.write_rows(self.staged | {"data": self.staged["data"] | data})

    def follow(self, event, **data):
        later = {"id": "f" * 32, "clock": self.staged["clock"] + 1, "event": event, "data": data}
        self.write_rows(self.staged, self.staged | later)

    def with_files(self, **files):
        entry = lesson("one", files=files)
        (
            self.folder / (written := layout.write_revision("0" * 16, self.state.id, entry))[0]
        ).parent.mkdir(parents=True)
        (self.folder / written[0]).write_bytes(written[1])
        self.restage(revision=self.staged["data"]["revision"] | {"hash": entry.revision})


def rewrite(path, old, new):
    path.write_text(path.read_text().replace(old, new, 1))


DAMAGE = [
    ("not valid JSON", lambda s: s.rows.write_text(s.rows.read_text()[:-30])),
    ("cut short", lambda s: s.rows.write_text('{"format": 1}\n')),
    ("not UTF-8", lambda s: s.revision.write_bytes(b'{"a": "\xff"}')),
    ("has been changed", lambda s: rewrite(s.revision, "mind one", "mind two")),
    ("is missing", lambda s: s.revision.unlink()),
    ("newer rematch", lambda s: rewrite(s.rows, '"format": 1', '"format": 2')),
    ("newer rematch", lambda s: rewrite(s.revision, '"format": 1', '"format": 2')),
    ("newer rematch", lambda s: rewrite(s.folder / layout.MARKER, "1", "2")),
    ("has lost", lambda s: (s.folder / layout.MARKER).unlink()),
    ("data.name", lambda s: s.restage(name="../../outside")),
    ("data.branch", lambda s: s.restage(branch="..")),
    ("on Windows", lambda s: s.restage(branch="NUL")),
    ("needs a branch", lambda s: s.restage(branch="")),
    ("session", lambda s: s.restage(evidence=[{"session": "../../outside", "record": ""}])),
    ("unknown key 'approvals'", lambda s: s.restage(approvals=[s.state.current.hash])),
    ("does not travel", lambda s: s.follow("approved")),
    ("not the keys", lambda s: s.follow("vote", standing="kept")),
    ("does not lead", lambda s: s.follow("disable", standing="kept")),
    ("exactly one", lambda s: s.follow("staged", **s.staged["data"])),
    ("clock", lambda s: s.write_rows(s.staged | {"clock": float("nan")})),
    ("not a path inside", lambda s: rewrite(s.revision, '"SKILL.md"', '"../../SKILL.md"')),
    ("not a file name", lambda s: s.with_files(**{".GIT/config": ""})),
    ("would both be", lambda s: s.with_files(**{"skill.md/a": ""})),
]


def test_a_damaged_or_newer_file_gives_a_clear_error_and_changes_nothing(sandbox):
    scene = Scene(sandbox, lesson("one"))
    scene.receiver.stage(lesson("its own", "own"))
    before = scene.receiver.journal(), scene.receiver.view()
    for words, damage in DAMAGE:
        damage(scene)
        scene.publish()
        with pytest.raises(NewerFormat if "newer" in words else RematchError, match=words):
            scene.receiver.sync()
        assert (scene.receiver.journal(), scene.receiver.view()) == before
        assert sandbox.git(scene.remote, "log", "-1", "--format=%s") == "By hand"
        scene.reset()
    scene.publish()
    scene.receiver.sync()
    assert scene.receiver.get(scene.state.id).status == "provisional"
    assert find_link(scene.receiver.root).last_error == ""


def test_deleted_files_are_sent_again(sandbox):
    scene = Scene(sandbox, lesson("one"))
    for path in (scene.rows, scene.revision):
        path.unlink()
        scene.publish()
        scene.sender.sync()
        sandbox.git(scene.folder, "pull", "-q")
        assert path.exists()


def test_what_a_remote_says_of_a_revision_is_not_believed(sandbox):
    scene = Scene(sandbox, lesson("https://example.com/", kind="hook", hook=NO_NPM))
    claims = {
        "kind": "skill",
        "parts": ["text"],
        "findings": [],
        "sound": True,
        "quoted": True,
        "always_on": 0,
    }
    scene.restage(revision=scene.staged["data"]["revision"] | claims)
    scene.publish()
    scene.receiver.sync()
    state = scene.receiver.get(scene.state.id)
    assert (state.live, state.pending, state.current.findings) == (None, ["hook"], ["network"])
    assert [item.human for item in state.evidence] == [False]


def test_any_bytes_survive_the_journey():
    entry = Entry(
        "entry", {"SKILL.md": "\ufeffcafé\r\n".encode(), "scripts/日本": bytes(range(256))}
    )
    path, body = layout.write_revision("0" * 16, "0" * 12, entry)
    assert layout.read_revision(path, body.replace(b"\n", b"\r\n")) == entry


def test_init_and_adopt_refuse_the_wrong_repository(sandbox):
    machine = Machine(sandbox, "one")
    other = Machine(sandbox, "two")
    remote = bare_remote(sandbox)
    with pytest.raises(RematchError, match="has no profile"):
        machine.sync()
    with pytest.raises(RematchError, match="holds no profile"):
        machine.join(remote)
    with pytest.raises(RematchError, match="holds other files"):
        machine.join(sandbox.repo("project", "main.py"), create=True)
    # As a hosting service leaves it, and on a branch that is not the remote's default.
    sandbox.git(sandbox.repo("starter", "README.md"), "push", "-q", remote, "main")
    machine.join(remote, create=True)
    with pytest.raises(RematchError, match="holds a profile already"):
        other.join(remote, create=True)
    shutil.copytree(remote, elsewhere := remote.with_name("elsewhere.git"))
    with pytest.raises(RematchError, match="profile leave"):
        machine.join(elsewhere)
    assert (find_link(other.root), find_link(machine.root).branch) == (None, "main")


def test_an_address_holds_no_password_and_means_the_same_from_any_folder(sandbox):
    for fine in (
        "git@example.com:me/profile.git",
        "ssh://git@example.com/profile",
        "https://example.com/me/profile",
    ):
        assert address(fine) == fine
    assert address("~/a b.git") == address("a b.git") == str(sandbox.home / "a b.git")
    for bad in ("https://me:hunter2@example.com/profile", "--upload-pack=x", " "):
        with pytest.raises(RematchError) as refusal:
            address(bad)
        assert "hunter2" not in str(refusal.value)
