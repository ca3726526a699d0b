"""Each writing command, killed at a random write, and as it puts a file in place outside the root.

Set REMATCH_TEST_KILLS for more kills of each than one.
"""

import json
import os
import random
import shlex
import shutil
import signal
import tomllib
from contextlib import closing

import pytest

from rematch_core.api import Command
from support import scenes
from support.killed import Killer
from support.places import posix_only
from support.read_only import READ_ONLY
from support.used_root import observe

KILLS = int(os.environ.get("REMATCH_TEST_KILLS", 1))
#: By the scene that they run in. What stands before a `;` is done first, and is not killed.
SWEPT = {
    scenes.history: [
        "learn --no-model",
        "import --history",
        "reflect --no-model",
        "count",
        "forget {session} --yes",
        "doctor --repair",
        "join {other}",
        "digest",
        "off",
        "off ; on",
        "init --yes --no-model --approve-builtins --harness pi",
    ],
    scenes.library: [
        "library approve --yes tidy",
        "library decline no-npm",
        "library edit tidy",
        "library disable tidy",
        "library disable tidy ; library enable tidy",
        "library retire use-rg",
        "library move tidy shared",
        "library pin tidy",
        "library pin tidy ; library unpin tidy",
        "library fragment use-rg",
        "library undo",
        "library disable tidy ; library undo",
        "library decline stuck-detector ; builtins reinstall",
        "trial use-rg",
        "config set exclude ~/private",
        "config unset model.runner",
    ],
    scenes.authoring: [
        "create --from {folder}",
        "create --no-model 'use fd, not find'",
        "import --forge {folder}",
        "enforce use-rg --yes --no-model",
        "improve tidy --no-model",
        "split {large} --out ~/large",
        "report --html ~/report.html",
        "plugins new no-sudo --kind lint-rule --out ~/no-sudo",
        "install pi ; uninstall",
    ],
    scenes.sharing: [
        "ship use-rg --push",
        "team",
        "team approve --yes",
        "library export --to ~/export --yes",
        "library export --to ~/e -y ; library retire brief ; library export --to ~/e -y",
        "library import {export} --yes",
        "lake export --traces",
        "lake export ; lake index",
        "lake import {lake}",
    ],
    scenes.profile: [
        "profile leave ; profile init {empty}",
        "profile leave ; profile adopt {another}",
        "profile sync",
        "profile sync ; profile restore rule --yes",
        "profile install-launchd",
        "profile install-systemd",
        "profile leave",
    ],
    scenes.batch: ["tasks rm {task}"],
    scenes.hosts: [
        line
        for host in scenes.HOSTS
        for line in (f"install {host}", f"install {host} ; uninstall {host}")
    ],
}
NOT_SWEPT = {
    "run": "tests/plugins/batch/test_rollouts.py kills it, with its agents and its janitor",
    "runs cancel": "it only asks a run to stop, and the same tests show what that leaves",
    "review": "each key makes the change of a `library` command or of `create`",
    "demo": "it writes to a temporary root, and its page as `report --html` does",
    "plugins test": "it only starts pytest",
    "plugins install": "pip does the writing, in the environment that these tests run in",
    "plugins uninstall": "the same",
}

pytestmark = posix_only


def test_every_command_is_swept_or_listed_with_a_reason(sandbox):
    with sandbox.app() as app:
        declared = {command.name for command in app.plugins.all(Command) if command.target}

    def name_of(line):
        line = line.rpartition(" ; ")[2]
        return max((name for name in declared if f"{line} ".startswith(f"{name} ")), key=len)

    swept = {name_of(line) for lines in SWEPT.values() for line in lines}
    assert swept | set(map(name_of, READ_ONLY)) | NOT_SWEPT.keys() == declared
    assert not swept & NOT_SWEPT.keys()


@pytest.fixture
def killer(sandbox, shop, monkeypatch):
    monkeypatch.chdir(sandbox.folder)  # the home is deleted to restore it
    sandbox.env["EDITOR"] = str(sandbox.program("editor", 'echo "Be neat." >> "$1"'))
    with closing(Killer(sandbox, shop)) as killer:
        yield killer


class Saved:
    """The home and the repositories, as they are now."""

    def __init__(self, sandbox, name):
        self._copies = {}
        for folder in (sandbox.home, sandbox.folder / "code"):
            copy = sandbox.folder / name / folder.name
            shutil.rmtree(copy, ignore_errors=True)
            self._copies[folder] = shutil.copytree(folder, copy, symlinks=True)

    def restore(self):
        for folder, copy in self._copies.items():
            shutil.rmtree(folder)
            shutil.copytree(copy, folder, symlinks=True)


