"""Each writing command, killed at a random write.

Set REMATCH_TEST_KILLS for more kills of each than one.
"""

import os
import random
import shutil
import signal
import subprocess
import sys

import pytest

from rematch_core.session.wake import python_command
from support.places import PROJECT, posix_only
from support.used_root import fill, observe

KILLS = int(os.environ.get("REMATCH_TEST_KILLS", 1))
COMMANDS = [
    ["learn --no-model", "import --history", "count", "forget {session} --yes", "doctor --repair"],
    [
        "create --from {folder}",
        "import --forge {folder}",
        "library approve --yes tidy",
        "library decline no-npm",
    ],
    [
        "library disable tidy",
        "library retire use-rg",
        "library move tidy shared",
        "library pin tidy",
        "library undo",
    ],
    ["off", "config set exclude ~/private", "install codex", "uninstall claude-code"],
]

pytestmark = posix_only


def run_killed(sandbox, shop, words, write):
    command = [
        sys.executable,
        "-I",
        PROJECT / "tests" / "support" / "killed.py",
        str(write),
        *words,
    ]
    return subprocess.run(command, cwd=shop, env=sandbox.env, capture_output=True, text=True)


def settled(sandbox):
    """The state once the worker has made its next pass, as it does when any session starts."""
    (sandbox.root.run / "wake").touch()
    subprocess.run(
        [*python_command("rematch_core.worker"), sandbox.root.path], env=sandbox.env, check=True
    )
    return observe(sandbox)


@pytest.mark.parametrize("commands", COMMANDS, ids=lambda commands: commands[0].split()[0])
def test_a_killed_command_ends_as_a_clean_run_does(sandbox, shop, commands):
    names = {
        "session": fill(sandbox, shop),
        "folder": sandbox.write_entry("brief", "When replying, be brief."),
    }
    saved = shutil.copytree(sandbox.home, sandbox.folder / "saved", symlinks=True)

    def restore():
        for path in sandbox.home.iterdir():
            shutil.rmtree(path)
        shutil.copytree(saved, sandbox.home, symlinks=True, dirs_exist_ok=True)

    for command in commands:
        words = [word.format(**names) for word in command.split()]
        restore()
        clean = run_killed(sandbox, shop, words, 0)
        assert clean.returncode == 0 or words[0] == "doctor", clean.stderr
        wanted = settled(sandbox)
        writes = int(clean.stdout.split()[-1])
        for write in random.Random(command).sample(range(1, writes + 1), min(KILLS, writes)):
            restore()
            assert run_killed(sandbox, shop, words, write).returncode == -signal.SIGKILL
            # A user runs the command again only if it had not taken effect.
            if settled(sandbox) != wanted:
                again = sandbox.run(*words, cwd=shop, status=None)
                assert settled(sandbox) == wanted, (
                    f"{command}, killed at write {write} of {writes}: {again.stderr}"
                )
            print(f"{command}: killed at write {write} of {writes}")
