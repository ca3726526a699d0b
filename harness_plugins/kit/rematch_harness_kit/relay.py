"""For a host that starts a command for each event: a relay to one warm child.

Hooks keep their memory of the session in that child, and no event pays for loading rematch. Each
host process has its own child, which its first event starts, and which ends when it does. They meet
at a socket in a folder that only the user can enter, or on Windows at a pipe whose key is there.
"""

import json
import os
import shlex
import subprocess
import sys
import threading
from collections.abc import Callable, Collection
from contextlib import suppress
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client, Listener
from pathlib import Path
from typing import Any, Protocol

import psutil

from rematch_core.api import HOST_OPTION, Json, Root, Runtime, python_command, write_atomic
from rematch_harness_kit.launcher import SERVE, launcher_path, powershell_line, write_launcher

#: After an event's name: the host may be gone already, so no child is started for it.
LAST = "last"
#: What to give the host as a hook's time limit. The relay gives up sooner by itself.
HOOK_SECONDS = 45
_GREETING_SECONDS = 3
_ANSWER_SECONDS = 30
#: What stands between a host and its hook's Python on Windows.
_GO_BETWEENS = ("cmd", "powershell", "pwsh", "bash", "sh", "python")
_NO_HOST = "-1"
_BROKEN = (OSError, EOFError, AuthenticationError)


class HostProcess:
    """The running host. What the system will not tell is empty."""

    def __init__(self, process: psutil.Process | None) -> None:
        self._process = process

    @property
    def arguments(self) -> list[str]:
        return list(self._ask("cmdline") or ())

    @property
    def environment(self) -> dict[str, str]:
        """As the host was started. A host may give its hooks less."""
        return dict(self._ask("environ") or {})

    def has_option(self, options: Collection[str]) -> bool:
        return any(word.partition("=")[0] in options for word in self.arguments)

    def is_attended(self, headless_options: Collection[str]) -> bool:
        """Whether a person is likely to see what the host shows."""
        has_terminal = os.name == "nt" or bool(self._ask("terminal"))
        return has_terminal and not self.has_option(headless_options)

    def _ask(self, question: str) -> Any:
        # On macOS, psutil 7.2 now and then raises the last two.
        with suppress(psutil.Error, OSError, SystemError):
            return getattr(self._process, question)() if self._process else None


class Translator(Protocol):
    """Turns the extension's events into records, and answers into the host's terms."""

    def handle(self, event: str, payload: Json) -> Json | list[Json]:
        """What the hook prints: nothing, an object, or a line for each of several."""

    def close(self) -> None:
        """The host has exited. End the sessions that it did not end."""


def write_relay(root: Root, harness: str) -> Path:
    """Write the launcher that `relay_command` names."""
    client = Path(__file__).with_name("relay_client.py")
    words = [sys.executable, "-I", "-S", str(client), str(_folder(root, harness))]
    return write_launcher(root, harness, shortcut=shlex.join(words))


def relay_command(root: Root, harness: str, event: str, *, last: bool = False) -> str:
    """A hook's command, for `sh` or, on Windows, PowerShell. It never fails.

    The host itself must start that shell. `last` is for an event that the host sends as it exits.
    """
    launcher = launcher_path(root, harness)
    words = f"{event} {LAST}" if last else event
    if os.name == "nt":
        return powershell_line(launcher, "0", words)
    return f"{shlex.quote(str(launcher))} $PPID {words} 2>/dev/null || true"


def probe_arguments(event: str) -> tuple[str, ...]:
    """For `HostCheckup`: the launcher's arguments for an event that no host sent."""
    return _NO_HOST, event, LAST


def run_relayed(
    runtime: Runtime,
    arguments: list[str],
    make_translator: Callable[[Runtime, HostProcess], Translator],
) -> None:
    """Be the warm child, or the hook that found none listening."""
    folder = _folder(runtime.root, runtime.harness)
    runtime.root.create()
    folder.parent.mkdir(mode=0o700, exist_ok=True)
    folder.mkdir(mode=0o700, exist_ok=True)
    os.chdir(folder)
    # A plugin's stray print must not reach the host.
    output = sys.stdout.buffer
    sys.stdout = sys.stderr
    if arguments[0] == SERVE:
        host = psutil.Process(int(arguments[1].removeprefix(HOST_OPTION)))
        _serve(runtime, host, make_translator(runtime, HostProcess(host)))
        return
    pid, event, *flags = arguments
    message = event.encode() + b"\n" + sys.stdin.buffer.read()
    channel = _reach_child(runtime, int(pid) or _find_host(), start=LAST not in flags)
    if channel is None:
        translator = make_translator(runtime, HostProcess(None))
        output.write(_answer(runtime.root, translator, message))
        return
    with suppress(*_BROKEN), channel:
        channel.send_bytes(message)
        if channel.poll(_ANSWER_SECONDS):
            output.write(channel.recv_bytes())


