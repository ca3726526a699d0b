"""A root that is full, read-only or damaged."""

import errno
import re
import shlex
import shutil
import subprocess
from contextlib import closing

import pytest

from support import read_only
from support.claude_files import Child, context
from support.killed import Killer
from support.used_root import fill, observe

MOUNT = shutil.which("mount")
UNMOUNT = shutil.which("umount")


@pytest.fixture
def remount(sandbox):
    """The root is a scratch file system of 8 MB."""
    sandbox.root.path.mkdir()
    mount = [MOUNT, "-t", "tmpfs", "-o", "size=8m", "scratch", sandbox.root.path]
    if not MOUNT or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("this user cannot mount a scratch file system")
    yield lambda option: subprocess.run(
        [MOUNT, "-o", f"remount,{option}", sandbox.root.path], check=True
    )
    sandbox.close()
    subprocess.run([UNMOUNT, "--lazy", sandbox.root.path], check=True)


def fill_disk(sandbox, leaving):
    with (sandbox.root.path / "ballast").open("wb", buffering=0) as ballast:
        with pytest.raises(OSError, check=lambda error: error.errno == errno.ENOSPC):  # noqa: PT012
            while True:
                ballast.write(bytes(1 << 16))
        ballast.truncate(ballast.tell() - leaving)


def a_session_still_works(sandbox, shop):
    with Child(sandbox, shop) as child:
        offer = context(child.start()) + child.prompt("hello")
        assert (
            child.shell("pnpm i", "ok"),
            "Use pnpm." in child.shell("npm i"),
            "use rg" in offer,
        ) == ("", True, True)
        assert child.command_hook("SessionEnd") == {}


def fails_clearly(sandbox, *words):
    done = sandbox.run(*words, status=1)
    assert "Traceback" not in done.stderr
    assert any(
        cause in done.stderr
        for cause in ("room", "No space", "ead-only", "may write", "doctor --repair")
    )


def learned(sandbox):
    sandbox.run("learn", "--no-model")
    state = observe(sandbox)
    evidence = {name: count for _, name, _, _, _, count, _ in state["entries"]}
    return [evidence.get(name) for name in ("use-pnpm", "rule-0-holds", "rule-1-holds")], state[
        "problems"
    ]


@pytest.fixture
def used(sandbox, shop):
    fill(sandbox, shop)
    sandbox.run("library", "approve", "--yes", "no-npm")


@pytest.mark.parametrize("leaving", [0, 40_000, 120_000, 400_000])
def test_a_full_disk_blocks_no_agent_and_loses_nothing(sandbox, shop, remount, used, leaving):
    fill_disk(sandbox, leaving)
    fails_clearly(sandbox, "learn", "--no-model")
    a_session_still_works(sandbox, shop)
    (sandbox.root.path / "ballast").unlink()
    assert learned(sandbox) == ([4, 2, 2], [])


def test_a_read_only_root_blocks_no_agent_and_loses_nothing(sandbox, shop, remount, used):
    remount("ro")
    fails_clearly(sandbox, "learn", "--no-model")
    fails_clearly(sandbox, "library", "disable", "tidy")
    a_session_still_works(sandbox, shop)
    remount("rw")
    assert learned(sandbox) == ([4, 2, 2], [])


def test_a_damaged_snapshot_is_made_again_by_the_next_session(sandbox, shop, used):
    sandbox.root.snapshot.write_bytes(sandbox.root.snapshot.read_bytes()[:100])
    a_session_still_works(sandbox, shop)


def test_a_damaged_database_blocks_no_agent_and_can_be_repaired(sandbox, shop, used):
    with sandbox.root.database.open("r+b") as database:
        database.seek(4096 * 2)
        database.write(b"\xff" * 4096)
    a_session_still_works(sandbox, shop)
    sandbox.settle()
    sandbox.run("doctor", "--repair", status=None)
    assert learned(sandbox) == ([4, 2, 2], [])


def test_commands_that_only_read_work_on_a_full_disk(sandbox, shop, remount, used):
    names = read_only.prepare(sandbox, shop)
    lines = [shlex.split(line.format(**names)) for line in read_only.READ_ONLY]
    fill_disk(sandbox, 0)
    with closing(Killer(sandbox, shop)) as killer:
        on_a_full_disk = [killer.run(words) for words in lines]
        (sandbox.root.path / "ballast").unlink()
        with_room = [killer.run(words) for words in lines]
    faults = [
        f"{words}: {full.output}"
        for words, full, usual in zip(lines, on_a_full_disk, with_room, strict=True)
        if (full.status, _without_numbers(full.output)) != (0, _without_numbers(usual.output))
    ]
    assert not faults, "\n".join(faults)


def _without_numbers(text):
    """Times and sizes move between two runs."""
    return re.sub(r"[\d.,]+", "", text)
