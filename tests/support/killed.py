"""Runs rematch, and kills it just before its Nth write.

Between two writes nothing on disk changes, so a kill at any instant is one of these. Each run is a
fork of one process that has done the imports, which would otherwise take most of the time.
"""

import gc
import json
import os
import runpy
import signal
import sqlite3
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple


class Outcome(NamedTuple):
    status: int
    output: str
    #: What each write was, such as `os.rename PATH`.
    writes: list[str]


class Killer:
    def __init__(self, sandbox, cwd):
        self._log = sandbox.folder / "killed"
        self._log.mkdir()
        self._root = sandbox.root
        self._cwd = str(cwd)
        self._server = subprocess.Popen(
            [sys.executable, "-I", __file__, self._log],
            env=sandbox.env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def run(self, words, fatal=0, module="rematch_core"):
        """With `fatal` at 0, it is not killed."""
        print(json.dumps([self._cwd, module, words, fatal]), file=self._server.stdin, flush=True)
        status = int(self._server.stdout.readline())
        writes = (self._log / "writes").read_text().splitlines()
        return Outcome(status, (self._log / "output").read_text(), writes)

    def work(self):
        """The worker's next pass, as when any session starts."""
        if self._root.run.exists():
            (self._root.run / "wake").touch()
            done = self.run([str(self._root.path)], module="rematch_core.worker")
            assert done.status == 0, done.output

    def close(self):
        self._server.communicate()


class Writes:
    def __init__(self, log, fatal):
        self._log = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
        self._left = fatal
        self._write = os.write
        self._connect = sqlite3.connect

    def watch(self):
        sqlite3.connect = self._traced_connect
        os.write = self._torn_write
        sys.addaudithook(self._audit)

    def _count(self, what, first=lambda: None):
        """`first` is the part of the write that gets done."""
        self._write(self._log, f"{' '.join(what.split())}\n".encode())
        self._left -= 1
        if self._left == 0:
            try:
                first()
            finally:
                os.kill(os.getpid(), signal.SIGKILL)

    def _audit(self, event, arguments):
        if event == "open":
            path, _, flags = arguments
            if flags & (os.O_WRONLY | os.O_RDWR) and not isinstance(path, int):
                self._count(f"open {path}", lambda: os.open(path, flags, 0o600))
        elif event == "os.mkdir" and os.path.isdir(arguments[0]):
            pass
        elif event in ("os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.chmod", "os.symlink"):
            self._count(f"{event} {arguments[0]}")
        elif event == "subprocess.Popen":
            self._count(f"run {arguments[1]}")

    def _traced_connect(self, *arguments, **options):
        database = self._connect(*arguments, **options)

        def trace(sql):
            # A kill anywhere in a transaction is the same as one before its commit.
            writes = not sql.lstrip().upper().startswith(("SELECT", "PRAGMA", "BEGIN", "--"))
            if sql == "COMMIT" or (writes and not database.in_transaction):
                self._count(sql[:60])

        database.set_trace_callback(trace)
        return database

    def _torn_write(self, descriptor, data):
        self._count("os.write", lambda: self._write(descriptor, data[: len(data) // 2]))
        return self._write(descriptor, data)


def import_everything():
    from rematch_core.api import Command, Step, load_target
    from rematch_core.plugins import Plugins

    for module in ("rematch_core.cli", "rematch_core.gate.gate", "sqlite_utils", "filelock"):
        __import__(module)
    plugins = Plugins([], print)
    for declared in (*plugins.all(Command), *plugins.all(Step)):
        if declared.target:
            load_target(declared.target)


def serve(log):
    """Returns only in a fork, with what that is to run."""
    while request := sys.stdin.readline():
        if not (child := os.fork()):
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            os.dup2(os.open(log / "output", os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 1)
            os.dup2(1, 2)
            return json.loads(request)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
    sys.exit()


def main(log):
    import_everything()
    sys.dont_write_bytecode = True
    gc.freeze()
    cwd, module, sys.argv[1:], fatal = serve(log)
    os.chdir(cwd)
    Writes(log / "writes", fatal).watch()
    runpy.run_module(module, run_name="__main__")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
