"""A home folder of its own, with a cleared environment, in which rematch and hosts can
be run safely.
"""

import json
import os
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from rematch_core.app import App
from rematch_core.base.frontmatter import render_document
from rematch_core.base.process_info import arguments_of, environment_of
from rematch_core.base.project import find_project
from rematch_core.base.root import Root
from rematch_core.declarations import Harness
from rematch_core.entries.entry import SKILL, SPEC, Entry
from rematch_core.entries.lint import Finding, LintContext, run_lint
from rematch_core.session.live import LiveSession
from rematch_core.session.runtime import Runtime
from rematch_core.testing.environment import cleared_environment
from rematch_core.traces.files import append, session_key
from rematch_core.traces.records import End, Record, Start
from rematch_core.traces.scrub import Scrubber


def wait_for(condition: Callable[[], object], what: str, seconds: float = 60) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.02)


class Sandbox:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.home = self.folder / "home dir"
        self.bin = self.folder / "bin"
        self.root = Root(self.home / ".rematch")
        #: The interpreter that `run` uses.
        self.python = sys.executable
        #: What in-process code would have printed as warnings.
        self.warnings: list[str] = []
        for path in (self.home, self.bin, self.folder / "tmp"):
            path.mkdir(parents=True)
        self.env = cleared_environment(self.home, self.bin, self.folder / "tmp")
        self.program("rematch", f'exec "{Path(sys.executable).as_posix()}" -I -m rematch_core "$@"')

    def program(self, name: str, script: str = "") -> Path:
        """Put a shell script on the PATH."""
        path = self.bin / name
        path.unlink(missing_ok=True)
        path.write_bytes(f"#!/bin/sh\n{script}\n".encode())
        path.chmod(0o755)
        if os.name == "nt":
            path.with_name(f"{name}.cmd").write_text(f'@sh "%~dp0{name}" %*\n', encoding="utf-8")
        return path

    def run(
        self, *arguments: object, cwd: Path | None = None, stdin: str = "", status: int | None = 0
    ) -> subprocess.CompletedProcess[str]:
        """Run the real command, and check its exit status unless that is None."""
        done = subprocess.run(
            [self.python, "-I", "-m", "rematch_core", *map(str, arguments)],
            cwd=cwd or self.home,
            env=self.env,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=300,
            check=False,
        )
        if status is not None and done.returncode != status:
            raise AssertionError(
                f"{arguments} exited with {done.returncode}:\n{done.stdout}{done.stderr}"
            )
        return done

    def json(self, *arguments: object, cwd: Path | None = None) -> Any:
        return json.loads(self.run(*arguments, "--json", cwd=cwd).stdout)

    def entries(self) -> dict[str, Any]:
        """`library ls --json`, by name."""
        return {entry["name"]: entry for entry in self.json("library", "ls")}

    def app(self) -> App:
        return App(self.root, self.warnings.append)

    def git(self, folder: Path, *arguments: object) -> str:
        identity = ["-c", "user.name=rematch tests", "-c", "user.email=tests@example.invalid"]
        command = ["git", *identity, *map(str, arguments)]
        return subprocess.run(
            command, cwd=folder, env=self.env, check=True, capture_output=True, encoding="utf-8"
        ).stdout.strip()

    def repo(self, name: str, *files: str, remote: str = "") -> Path:
        """A git repository with one commit, which holds these empty files."""
        folder = self.folder / "code" / name
        folder.mkdir(parents=True)
        for file in files:
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            (folder / file).touch()
        self.git(folder, "init", "-q", "-b", "main")
        self.git(folder, "add", "-A")
        self.git(folder, "commit", "-q", "--allow-empty", "-m", "Start")
        if remote:
            self.git(folder, "remote", "add", "origin", remote)
        return folder

    def write_entry(
        self,
        name: str,
        description: str = "",
        body: str = "",
        files: dict[str, str] | None = None,
        **spec: Any,
    ) -> Path:
        """An entry's folder, outside the root.

        Keywords go into `entry.json`; a `hook` makes it a hook.
        """
        spec = {"kind": "hook" if "hook" in spec else "skill", "when": {"always": True}} | spec
        texts = {SPEC: json.dumps(spec)} | (files or {})
        if description:
            texts[SKILL] = render_document({"name": name, "description": description}, body)
        folder = self.folder / "written" / uuid.uuid4().hex[:8] / name
        for path, text in texts.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(text.encode())
        return folder

    def create(self, repo: Path, name: str, *texts: Any, approve: bool = False, **spec: Any) -> Any:
        """Stage a `write_entry` in the repository's branch, and return it as
        `library ls --json` would.
        """
        entry = self.json("create", "--from", self.write_entry(name, *texts, **spec), cwd=repo)
        if approve:
            self.run("library", "approve", "--yes", entry["id"])
        return entry

    def lint(self, folder: Path) -> list[Finding]:
        """What every installed rule finds in an entry's folder.

        It runs in this process, so a debugger works.
        """
        with self.app() as app:
            return run_lint(app.plugins, Entry.read(folder), LintContext())

    def live(self, repo: Path, harness: str = "") -> LiveSession:
        """A new session in this process, with no host: give events to its `handle`.

        It has the capabilities of `harness`, or by default of the installed adapter that has the
        most.
        """
        with self.app() as app:
            harness = (
                harness
                or max(app.plugins.all(Harness), key=lambda found: len(found.capabilities)).name
            )
            app.publish()
        return Runtime(self.root, harness, strict=True).session(uuid.uuid4().hex, str(repo))

    def store_session(
        self,
        repo: Path,
        records: Iterable[Record],
        *,
        offered: Iterable[str] = (),
        at: float = 0,
        harness: str = "test",
    ) -> str:
        """Store a finished session as if it had been traced.

        Records get times, and ids if they have none.
        """
        key = session_key(harness, uuid.uuid4().hex)
        project = find_project(str(repo))
        with self.app() as app:
            branch = app.projects.find(str(repo)).branch
        start = Start(cwd=str(repo), branch=branch, offered=dict.fromkeys(offered, "revision"))
        trace = [start, *records, End()]
        at = at or time.time()
        for number, record in enumerate(trace):
            record.at = at + number / 1000
            record.id = record.id or ("" if record is start else uuid.uuid4().hex)
        with self.app() as app:
            append(app.traces.part(key), map(Scrubber(project).clean, trace))
            app.sessions.index(key)
        return key

    def processes(self) -> list[psutil.Process]:
        """Everything that is still running with this sandbox's home."""
        return [
            process
            for process in psutil.process_iter()
            if process.pid != os.getpid() and environment_of(process).get("HOME") == str(self.home)
        ]

    def settle(self) -> None:
        """Wait until the worker has done all that was asked of it."""

        def is_worker(process: psutil.Process) -> bool:
            return "rematch_core.worker" in arguments_of(process)

        wait_for(
            lambda: (
                not (self.root.run / "wake").exists() and not any(map(is_worker, self.processes()))
            ),
            "the worker",
        )

    def files_holding(self, text: str) -> list[Path]:
        """The files under the root that contain `text`, as it is or as JSON writes it."""
        forms = {text.encode(), json.dumps(text)[1:-1].encode()}
        files = [path for path in self.root.path.rglob("*") if path.is_file()]
        return [path for path in files if any(form in path.read_bytes() for form in forms)]

    def close(self) -> None:
        for process in self.processes():
            with suppress(psutil.Error):
                process.kill()
