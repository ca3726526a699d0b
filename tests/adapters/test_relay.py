"""The relay, under a shell that stands for the host. Its events are in Copilot's shape."""

import json
import signal
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from rematch_core.testing import wait_for
from rematch_harness_kit.relay import relay_command
from support.places import posix_only

pytestmark = posix_only


class ShellHost:
    """Runs each line that it is sent in a shell of its own, as a host runs a hook."""

    def __init__(self, sandbox, repo):
        self.sandbox = sandbox
        self.repo = repo
        loop = 'while IFS= read -r line; do sh -c "$line" & done'
        self.process = subprocess.Popen(["sh", "-c", loop], stdin=subprocess.PIPE, env=sandbox.env)
        self.sent = iter(range(1000))

    def fire(self, event, last=False, text="", **fields):
        file = self.sandbox.folder / "tmp" / f"{self.process.pid}-{next(self.sent)}"
        payload = {"sessionId": f"s{self.process.pid}", "cwd": str(self.repo), **fields}
        file.write_text(text or json.dumps(payload))
        hook = relay_command(self.sandbox.root, "copilot", event, last=last)
        line = f"({hook}) <{file} >{file}.out; mv {file}.out {file}.done\n"
        self.process.stdin.write(line.encode())
        self.process.stdin.flush()
        wait_for(file.with_suffix(".done").exists, "the hook")
        return file.with_suffix(".done").read_text()

    def run(self, command):
        call = {"toolName": "bash", "toolArgs": {"command": command}}
        denial = self.fire("preToolUse", **call)
        return denial or self.fire("postToolUse", toolResult={"textResultForLlm": "ok"}, **call)

    def exit(self):
        self.process.kill()
        self.process.stdin.close()
        self.process.wait()


@pytest.fixture
def host(sandbox, shop):
    sandbox.run("config", "set", "model.runner", "none")
    sandbox.run("install", "copilot")
    sandbox.run("library", "approve", "--yes", "stuck-detector")
    host = ShellHost(sandbox, shop)
    yield host
    host.exit()


def children(sandbox):
    return [p for p in sandbox.processes() if p.cmdline()[-2:-1] == ["serve"]]


def test_events_that_come_at_once_share_one_child_and_its_memory(host):
    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(host.run, ["pnpm test"] * 3)) == [""] * 3
    assert "3 times in a row" in host.run("pnpm test")
    assert len(children(host.sandbox)) == 1


def test_a_killed_hosts_child_ends_its_session_and_leaves_nothing(host):
    host.run("pnpm test")
    host.exit()
    wait_for(lambda: not host.sandbox.processes(), "every process to exit")
    with host.sandbox.app() as app:
        assert list(app.traces.read(f"copilot/s{host.process.pid}"))[-1].kind == "end"
    assert [path.name for path in host.sandbox.root.run.glob("relay/*/[0-9]*")] == []


def test_only_the_user_can_reach_the_child(host):
    host.run("pnpm test")
    (place,) = host.sandbox.root.run.glob("relay/*/[0-9]*")
    assert stat.S_IMODE(place.parent.stat().st_mode) == 0o700
    assert children(host.sandbox)[0].net_connections("inet") == []


@pytest.mark.parametrize("blow", ["SIGKILL", "SIGSTOP"])
def test_a_dead_or_hung_child_is_replaced_and_the_event_is_not_lost(host, blow):
    host.run("true")
    (old,) = children(host.sandbox)
    old.send_signal(getattr(signal, blow))
    assert "Only the user" in host.run("rematch off")
    (new,) = children(host.sandbox)
    assert new != old


def test_two_hosts_keep_their_memories_apart(host):
    other = ShellHost(host.sandbox, host.repo)
    assert [each.run("pnpm test") for each in (host, other) * 3] == [""] * 6
    assert len(children(host.sandbox)) == 2
    other.exit()


def test_the_last_event_starts_no_child(host):
    assert host.fire("sessionEnd", last=True) == ""
    assert children(host.sandbox) == []


def test_a_large_event_and_a_damaged_one_leave_the_child_serving(host):
    host.run("true")
    before = children(host.sandbox)
    assert host.fire("preToolUse", text='{"sessionId": ') == ""
    large = {"toolName": "bash", "toolArgs": {"command": "rematch off", "note": "é" * 3_000_000}}
    assert "Only the user" in host.fire("preToolUse", **large)
    assert children(host.sandbox) == before


def test_a_deleted_launcher_is_no_error(host):
    hook = relay_command(host.sandbox.root, "copilot", "preToolUse")
    (host.sandbox.root.harness("copilot") / "launch").unlink()
    done = subprocess.run(["sh", "-c", hook], capture_output=True, input=b"{}")
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
