"""What `init` and `doctor` ask of every host."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from rematch_core.api import (
    OFF_VARIABLE,
    Check,
    Found,
    History,
    Input,
    Json,
    RematchError,
    Root,
    Source,
    Start,
    find_program,
    one_line,
    run_bounded,
)
from rematch_harness_kit.launcher import SERVE, interpreter_of, launcher_path
from rematch_harness_kit.mcp import TOOL

#: The session id in the test event. rematch is switched off in the child that gets it, so no trace
#: is left.
PROBE = "doctor"
_SECONDS = 30
#: The latest session decides, so only this many of the latest files are opened.
_FILES = 50
#: Codex starts the child with little else.
_VARIABLES = ("HOME", "USERPROFILE", "PATH", "SYSTEMROOT", "COMSPEC", "LANG")


def hook_call(**fields: str) -> Json:
    """A probe for a host whose hooks call the child over MCP."""
    arguments = {"session_id": PROBE, "cwd": ".", **fields}
    return {
        "jsonrpc": "2.0",
        "method": "tools/call",
        "params": {"name": TOOL, "arguments": arguments},
    }


def version_in(text: str) -> tuple[int, ...]:
    """The first version number in `text`; empty if there is none."""
    found = re.search(r"\d+(\.\d+){2,}", text)
    if not found:
        return ()
    return tuple(map(int, found[0].split(".")))


class HostCheckup:
    """A `Checkup`. Subclasses state what differs."""

    host: str
    program: str
    history: History
    #: The oldest version that the adapter has been run on, and the command that upgrades the host.
    oldest: str
    upgrade: str
    by_hand = ""
    #: An event as the host would send it, and text that only a child that has handled it answers
    #: with.
    probe: Json
    expected = "rematch is off here"
    #: What the launcher is given with it.
    probe_arguments: tuple[str, ...] = (SERVE,)

    def settings_checks(self, root: Root) -> Iterable[Check]:
        """Settings of the host's that keep it from calling the child."""
        return ()

    def is_present(self) -> bool:
        """An editor's extension or a desktop app leaves history, but puts no program on
        the PATH.
        """
        return bool(find_program(self.program)) or any(self._files({}))

    def version(self) -> Check:
        path = find_program(self.program)
        if path is None:
            text = (
                f"`{self.program}` is not on the PATH, so its version is unknown and it cannot be "
                "the model runner."
            )
            return Check("version", "note", text)
        try:
            env = {**os.environ, OFF_VARIABLE: "1"}
            done = run_bounded(
                [path, "--version"], stdin="", cwd=Path.home(), env=env, seconds=_SECONDS
            )
        except (RematchError, OSError) as error:
            return Check("version", "problem", f"{path} does not start: {error}", self.upgrade)
        output = done.stdout + done.stderr
        if done.returncode or not (found := version_in(output)):
            text = (
                f"`{self.program} --version` gave no version: "
                f"{one_line(output, 200) or 'it said nothing'}"
            )
            return Check("version", "problem", text, self.upgrade)
        name = f"{self.program} {'.'.join(map(str, found))}"
        if found < version_in(self.oldest):
            text = (
                f"{name} is too old: {self.oldest} is the oldest that rematch is known to work in."
            )
            return Check("version", "problem", text, self.upgrade)
        return Check("version", "ok", f"{name}, at {path}.")

    def checks(self, root: Root) -> Iterator[Check]:
        yield self._start_child(root)
        yield from self.settings_checks(root)

    def installed_at(self, root: Root) -> float:
        launcher = launcher_path(root, self.host)
        return (launcher if launcher.exists() else launcher.parent).stat().st_mtime

    def sessions_since(self, root: Root, settings: Json, since: float) -> Iterable[Found]:
        stamped = [(path.stat().st_mtime, path) for path in self._files(settings)]
        changed = [(at, path) for at, path in stamped if at > since and self.is_traced(root, path)]
        for _, path in sorted(changed, reverse=True)[:_FILES]:
            with suppress(RematchError, OSError):
                if self.history.recognises(path):
                    yield from self._opening(path, since)

    def is_traced(self, root: Root, transcript: Path) -> bool:
        """False for a part of the host, such as a profile, in which rematch is not installed."""
        return True

    def _files(self, settings: Json) -> Iterator[Path]:
        for place in self.history.locate(settings):
            files = [place] if place.is_file() else place.rglob("*")
            yield from (path for path in files if self.history.claims(path) and path.is_file())

    def _opening(self, path: Path, since: float) -> Iterator[Found]:
        records = self.history.read(Source(path))
        first = next(records, None)
        # A subagent's file is not a session, and some hosts report nothing before the first prompt.
        prompts = (
            record for _, record in records if isinstance(record, Input) and not record.agent
        )
        if (
            first
            and isinstance(first.record, Start)
            and first.record.at > since
            and next(prompts, None)
        ):
            yield first

    def _start_child(self, root: Root) -> Check:
        launcher = launcher_path(root, self.host)
        fix = f"rematch install {self.host}"
        python = interpreter_of(launcher) if launcher.exists() else ""
        if not python:
            return Check("child", "problem", f"The launcher {launcher} is missing or damaged.", fix)
        if not os.path.exists(python):
            text = (
                f"The Python environment that it was installed from is gone ({python}), "
                "so no event is handled."
            )
            return Check("child", "problem", text, fix)
        env = {name: os.environ[name] for name in _VARIABLES if name in os.environ} | {
            OFF_VARIABLE: "1"
        }
        event = json.dumps({"id": 1, **self.probe}) + "\n"
        try:
            done = run_bounded(
                [str(launcher), *self.probe_arguments],
                stdin=event,
                cwd=launcher.parent,
                env=env,
                seconds=_SECONDS,
            )
        except (RematchError, OSError) as error:
            return Check("child", "problem", f"The launcher failed: {error}", fix)
        if self.expected not in done.stdout:
            text = (
                f"The session child, run by {python}, did not answer a test event. "
                f"{root.log_file} may say why."
            )
            return Check("child", "problem", text, fix)
        return Check("child", "ok", "The session child starts, and answers a test event.")