def _folder(root: Root, harness: str) -> Path:
    return root.run / "relay" / harness


def _address(harness: str, host: int) -> str:
    return rf"\\.\pipe\rematch-{harness}-{host}" if os.name == "nt" else str(host)


def _find_host() -> int:
    """PowerShell has no variable for its parent."""
    for process in psutil.Process().parents():
        if Path(process.name()).stem.lower() not in _GO_BETWEENS:
            return process.pid
    return 0


def _reach_child(runtime: Runtime, host: int, *, start: bool) -> Any:
    """A connection to the host's child, which is replaced if it hangs. None if there is no way."""
    from filelock import FileLock

    # Parallel tool calls must not start a child each.
    with FileLock("start.lock"):
        if channel := _connect(runtime.harness, host):
            return channel
        if os.path.lexists(str(host)):
            _remove_child(runtime, host)
        if not start:
            return None
        if _start_child(runtime, host):
            return _connect(runtime.harness, host)
    runtime.root.log(f"{runtime.harness}: no warm child started, so hooks forget earlier events")
    return None


def _connect(harness: str, host: int) -> Any:
    with suppress(*_BROKEN):
        key = Path(str(host)).read_bytes() if os.name == "nt" else None
        channel = Client(_address(harness, host), authkey=key)
        if channel.poll(_GREETING_SECONDS):
            channel.recv_bytes()
            return channel
        channel.close()
    return None


def _child_arguments(runtime: Runtime, host: int) -> list[str]:
    return [str(runtime.root.path), runtime.harness, SERVE, f"{HOST_OPTION}{host}"]


def _remove_child(runtime: Runtime, host: int) -> None:
    wanted = _child_arguments(runtime, host)
    for process in psutil.process_iter():
        if HostProcess(process).arguments[-len(wanted) :] == wanted:
            with suppress(psutil.Error):
                process.kill()
    Path(str(host)).unlink(missing_ok=True)


def _start_child(runtime: Runtime, host: int) -> bool:
    """Returns once it is listening. A host waits until its hook's pipes close, so it gets none."""
    child = subprocess.Popen(
        [*python_command("rematch_core.session"), *_child_arguments(runtime, host)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
    assert child.stdout
    with child.stdout:
        return bool(child.stdout.readline())


def _serve(runtime: Runtime, host: psutil.Process, translator: Translator) -> None:
    place = Path(str(host.pid))
    key = None
    if os.name == "nt":
        key = os.urandom(32)
        write_atomic(place, key)
    listener = Listener(_address(runtime.harness, host.pid), backlog=64, authkey=key)
    busy = threading.Lock()

    def end_with_host() -> None:
        try:
            host.wait()
            place.unlink(missing_ok=True)
            if busy.acquire(timeout=_GREETING_SECONDS):
                translator.close()
        finally:
            os._exit(0)

    threading.Thread(target=end_with_host, daemon=True).start()
    os.write(1, b"listening\n")
    while True:
        with suppress(*_BROKEN), listener.accept() as channel:
            channel.send_bytes(b"ready")
            if channel.poll(_GREETING_SECONDS):
                message = channel.recv_bytes()
                with busy:
                    channel.send_bytes(_answer(runtime.root, translator, message))


def _answer(root: Root, translator: Translator, message: bytes) -> bytes:
    event, _, payload = message.decode(errors="replace").partition("\n")
    try:
        output = translator.handle(event, json.loads(payload))
    except Exception as error:
        root.log_crash(f"live event {event}", error)
        return b""
    objects = output if isinstance(output, list) else [output]
    return "".join(json.dumps(item) + "\n" for item in objects if item).encode()
