"""One host process's view of rematch: the snapshot, and the sessions that it serves."""

import os
from collections import OrderedDict
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

from rematch_core.base.files import fingerprint
from rematch_core.base.root import Root
from rematch_core.session.live import LiveSession
from rematch_core.session.snapshot import Snapshot

#: Set in the environment of a host that rematch itself runs, so that the run is neither traced nor
#: steered.
OFF_VARIABLE = "REMATCH_OFF"
_OPEN_SESSIONS = 64
_REFRESH_SECONDS = 5


class Runtime:
    """One host process's view of rematch: the snapshot, and the sessions that it serves."""

    def __init__(self, root: Root, harness: str, *, strict: bool = False) -> None:
        self.root = root
        #: For tests: a crash is raised, and not only logged.
        self.strict = strict
        self.harness = harness
        self.switched_off = bool(os.environ.get(OFF_VARIABLE))
        #: Why edits on disk could not be taken in, if they could not.
        self.problem = ""
        self._sessions: OrderedDict[str, LiveSession] = OrderedDict()
        self._snapshot = Snapshot()
        self._stamp: tuple[int, int] | None = None
        self._reload()
        if harness not in self._snapshot.harnesses:
            self._refresh()

    @property
    def snapshot(self) -> Snapshot:
        """A new object whenever the file has changed."""
        self._reload()
        return self._snapshot

    @property
    def capabilities(self) -> frozenset[str]:
        return frozenset(self._snapshot.harnesses.get(self.harness, {}).get("capabilities", ()))

    @property
    def listed(self) -> list[str]:
        """The skills that the host lists by itself."""
        return list(self._snapshot.harnesses.get(self.harness, {}).get("listed", ()))

    @cached_property
    def nested(self) -> bool:
        """The host was started by an agent, so its prompts are that agent's words."""
        from rematch_core.session.ancestry import is_nested

        return is_nested(self.root, self._snapshot.harnesses)

    def session(self, session_id: str, cwd: str, transcript: str = "") -> LiveSession:
        """The session that an event belongs to, opened if this process has not met it yet."""
        session = self._sessions.get(session_id)
        if session is None:
            session = self._sessions[session_id] = LiveSession(self, session_id, cwd, transcript)
            if len(self._sessions) > _OPEN_SESSIONS:
                self._sessions.popitem(last=False)
        self._sessions.move_to_end(session_id)
        session.cwd = cwd or session.cwd
        return session

    def edited(self, branches: Iterable[str]) -> dict[str, str]:
        """Have the gate take in edits on disk.

        Returns the entries that it could not, with their old fingerprints.
        """
        branches = list(branches)
        if self._differing(branches) or self.snapshot.policy != fingerprint(
            self.root.policy.resolve()
        ):
            self._refresh()
            return self._differing(branches)
        return {}

    def set_up_in(self, folder: str) -> None:
        """Have the `setup` steps run in a checkout whose watched files have changed."""
        self._refresh(folder)

    def run_as_user(self, *arguments: str) -> tuple[bool, str]:
        """Run a rematch command, and return its success and output.

        Only for what the host says that the user did.
        """
        if self.nested:
            return (
                False,
                "That is for the user, and an agent started this session. "
                "Use a terminal of your own.",
            )
        return self._run("rematch_core", arguments, seconds=25)

    def _differing(self, branches: list[str]) -> dict[str, str]:
        folders = self.snapshot.folders
        return {
            entry: seen
            for branch in branches
            for name, (entry, seen) in folders.get(branch, {}).items()
            if fingerprint(f"{self.root.library}/{branch}/{name}") != seen
        }

    def _refresh(self, *folder: str) -> None:
        arguments = (str(self.root.path), "refresh", *folder)
        done, output = self._run("rematch_core.worker", arguments, seconds=_REFRESH_SECONDS)
        self.problem = "" if done else output
        self._reload()

    def _run(self, module: str, arguments: Iterable[str], seconds: float) -> tuple[bool, str]:
        import subprocess

        from rematch_core.session.wake import python_command

        try:
            done = subprocess.run(
                [*python_command(module), *arguments],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                env=os.environ | {"REMATCH_HOME": str(self.root.path)},
                timeout=seconds,
                check=False,
            )
        except subprocess.TimeoutExpired:
            return False, "rematch is busy. Try again in a moment."
        return done.returncode == 0, (done.stdout + done.stderr).decode(errors="replace").strip()

    def _reload(self) -> None:
        # A snapshot that is missing or damaged leaves the last good one in force until the worker
        # replaces it.
        with suppress(OSError, ValueError, KeyError, TypeError):
            stat = self.root.snapshot.stat()
            if (stamp := (stat.st_mtime_ns, stat.st_ino)) != self._stamp:
                self._stamp = stamp
                self._snapshot = Snapshot.read(self.root)
