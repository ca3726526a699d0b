"""`allow: NAME`, which lifts a hook until the user's next prompt."""

import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING

from rematch_core.declarations import load_target
from rematch_core.entries.modes import Effect, Event
from rematch_core.session.snapshot import Offered
from rematch_core.traces.records import End, Input, Start
from rematch_core.traces.source import Source
from rematch_core.traces.typed import heard

if TYPE_CHECKING:
    from rematch_core.session.views import RuntimeView, SessionView

#: Hosts stop waiting at two seconds and then run the call, so doubt must be settled before that.
_CONFIRM_SECONDS = 0.9
_SEARCH_SECONDS = 30
_POLL_SECONDS = 0.05
#: A transcript may stamp a prompt this long before its hook ran.
_STAMPED_WITHIN = 5


def hooks_named(name: str, entries: Sequence[Offered]) -> list[Offered]:
    """The hook of this name or id, or those that enforce the lesson which has it."""
    names = {name}
    for entry in entries:
        if name in (entry.name, entry.id):
            names |= {entry.name, entry.id}
    return [entry for entry in entries if entry.hook and {entry.name, entry.enforces} & names]


class Allowance:
    def __init__(
        self, runtime: "RuntimeView", session: "SessionView", tell: Callable[[str], None]
    ) -> None:
        self._runtime = runtime
        self._session = session
        self._tell = tell
        self._prompt: Input | None = None
        self._confirmed: Input | None = None
        self._searching: Thread | None = None
        self._history = ""
        self._transcript = ""
        self._pointed_out: set[str] = set()

    def follow(self, events: Iterable[Event]) -> None:
        """Give it other processes' records too: a subagent may have a process of its own."""
        for event in events:
            if isinstance(event, Start):
                self._transcript = event.transcript or self._transcript
            if event.agent:
                continue
            if isinstance(event, Input) and event.allowed and event.human is not False:
                self._prompt = event
                self._searching = None
                if event.human or self._session.marks_untyped:
                    self._confirmed = event
            elif isinstance(event, End) or (isinstance(event, Input) and event.is_prompt):
                self._prompt = None

    def confirm(self) -> None:
        """To a hook, a prompt that the model scheduled looks typed. The transcript knows better.

        It can be long, and is written late, so it is read while the model thinks.
        """
        if self._prompt is self._confirmed or (self._searching and self._searching.is_alive()):
            return
        self._history = self._runtime.snapshot.harnesses[self._runtime.harness].get("history", "")
        transcript = self._session.transcript or self._transcript
        if self._prompt and self._history and transcript:
            self._searching = Thread(
                target=self._search, args=(self._prompt, transcript), daemon=True
            )
            self._searching.start()

    def lifts(self, hook: Offered, effect: Effect) -> bool:
        """Whether the user has lifted the hook that would have this effect."""
        prompt = self._prompt
        if prompt is None:
            return False
        entries = self._session.entries
        lifted = hooks_named(prompt.allowed, entries)
        about = {hook.enforces for hook in lifted} | {prompt.allowed}
        lessons = {entry.id for entry in entries if {entry.id, entry.name} & about}
        only_reminds = bool(effect.lessons) and set(effect.lessons) <= lessons
        if hook not in lifted and not only_reminds:
            return False
        self.confirm()
        if self._searching:
            self._searching.join(_CONFIRM_SECONDS)
        if self._confirmed is not prompt:
            self._tell(f"{hook.name} was not lifted: nothing shows that you typed that `allow:`.")
        return self._confirmed is prompt

    def point_out(self, hook: Offered) -> None:
        """After a hook's first denial, the user learns how to overrule it."""
        if hook.id not in self._pointed_out and self._prompt is None:
            self._pointed_out.add(hook.id)
            self._tell(f"{hook.name} stopped a call. `allow: {hook.name}` lifts it for one prompt.")

    def _search(self, prompt: Input, transcript: str) -> None:
        try:
            history = load_target(self._history)
            source = Source(Path(transcript))
            deadline = time.monotonic() + _SEARCH_SECONDS
            while self._prompt is prompt and time.monotonic() < deadline:
                with suppress(OSError):
                    records = heard(found.record for found in history.read(source))
                    if any(isinstance(r, Input) and _is_typed_copy(r, prompt) for r in records):
                        self._confirmed = prompt
                        return
                time.sleep(_POLL_SECONDS)
        except Exception as error:
            self._runtime.root.log_crash("reading a transcript for `allow:`", error)


def _is_typed_copy(stored: Input, prompt: Input) -> bool:
    is_recent = stored.at > prompt.at - _STAMPED_WITHIN
    is_typed = stored.human is True and not stored.agent
    return is_recent and is_typed and stored.allowed == prompt.allowed
