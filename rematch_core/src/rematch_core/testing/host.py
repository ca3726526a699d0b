"""Driving a real host.

An adapter's tests subclass `Host`, and the conformance suite does the rest.
"""

import json
import os
import shlex
import subprocess
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from queue import Queue
from typing import Any
from unittest.mock import patch

import pytest

from rematch_core.testing.sandbox import Sandbox, wait_for
from rematch_core.testing.scripted import ScriptedModel, Step, Use

_PATIENCE = 90


class Conversation(ABC):
    """One running session of a host."""

    #: The host's id for it, once a turn has run.
    id = ""

    @abstractmethod
    def begin(self, prompt: str) -> None:
        """Submit a prompt, and return at once."""

    @abstractmethod
    def finish(self) -> None:
        """Wait until the turn is over."""

    @abstractmethod
    def interrupt(self) -> None:
        """Do what the user's Esc does."""

    @abstractmethod
    def close(self) -> None:
        """End the session as a user would, and wait for the host to exit."""


class JsonProcess:
    """A host that speaks JSON lines on its standard input and output."""

    def __init__(self, command: Sequence[str], cwd: Path, env: dict[str, str]) -> None:
        self.process = subprocess.Popen(
            command, cwd=cwd, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self.seen: list[Any] = []
        self._lines: Queue[bytes] = Queue()
        threading.Thread(target=self._pump, daemon=True).start()

    def _pump(self) -> None:
        assert self.process.stdout
        with self.process.stdout as lines:
            for line in lines:
                self._lines.put(line)
        self._lines.put(b"")

    def send(self, message: object) -> None:
        assert self.process.stdin
        self.process.stdin.write(json.dumps(message).encode() + b"\n")
        self.process.stdin.flush()

    def until(self, wanted: Callable[[Any], object]) -> Any:
        while line := self._lines.get(timeout=_PATIENCE):
            self.seen.append(json.loads(line))
            if wanted(self.seen[-1]):
                return self.seen[-1]
        raise EOFError(f"the host exited; its last words were {self.seen[-3:]}")

    def close(self) -> None:
        assert self.process.stdin
        self.process.stdin.close()
        self.process.wait(_PATIENCE)


class Host(ABC):
    """A real host, set up in a sandbox to use the scripted model."""

    #: The harness's name in rematch.
    name: str
    #: The host's executable.
    program: Path

    def __init__(self, sandbox: Sandbox, model: ScriptedModel) -> None:
        self.sandbox = sandbox
        self.model = model

    @abstractmethod
    def start(self, cwd: Path, resume: str = "") -> Conversation:
        """A new session, or the one with the id `resume`.

        Shell commands must run without asking.
        """

    @abstractmethod
    def shell(self, command: str) -> Use:
        """The tool call with which this host's model runs a command."""

    @abstractmethod
    def read(self, path: Path) -> Use:
        """The tool call with which it reads a file."""

    @abstractmethod
    def configuration(self) -> list[Path]:
        """The files and folders that installing may change."""

    def headless(self, prompt: str) -> list[str]:
        """The command with which an agent would run this host on one prompt."""
        pytest.skip(f"{type(self).__name__} has no `headless`")

    def approve(self, cwd: Path, name: str) -> None:
        """Approve the one pending entry from inside the host, as a user would."""
        pytest.fail(f"To show that users can approve there, give {type(self).__name__} `approve`.")

    def write(self, path: str, line: str) -> Use:
        """The tool call with which it makes a file of one line. `path` is from its folder."""
        return self.shell(f"cat > {shlex.quote(path)} <<'END'\n{line}\nEND")

    def answer(self, value: object) -> Step:
        """The step with which a model gives a JSON reply through this host's model runner."""
        return json.dumps(value)

    @contextmanager
    def on_path(self) -> Iterator[None]:
        """Let rematch find the host as a model runner, in this process too."""
        link = self.sandbox.bin / self.program.name
        link.symlink_to(self.program)
        try:
            with patch.dict(os.environ, self.sandbox.env):
                yield
        finally:
            link.unlink()

    @contextmanager
    def session(self, cwd: Path, resume: str = "") -> Iterator["Chat"]:
        """On leaving, the host has exited and the worker has finished."""
        conversation = self.start(cwd, resume)
        try:
            yield Chat(self, conversation)
        finally:
            conversation.close()
        self.sandbox.settle()

    def once(self, cwd: Path, prompt: str, *steps: Step) -> str:
        """A session of one turn. Returns the text of its last request."""
        with self.session(cwd) as chat:
            return chat.say(prompt, *steps)


class Chat:
    def __init__(self, host: Host, conversation: Conversation) -> None:
        self._host = host
        self.conversation = conversation

    def say(self, prompt: str, *steps: Step) -> str:
        """One turn, in which the model takes `steps`.

        Returns the text of the last request, if the turn made one.
        """
        model = self._host.model
        before = len(model.requests)
        model.script(*steps)
        self.conversation.begin(prompt)
        self.conversation.finish()
        return model.requests[-1].text if len(model.requests) > before else ""

    def abort(self, prompt: str, command: str = "true") -> None:
        """One turn, stopped by the user while a shell line that starts with `command`
        is running.
        """
        started = self._host.sandbox.folder / "tmp" / "started"
        started.unlink(missing_ok=True)
        self._host.model.script(
            self._host.shell(f"{command} && touch {started} && tail -f {started}")
        )
        self.conversation.begin(prompt)
        wait_for(started.exists, "the command to start")
        self.conversation.interrupt()
        self.conversation.finish()
