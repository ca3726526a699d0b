"""One OpenCode session's hooks and bus events, as records.

A subagent's thread writes to its top parent's session.
"""

import html
import os

from rematch_core.api import (
    Abort,
    Answer,
    Input,
    Json,
    LiveSession,
    Output,
    Reply,
    Request,
    Start,
    TurnEnd,
)
from rematch_harness_kit.fields import digest_of
from rematch_harness_kit.hooks import deny_unoffered_subagent
from rematch_opencode import vocabulary as words
from rematch_opencode.settings import AGENT_PREFIX
from rematch_opencode.vocabulary import seconds

_TITLE_PROMPT = "You are a title generator"


def _hidden(texts: list[str]) -> list[Json]:
    return [{"type": "text", "text": "\n\n".join(texts), "synthetic": True}]


class Thread:
    """Each public method takes the session and a message from the shim, and returns the answer."""

    def __init__(self, agent: str, *, new: bool) -> None:
        self._agent = agent
        self._new = new and not agent
        #: Who is to carry on if a hook has more to say at the end of the turn.
        self._speaker: Json = {}
        #: The latest assistant message of this turn, and what it said.
        self._message: Json = {}
        self._said = ""
        self._stopped = ""
        #: The record id of each call that has yet to end, by the provider's id.
        self._calls: dict[str, str] = {}
        #: The slash command, as typed, whose template is the next prompt.
        self._command = ""
        self._compacting = False

    def command(self, session: LiveSession, message: Json) -> Json:
        """The next prompt is a command's template, which the database cannot tell from
        typed text.
        """
        self._command = f"/{message.get('command', '')} {message.get('arguments') or ''}".strip()
        return {}

    def prompt(self, session: LiveSession, message: Json) -> Json:
        info = message["info"]
        command = self._command
        self._command = ""
        self._compacting = False
        if self._agent:
            return {}
        session.model = info["model"]["modelID"]
        self._speaker = {"agent": info["agent"], "model": info["model"]}
        if variant := info["model"].get("variant"):
            self._speaker["variant"] = variant
        if self._new:
            self._new = False
            session.handle(Start(at=seconds(info, "created")))
        if text := words.prompt_text(message["parts"]):
            typed = Input(at=seconds(info, "created"), text=text, human=False if command else None)
            if self._message and not seconds(self._message, "completed"):
                typed.how = "busy"
            else:
                typed.how = "typed"
            session.handle(typed)
        if len(command) > 1:
            # The database holds only the template, so this is the one record of what was typed.
            at = seconds(info, "created")
            session.handle(
                Input(id=digest_of(at, command), at=at, text=command, how="command", counted=False)
            )
        return {}

    def call(self, session: LiveSession, message: Json) -> Json:
        call = words.tool_call(message["tool"], message.get("args", {}), session.cwd)
        wanted = str(call.input.get("subagent_type", "")) if call.tool == "task" else ""
        answer = Answer()
        # A subagent that the user starts with a command comes under its part's id, which the
        # database does not repeat.
        if not (wanted and message["callID"].startswith("prt_")):
            call.id = self._calls[message["callID"]] = words.call_id(
                self._message, message["callID"]
            )
            call.agent = self._agent
            cwd = session.cwd
            if call.tool == "shell":  # the guard resolves a command's paths from here
                session.cwd = os.path.normpath(
                    os.path.join(cwd, str(call.input.get("workdir") or ""))
                )
            answer = session.handle(call)
            session.cwd = cwd
        deny_unoffered_subagent(session, answer, wanted, AGENT_PREFIX)
        return {"deny": answer.deny, "tell": "\n\n".join(answer.context)}

    def compacting(self, session: LiveSession, message: Json) -> Json:
        """The next request is for a summary, and gets nothing added."""
        self._compacting = True
        if not self._agent:
            session.handle(Start(source="compact"))
        return {}

    def request(self, session: LiveSession, message: Json) -> Json:
        if self._compacting:
            return {}
        turn = 0
        places = []
        outputs = []
        for number, item in enumerate(message["messages"]):
            turn += item["role"] == "user" and bool(words.prompt_text(item["parts"]))
            for index, part in enumerate(item["parts"]):
                if isinstance(part.get("output"), str):
                    places.append((number, index))
                    outputs.append(Output(part["output"], turn))
        answer = session.handle(Request(self._agent, outputs, turn))
        rewrites = [(*places[index], text) for index, text in answer.rewrites.items()]
        return {"rewrites": rewrites, "parts": _hidden(answer.context) if answer.context else None}

    def system(self, session: LiveSession, message: Json) -> Json:
        prompt = html.unescape("\n".join(message["system"]))
        if prompt.startswith(_TITLE_PROMPT):
            return {}
        if self._compacting:
            self._compacting = False
            return {}
        # The host scans its skill folders, and other hosts', only once, so its own list says what
        # it has.
        listed = [
            e.id
            for e in session.entries
            if f"<name>{e.name}</name>" in prompt and e.description in prompt
        ]
        return {"append": session.briefing(main=not self._agent, listed=listed)}

    def message_updated(self, session: LiveSession, message: Json) -> Json:
        info = message["info"]
        if info["id"] != self._message.get("id"):
            self._said = ""
        self._message = info
        if words.is_aborted(info) and seconds(info, "completed") and not self._agent:
            self._stop(session, info["id"], seconds(info, "completed"))
        return {}

    def part_updated(self, session: LiveSession, message: Json) -> Json:
        part = message["part"]
        if part["type"] == "text" and part["messageID"] == self._message.get("id"):
            self._said = part["text"]
        # A settled part is sent again when it changes, and the user's own `!command` was never a
        # call.
        elif (
            part["type"] == "tool"
            and words.is_settled(part)
            and (call := self._calls.pop(part["callID"], ""))
        ):
            result = words.tool_result(part)
            result.id = call
            result.agent = self._agent
            session.handle(result)
            if answers := words.typed_answers(part):
                session.handle(
                    Input(at=result.at, agent=self._agent, text=answers, how="answer", human=None)
                )
            if words.is_rejected(part):
                self._stop(session, part["messageID"], result.at)
            if reason := words.rejection_reason(part):
                session.handle(
                    Input(at=result.at, agent=self._agent, text=reason, how="rejection", human=None)
                )
        return {}

    def idle(self, session: LiveSession, message: Json) -> Json:
        info = self._message
        self._message = {}
        if self._agent or not words.ends_turn(info):
            return {}
        at = seconds(info, "completed")
        answer = session.handle(
            Reply(at=at, text=self._said),
            TurnEnd(at=at, provider=info["providerID"], model=info["modelID"]),
        )
        if not answer.context:
            return {}
        return {"prompt": self._speaker | {"parts": _hidden(answer.context)}}

    def notices(self, session: LiveSession, message: Json) -> Json:
        """With `poll`, the plugin asks again in a moment."""
        if self._agent:
            return {}
        answer: Json = {"poll": session.notices.expected}
        if lines := session.notices.take(attended=True):
            parts = [{"type": "text", "text": lines, "ignored": True}]
            answer["message"] = self._speaker | {"noReply": True, "parts": parts}
        return answer

    def _stop(self, session: LiveSession, message_id: str, at: float) -> None:
        if self._stopped != message_id:
            self._stopped = message_id
            session.handle(Abort(at=at, agent=self._agent))
