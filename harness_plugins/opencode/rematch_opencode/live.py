"""The session child.

The server plugin has one for each folder; the terminal plugin starts one for its dialogs.
"""

from rematch_core.api import End, Json, LiveSession, Runtime
from rematch_harness_kit.logins import note_login
from rematch_harness_kit.shim import serve_shim
from rematch_opencode.database import parent_of
from rematch_opencode.dialogs import Dialogs, Review
from rematch_opencode.logins import login_of
from rematch_opencode.places import database_path
from rematch_opencode.settings import allow_reading, subagents
from rematch_opencode.thread import Thread

_HOOKS = {
    "command": Thread.command,
    "prompt": Thread.prompt,
    "call": Thread.call,
    "compacting": Thread.compacting,
    "request": Thread.request,
    "system": Thread.system,
    "notices": Thread.notices,
}
_BUS = {
    "message.updated": Thread.message_updated,
    "message.part.updated": Thread.part_updated,
    "session.idle": Thread.idle,
}
#: Stands for a folder that has no session yet. It is given no events, so it leaves no trace.
_NO_SESSION = "none"


def main(runtime: Runtime, arguments: list[str]) -> None:
    router = Router(runtime)
    try:
        serve_shim(runtime.root, router.handle)
    finally:
        router.end_sessions()  # a host that is killed does not say goodbye


class Router:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._database = database_path()
        self._directory = ""
        #: The parent of each session that was created while this process ran; empty for a top
        #: session.
        self._created: dict[str, str] = {}
        #: Each session that has done something here, with the id of its top parent.
        self._threads: dict[str, tuple[str, Thread]] = {}
        self._dialogs: Dialogs | None = None

    def handle(self, message: Json) -> Json:
        hook = message["hook"]
        name = message.get("sessionID", "")
        self._directory = message.get("directory", self._directory)
        if hook in _HOOKS and name and name not in self._threads:
            top = self._top_of(name)
            self._threads[name] = (
                top,
                Thread("" if top == name else name, new=name in self._created),
            )
        # A fork replays its parent's messages on the bus before it has a thread, so they are passed
        # over.
        if (method := _HOOKS.get(hook) or _BUS.get(hook)) and name in self._threads:
            top, thread = self._threads[name]
            if hook == "prompt" and top == name and "addresses" in message:
                provider = message["info"]["model"]["providerID"]
                note_login(
                    self._runtime.root,
                    self._session(top),
                    lambda: login_of(provider, message["addresses"]),
                )
            return method(thread, self._session(top), message)
        if hook == "greet":
            return {
                "lines": self._session(_NO_SESSION).digest.news(attended=True, command="/rematch")
            }
        if hook == "session.created":
            self._created[name] = message["info"].get("parentID", "")
        elif hook == "config":
            return self._configure(message)
        elif hook in ("review", "choice"):
            return self._next_dialog(message)
        elif hook == "dispose":
            self.end_sessions()
        return {}

    def end_sessions(self) -> None:
        threads = self._threads
        self._threads = {}
        for top in {top for top, _ in threads.values()}:
            self._session(top).handle(End())

    def _session(self, name: str) -> LiveSession:
        session = self._runtime.session(name, self._directory, str(self._database))
        session.marks_untyped = True
        return session

    def _top_of(self, name: str) -> str:
        # Nothing announces a session that is resumed.
        parent = self._created[name] if name in self._created else parent_of(self._database, name)
        if not parent:
            return name
        return self._top_of(parent)

    def _configure(self, message: Json) -> Json:
        offered = str(self._runtime.root.offered)
        return {
            "permission": allow_reading(
                message.get("permission") or {}, offered, message["worktree"]
            ),
            "agent": subagents(self._runtime, self._session(_NO_SESSION))
            | (message.get("agent") or {}),
        }

    def _next_dialog(self, message: Json) -> Json:
        try:
            if message["hook"] == "choice":
                if not self._dialogs:
                    return {}
                return self._dialogs.send(message["choice"])
            session = self._session(self._top_of(message.get("sessionID") or _NO_SESSION))
            review = Review(self._runtime, session, message["width"], message["height"])
            self._dialogs = review.run()
            return next(self._dialogs)
        except StopIteration:
            return {}
