"""One session of a host whose hooks give no call ids, name no model and miss the user's Esc."""

import time
from collections import defaultdict
from pathlib import Path

from rematch_core.api import (
    Abort,
    Answer,
    Event,
    History,
    LiveSession,
    Record,
    Reply,
    Request,
    Start,
    ToolCall,
    ToolResult,
    TurnEnd,
)
from rematch_harness_kit.call_ids import CallIds
from rematch_harness_kit.follower import Follower
from rematch_harness_kit.hooks import deny_unoffered_subagent

#: Before the names of our subagents, which such a host lists with the user's own.
SUBAGENT_PREFIX = "rematch-"
_CONTINUATION = "[rematch] "


def is_continuation(prompt: str) -> bool:
    """Whether it is what `turn_end` returned, which such a host submits and stores as a prompt."""
    return prompt.startswith(_CONTINUATION)


class HookedSession:
    """Call one method for each event. Those that return text return what to tell the model.

    The session starts with its first prompt, so the offer is stored with that, and is there again
    when the session is resumed.
    """

    def __init__(self, live: LiveSession, history: History, transcript: str) -> None:
        self.live = live
        # A resumed session's file may have another name than the one that its start gave.
        live.transcript = transcript
        self._follower = Follower(history, Path(transcript))
        self._ids = CallIds()
        #: For each agent: text that waits for an event that can carry it.
        self._held: defaultdict[str, list[str]] = defaultdict(list)
        self._prompted_at = 0.0

    def prompt(self, *records: Record) -> str:
        """`records` is what was submitted, if a person may have written it."""
        news = self._news()
        if not (self._prompted_at or self._follower.reply):
            news.insert(0, Start())  # otherwise the core takes the session for a resumed one
        self._prompted_at = time.time()
        self._handle("", *news, *records, Request())
        return self._take("")

    def call(self, call: ToolCall, subagent: str = "") -> Answer:
        """Heed `deny` and `allow`. `subagent` is the name of the one that the call would run."""
        self._ids.begin(call)
        answer = self._handle(call.agent, call)
        deny_unoffered_subagent(self.live, answer, subagent, SUBAGENT_PREFIX)
        if not answer.deny:
            return Answer(allow=answer.allow)
        # No hook fires after a call that was denied.
        told = self.result(call, ToolResult(output=answer.deny, error=True))
        return Answer(deny=f"{answer.deny}\n\n{told}".strip())

    def result(self, call: ToolCall, result: ToolResult) -> str:
        """`call` is made anew from the event, and only has to look like the first."""
        events: list[Event] = [] if call.agent else [*self._news()]
        result.id = self._ids.finish(call)
        result.agent = call.agent
        if result.id:
            events.append(result)
        self._handle(call.agent, *events, Request(call.agent))
        return self._take(call.agent)

    def turn_end(self, reply: str = "") -> str:
        """With text, the turn is to go on. Without a `reply`, the transcript's last is taken."""
        self._handle("", *self._news())
        stored = self._follower.turn_end
        end = TurnEnd(provider=stored.provider, model=stored.model)
        answer = self.live.handle(Reply(text=reply or self._follower.reply), end)
        return _CONTINUATION + "\n\n".join(answer.context) if answer.context else ""

    def _news(self) -> list[Record]:
        news = self._follower.news()
        self.live.model = self._follower.turn_end.model or self.live.model
        # An abort that was written late is not this turn's.
        return [r for r in news if not (isinstance(r, Abort) and r.at < self._prompted_at)]

    def _handle(self, agent: str, *events: Event) -> Answer:
        answer = self.live.handle(*events)
        self._held[agent] += filter(None, [answer.offer, *answer.context])
        return answer

    def _take(self, agent: str) -> str:
        return "\n\n".join(self._held.pop(agent, ()))
