"""The extension's events, as records. Each answer tells `extension.js` what to apply."""

import html
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from rematch_core.api import (
    Abort,
    Answer,
    End,
    Input,
    Json,
    LiveSession,
    Reply,
    Request,
    Runtime,
    Start,
    ToolCall,
    Traces,
    TurnEnd,
    UserCommand,
    session_key,
)
from rematch_harness_kit.fields import text_of
from rematch_harness_kit.logins import login_of_model, note_login
from rematch_harness_kit.pi_family import SHELL_MARKS
from rematch_harness_kit.pi_family.dialogs import Dialogs
from rematch_harness_kit.pi_family.files import enclosing_session, named_session
from rematch_harness_kit.pi_family.outputs import Outputs
from rematch_harness_kit.pi_family.prompts import Prompts
from rematch_harness_kit.pi_family.tool import TOOL, tool_text
from rematch_harness_kit.pi_family.vocabulary import tool_call, tool_result, typed_answers
from rematch_harness_kit.shim import serve_shim

_WITH_NOTICES = ("message_end", "tool_call", "agent_before_settle", "session_stop")


def main(runtime: Runtime, arguments: list[str]) -> None:
    """The `live` target of Pi and omp."""
    serve_shim(runtime.root, Translator(runtime).handle)


@dataclass
class Agent:
    """A main agent or a subagent. The host gives each a session of its own; rematch does not."""

    session: LiveSession
    #: Empty for the main agent.
    name: str
    prompts: Prompts
    outputs: Outputs = field(default_factory=Outputs)
    #: The host's latest `ctx`, and the message that the model last finished.
    place: Json = field(default_factory=dict)
    reply: Json = field(default_factory=dict)
    #: The offer in this run's system prompt, once known, and the skills that the host lists there
    #: by itself.
    briefing: str | None = None
    listed: list[str] = field(default_factory=list)


