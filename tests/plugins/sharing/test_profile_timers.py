"""The launchd and systemd files. No service manager is started or asked."""

import plistlib
import shutil
import subprocess

import pytest

from rematch_core.api import Root
from rematch_plugins.sharing.profile import commands
from rematch_plugins.sharing.profile.status import find_link
from support.machines import Machine, bare_remote
from support.places import posix_only

pytestmark = posix_only
ANALYZE = shutil.which("systemd-analyze")


@pytest.fixture
def machine(sandbox):
    machine = Machine(sandbox, "odd")
    machine.root = Root(sandbox.folder / 'a "root" & 100% $HOME é')
    machine.join(bare_remote(sandbox), create=True)
    return machine


def test_the_launchd_job_syncs_this_root(sandbox, machine, capsys):
    with machine.app() as app:
        commands.install_launchd(app, dry_run=True)
        assert not (sandbox.home / "Library").exists()
        commands.install_launchd(app, every=5)
    (path,) = (sandbox.home / "Library" / "LaunchAgents").iterdir()
    job = plistlib.loads(path.read_bytes())
    before = find_link(machine.root).last_sync
    assert (job["Label"], job["StartInterval"]) == (path.stem, 300)
    assert f"launchctl bootstrap \"gui/$(id -u)\" '{path}'" in capsys.readouterr().out
    environment = {"HOME": str(sandbox.home)} | job["EnvironmentVariables"]
    subprocess.run(
        job["ProgramArguments"],
        env=environment,
        cwd=sandbox.folder,
        check=True,
        capture_output=True,
    )
    assert find_link(machine.root).last_sync > before
    with machine.app() as app:
        commands.leave(app)
    assert (find_link(machine.root), "launchctl bootout" in capsys.readouterr().out) == (None, True)


@pytest.mark.skipif(not ANALYZE, reason="systemd-analyze is not installed")
def test_systemd_accepts_the_units_and_reads_this_root_from_them(sandbox, machine):
    with machine.app() as app:
        commands.install_systemd(app, every=5)
    units = sorted((sandbox.home / ".config" / "systemd" / "user").iterdir())
    assert [unit.suffix for unit in units] == [".service", ".timer"]

    def verify(**variables):
        environment = sandbox.env | {"XDG_RUNTIME_DIR": sandbox.env["TMPDIR"]} | variables
        command = [ANALYZE, "--user", "--man=no", "--generators=no", "verify", *units]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
        return done.stdout + done.stderr

    assert units[0].stem not in verify()
    understood = verify(SYSTEMD_LOG_LEVEL="debug")
    assert f"Environment: REMATCH_HOME={machine.root.path}\n" in understood
    assert "OnUnitInactiveSec: 5min" in understood