def differences(found, wanted):
    return "".join(
        f"\n{key}:\n  found  {found.get(key)!r:.900}\n  wanted {wanted.get(key)!r:.900}"
        for key in sorted(found.keys() | wanted.keys())
        if found.get(key) != wanted.get(key)
    )


def chosen_writes(sandbox, line, writes):
    numbers = range(1, len(writes) + 1)
    chance = random.Random(line)
    outside = [
        number
        for number, write in zip(numbers, writes, strict=True)
        if write.startswith("os.rename") and str(sandbox.root.path) not in write
    ]
    return {
        number
        for some in (numbers, outside)
        for number in chance.sample(some, min(KILLS, len(some)))
    }


@pytest.mark.parametrize("scene", SWEPT, ids=lambda scene: scene.__name__)
def test_a_killed_command_ends_as_a_clean_run_does(sandbox, shop, killer, scene):
    def settled():
        killer.work()
        return observe(sandbox) | scenes.observe_elsewhere(sandbox)

    names = {name: shlex.quote(str(value)) for name, value in scene(sandbox, shop).items()}
    start = Saved(sandbox, "start")
    faults = []
    for line in SWEPT[scene]:
        start.restore()
        *earlier, words = (
            [os.path.expanduser(word) for word in shlex.split(command)]
            for command in line.format(**names).split(" ; ")
        )
        for command in earlier:
            done = killer.run(command)
            assert done.status == 0, done.output
        before = Saved(sandbox, "before")
        # A copy has other file times, which cost writes.
        before.restore()
        clean = killer.run(words)
        assert clean.status == 0 or words[0] == "doctor", clean.output
        wanted = settled()
        for write in sorted(chosen_writes(sandbox, line, clean.writes)):
            before.restore()
            killed = killer.run(words, write)
            where = f"{line}, killed at write {write} of {len(clean.writes)} ({killed.writes[-1]})"
            assert killed.status == -signal.SIGKILL, where
            # A user runs the command again only if it had not taken effect.
            if settled() != wanted:
                again = killer.run(words)
                if wrong := differences(settled(), wanted):
                    faults.append(f"{where}: {again.output}{wrong}")
            print(where)
    assert not faults, "\n\n".join(faults)


@pytest.mark.parametrize("command", ["install", "uninstall"])
@pytest.mark.parametrize("host", ["codex", "opencode"])
@pytest.mark.parametrize("then", ["a session", "install", "uninstall"])
def test_no_copy_of_a_hosts_keys_outlasts_a_kill(sandbox, killer, host, command, then):
    """The other hosts' settings are never opened for writing."""
    files = scenes.configure_hosts(sandbox)
    backups = {path.with_name(f"{path.name}.before-rematch") for path in files}
    if command == "uninstall":
        killer.run(["install", host])
    before = Saved(sandbox, "before")
    writes = killer.run([command, host]).writes
    fatal = [
        number
        for number, write in enumerate(writes, 1)
        if write.startswith("os.chmod") and any(f"/.{path.name}." in write for path in files)
    ]
    assert fatal
    for write in fatal:
        before.restore()
        killer.run([command, host], write)
        [copy] = scenes.holding_the_key(sandbox) - files - backups
        assert copy.stat().st_mode & 0o777 == 0o600
        if then == "a session":
            killer.work()
        else:
            assert killer.run([then, host]).status == 0
        kept = set() if then == "uninstall" else backups
        assert scenes.holding_the_key(sandbox) - kept == files


def test_codex_still_trusts_another_tools_hook_after_a_killed_uninstall(sandbox, killer):
    """Its trust goes by position, and the hook moves up when rematch's is taken out."""
    killer.run(["install", "codex"])
    hooks = sandbox.home / ".codex" / "hooks.json"
    settings = hooks.with_name("config.toml")
    edited = json.loads(hooks.read_text())
    edited["hooks"]["Stop"].append({"hooks": [{"type": "command", "command": "theirs"}]})
    hooks.write_text(json.dumps(edited))
    with settings.open("a") as file:
        for position, owner in enumerate(("ours", "theirs")):
            file.write(f'[hooks.state."{hooks}:stop:{position}:0"]\ntrusted_hash = "{owner}"\n')
    before = Saved(sandbox, "before")
    writes = killer.run(["uninstall", "codex"]).writes
    for number, write in enumerate(writes, 1):
        if write.startswith("os.rename"):
            before.restore()
            killer.run(["uninstall", "codex"], number)
            assert killer.run(["uninstall", "codex"]).status == 0
            trust = tomllib.loads(settings.read_text())["hooks"]["state"]
            assert trust == {f"{hooks}:stop:0:0": {"trusted_hash": "theirs"}}