class Translator:
    """Turns the extension's events into records, and answers into the host's terms."""

    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self._agents: dict[str, Agent] = {}
        self._main: LiveSession | None = None
        self._ended: set[str] = set()
        #: A model started this host. The variables show that even when its own host is not traced.
        self._unattended = any(name in os.environ for name in SHELL_MARKS.values())
        self._handlers: dict[str, Callable[[Agent, Json], Json | None]] = {
            **dict.fromkeys(("session_start", "session_switch", "session_branch"), self._start),
            "session_shutdown": self._end,
            "session_compact": self._compacted,
            "input": lambda agent, event: agent.prompts.expect(event),
            "user_bash": self._user_bash,
            "before_agent_start": self._brief,
            "context": self._request,
            "message_end": self._message,
            "tool_call": self._call,
            "tool_execution_end": self._result,
            **dict.fromkeys(("agent_before_settle", "session_stop"), self._turn_end),
            "command": self._command,
            "choice": lambda agent, event: self._dialogs(agent).choose(
                event.get("choice"), event["state"]
            ),
            "tool": self._tool,
            "notices": self._notices,
        }

    def handle(self, message: Json) -> Json:
        event = message["event"]
        agent = self._agent(message["place"])
        answer = self._handlers[event["type"]](agent, event)
        # omp reports the last of a stopped run after the shutdown, which must not reopen the
        # session.
        if (
            event["type"] not in ("session_shutdown", "notices")
            and agent.session.key in self._ended
        ):
            agent.session.handle(End())
        answer = answer or {}
        if event["type"] in _WITH_NOTICES:
            answer |= self._notices(agent, event)
        return answer

    def check_call(self, session: LiveSession, call: ToolCall, answer: Answer) -> None:
        """For a host that has reasons of its own to deny a call."""

    def _agent(self, place: Json) -> Agent:
        agent = self._agents.get(place["id"])
        if agent is None:
            session, name = self._owner(place)
            agent = self._agents[place["id"]] = Agent(
                session, name, Prompts(unattended=self._unattended)
            )
        agent.place = place
        if not agent.name:
            self._main = agent.session
            agent.session.marks_untyped = True
            agent.session.cwd = place["cwd"]
            agent.session.model = place.get("model") or agent.session.model
        return agent

    def _owner(self, place: Json) -> tuple[LiveSession, str]:
        file = place.get("file") or ""
        owner, transcript = enclosing_session(Path(file))
        if owner:
            # A subagent may work in a folder of its own, which must not move the session.
            cwd = self._agents[owner].session.cwd if owner in self._agents else place["cwd"]
            return self.runtime.session(owner, cwd, transcript), Path(file).stem
        # its parent saves no file, or one under a name of the user's
        if place.get("subagent") and self._main:
            return self._main, Path(file).stem or place["id"]
        return self.runtime.session(place["id"], place["cwd"], file), ""

    def _start(self, agent: Agent, event: Json) -> Json:
        if agent.name:
            return {}
        # omp ends no session when it moves to another.
        if (previous := self._agents.get(event.get("previous", ""))) and previous is not agent:
            self._end(previous, event)
        self._ended.discard(agent.session.key)
        is_new = not Traces(self.runtime.root).part(agent.session.key).exists()
        agent.session.handle(Start(source="resume" if event["resumed"] else "startup"))
        if is_new and event.get("parent"):
            self._inherit_vetoes(agent.session, named_session(event["parent"]))
        greeting = self._dialogs(agent, ("tui",)).greet()
        return greeting | ({"tool": TOOL} if agent.session.active else {})

    def _inherit_vetoes(self, fork: LiveSession, parent: str) -> None:
        """A fork copies its parent's prompts, and only the parent's trace knows which
        of them nobody typed.
        """
        records = Traces(self.runtime.root).read(session_key(self.runtime.harness, parent))
        fork.handle(
            *(
                Input(at=r.at, text=r.text, human=False)
                for r in records
                if isinstance(r, Input) and r.human is False
            )
        )

    def _end(self, agent: Agent, event: Json) -> None:
        del self._agents[agent.place["id"]]
        if not agent.name:
            self._ended.add(agent.session.key)
            agent.session.handle(End())

    def _user_bash(self, agent: Agent, event: Json) -> None:
        agent.session.handle(UserCommand(text=f"!{event['command']}"))

    def _brief(self, agent: Agent, event: Json) -> Json:
        # Hosts scan their skill folders once, and only the prompt shows what this run found there.
        prompt = event["systemPrompt"]
        prompt = html.unescape(prompt if isinstance(prompt, str) else "\n".join(prompt))
        skills = [entry for entry in agent.session.entries if entry.folder]
        agent.listed = [
            entry.id for entry in skills if entry.name in prompt and entry.description in prompt
        ]
        agent.briefing = agent.session.briefing(main=not agent.name, listed=agent.listed)
        return {"briefing": agent.briefing}

    def _request(self, agent: Agent, event: Json) -> Json:
        session = agent.session
        modes = self.runtime.snapshot.modes
        if event.get("route") and not agent.name:
            note_login(self.runtime.root, session, lambda: login_of_model(event["route"]))
        request = Request(agent.name)
        positions = list[int]()
        if any(
            "rewrite-request" in modes[entry.hook["mode"]]["needs"]
            for entry in session.entries
            if entry.hook
        ):
            if missing := agent.outputs.missing(event["outline"], event.get("bodies", {})):
                return {"send": missing}
            request, positions = agent.outputs.request(event["outline"], agent.name)
        prompts = [] if agent.name else agent.prompts.unanswered(event["recent"])
        answer = session.handle(*prompts, request)
        return {
            "tell": "\n\n".join(filter(None, [self._late_offer(agent), *answer.context])),
            "rewrites": {positions[index]: text for index, text in answer.rewrites.items()},
        }

    def _late_offer(self, agent: Agent) -> str:
        """What arrived after this run's system prompt was built, as it can before a
        steer or a follow-up.
        """
        now = agent.session.briefing(main=not agent.name, listed=agent.listed)
        if agent.briefing is None or now == agent.briefing:
            return ""
        told = set(agent.briefing.split("\n"))
        return "\n".join(line for line in now.split("\n") if line not in told).strip()

    def _message(self, agent: Agent, event: Json) -> None:
        message = event["message"]
        if agent.name:
            return
        if message["role"] != "assistant":
            if inputs := agent.prompts.of(message):
                agent.reply = {}
                agent.session.handle(*inputs)
            return
        if text := text_of(message["content"]):
            agent.session.handle(Reply(text=text))
        if message.get("stopReason") == "aborted" != agent.reply.get("stopReason"):
            agent.session.handle(Abort())
        agent.reply = message

    def _call(self, agent: Agent, event: Json) -> Json:
        call = tool_call(event["toolName"], event.get("input"), event["toolCallId"], agent.name)
        answer = agent.session.handle(call)
        self.check_call(agent.session, call, answer)
        return {"deny": answer.deny, "tell": "\n\n".join(answer.context)}

    def _compacted(self, agent: Agent, event: Json) -> None:
        if not agent.name:
            agent.session.handle(Start(source="compact"))

    def _result(self, agent: Agent, event: Json) -> None:
        agent.session.handle(
            tool_result(event["toolCallId"], event.get("content"), event.get("isError"), agent.name)
        )
        if answers := typed_answers(event):
            agent.session.handle(Input(agent=agent.name, text=answers, how="answer", human=None))

    def _turn_end(self, agent: Agent, event: Json) -> Json:
        if agent.name or agent.reply.get("stopReason") in ("aborted", "error"):
            return {}
        end = TurnEnd(provider=agent.reply.get("provider", ""), model=agent.reply.get("model", ""))
        return {"tell": "\n\n".join(agent.session.handle(end).context)}

    def _command(self, agent: Agent, event: Json) -> Json:
        if agent.name or self._unattended:
            return {"notice": "/rematch is for the user, not for an agent."}
        return self._dialogs(agent).command(event["argument"].strip())

    def _notices(self, agent: Agent, event: Json) -> Json:
        """With `poll`, the extension asks again in a moment."""
        if agent.name or agent.place.get("mode") not in ("tui", "rpc"):
            return {}
        notices = agent.session.notices
        lines = notices.take(attended=agent.place["mode"] == "tui")
        return {"lines": lines, "poll": notices.expected}

    def _tool(self, agent: Agent, event: Json) -> Json:
        return {
            "text": tool_text(
                agent.session, self.runtime.root, str(event["input"].get("name") or "")
            )
        }

    def _dialogs(self, agent: Agent, modes: tuple[str, ...] = ("tui", "rpc")) -> Dialogs:
        can_ask = agent.place.get("mode") in modes and not (self._unattended or self.runtime.nested)
        return Dialogs(
            agent.session,
            self.runtime.root,
            harness=self.runtime.harness,
            can_ask=can_ask,
            screen=agent.place.get("screen"),
        )
