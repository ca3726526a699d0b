"""Codex's hook events, as records."""

from contextlib import suppress
from functools import cache, cached_property
from typing import TYPE_CHECKING

from rematch_codex.code_mode import INNER, next_id
from rematch_codex.vocabulary import (
    QUESTION_TOOL,
    asks_for_status,
    prompt_text,
    tool_call,
    typed_answers,
)
from rematch_core.api import (
    Abort,
    Answer,
    End,
    Event,
    Input,
    Json,
    LiveSession,
    Login,
    Reply,
    Request,
    Runtime,
    Start,
    ToolResult,
    TurnEnd,
)
from rematch_harness_kit.fields import text_of
from rematch_harness_kit.hooks import deny_unoffered_subagent, hook_output, run_hooks
from rematch_harness_kit.logins import note_login

if TYPE_CHECKING:
    from rematch_codex.clients import OffSwitch

#: Before the names of rendered subagents, which share one list with the user's own.
PREFIX = "rematch-"
_COMMON = ("hook_event_name", "session_id", "cwd", "transcript_path", "model")
#: The events that reach the child, with the fields that it needs. Naming an absent field fails the
#: hook, so `agent_id` cannot be among them: the call's `_meta` names the thread instead.
CHILD_EVENTS = {
    "SessionStart": (*_COMMON, "source"),
    "UserPromptSubmit": (*_COMMON, "turn_id", "prompt"),
    "PreToolUse": (*_COMMON, "turn_id", "tool_name", "tool_input", "tool_use_id"),
    "PostToolUse": (*_COMMON, "turn_id", "tool_response", "tool_use_id"),
    "Stop": (*_COMMON, "last_assistant_message"),
    "Interrupt": _COMMON,
    "SubagentStart": _COMMON,
}
_HOW_TO_APPROVE = (
    "Answer with `!rematch library approve NAME` or `!rematch library decline NAME`. "
    "`approve` shows all of an entry, and approves once you add `--yes`."
)
_COMMAND = "$rematch-status"
_HEADER_BYTES = 4096


def main(runtime: Runtime, arguments: list[str]) -> None:
    run_hooks(runtime, arguments, Translator(runtime).handle)


def _login_of(transcript: str) -> Login:
    # the child's start does not wait for psutil and TOML
    from rematch_codex.logins import session_login

    return session_login(transcript)


class Translator:
    """Codex starts a child for each thread, so one of these sees one agent."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._turn = ""
        self._prompted = False
        self._seen: Json = {}
        self._question = ""
        self._login = cache(_login_of)
        self._is_attended = cache(_is_attended)
        #: Our ids for scripts' calls that are running, by the host's.
        self._ids: dict[str, str] = {}

    def handle(self, payload: Json) -> Json:
        event = payload["hook_event_name"]
        thread = payload.get("agent_id") or payload.get("_meta", {}).get("threadId", "")
        agent = "" if thread == payload["session_id"] else thread
        transcript = "" if agent else payload.get("transcript_path") or ""
        session = self._runtime.session(payload["session_id"], payload["cwd"], transcript)
        if agent or event == "SessionEnd":
            self._switch.follow_session(session)
        elif event in ("SessionStart", "UserPromptSubmit"):
            self._switch.follow_client(session, source=payload.get("source", ""))
        if not agent:
            session.model = payload.get("model") or session.model
        if event in ("UserPromptSubmit", "PreToolUse") and payload["turn_id"] != self._turn:
            self._turn = payload["turn_id"]
            self._prompted = False
            self._seen = {}
        if event == "SessionStart":
            return _start(session, payload["source"])
        if event == "SubagentStart":
            return hook_output(event, Answer(offer=session.briefing(main=False)))
        if event == "UserPromptSubmit":
            if agent:
                return {}
            return self._prompt(session, prompt_text(payload["prompt"]))
        if event == "PreToolUse":
            answer = self._call(session, payload, agent)
            return hook_output(event, answer, "" if agent else self._notices(session))
        if event == "PostToolUse":
            return hook_output(event, session.handle(*self._result(payload, agent)))
        if event == "Stop":
            return self._stop(session, payload["last_assistant_message"] or "")
        if not agent:
            session.handle(Abort() if event == "Interrupt" else End())
        return {}

    @cached_property
    def _switch(self) -> "OffSwitch":
        from rematch_codex.clients import OffSwitch  # Codex's own start does not wait for psutil

        return OffSwitch(self._runtime)

    def _prompt(self, session: LiveSession, text: str) -> Json:
        if asks_for_status(text):  # blocking shows the reason, and calls no model
            return {"decision": "block", "reason": session.digest.show(_HOW_TO_APPROVE)}
        note_login(self._runtime.root, session, lambda: self._login(session.transcript))
        busy = self._prompted
        self._prompted = True
        # Only the rollout says whether a person or a schedule began the turn.
        prompt = Input(text=text or "[image]", how="busy" if busy else "typed", human=None)
        answer = session.handle(prompt, Request())
        return hook_output("UserPromptSubmit", answer, self._notices(session))

    def _notices(self, session: LiveSession, *, wait: bool = False) -> str:
        return session.notices.take(attended=self._is_attended(session.transcript), wait=wait)

    def _call(self, session: LiveSession, payload: Json, agent: str) -> Answer:
        given = payload["tool_input"]
        call = tool_call(
            payload["tool_name"], given if isinstance(given, dict) else {"input": given}
        )
        call.id = payload["tool_use_id"]
        call.agent = agent
        if call.id.startswith(INNER) and call.tool in ("shell", "edit", "write"):
            call.id = self._ids[payload["tool_use_id"]] = next_id(self._seen, self._turn, call)
        if call.tool == QUESTION_TOOL:
            self._question = call.id
        answer = session.handle(call)
        # Codex reads without asking, and takes "allow" only with a rewritten call
        answer.allow = False
        if call.tool == "task":
            deny_unoffered_subagent(session, answer, str(call.input.get("agent_type")), PREFIX)
        return answer

    def _result(self, payload: Json, agent: str) -> list[Event]:
        """It has no exit code, so whether the call failed is left to the rollout."""
        response = payload["tool_response"]
        output = text_of(response.get("content") if isinstance(response, dict) else response)
        result = ToolResult(
            id=self._ids.pop(payload["tool_use_id"], payload["tool_use_id"]),
            agent=agent,
            output=output,
        )
        if payload["tool_use_id"] == self._question and (
            answers := typed_answers(text_of(response))
        ):
            return [
                result,
                Input(agent=agent, text=answers, how="answer", human=None),
                Request(agent),
            ]
        return [result, Request(agent)]

    def _stop(self, session: LiveSession, reply: str) -> Json:
        answer = session.handle(Reply(text=reply), TurnEnd(model=session.model))
        output = hook_output("Stop", Answer(), self._notices(session, wait=True))
        if not answer.context:
            return output
        return output | {"decision": "block", "reason": "\n\n".join(answer.context)}


def _start(session: LiveSession, source: str) -> Json:
    answer = session.handle(Start(source=source if source in ("resume", "compact") else "startup"))
    news = session.digest.news(attended=_is_attended(session.transcript), command=_COMMAND)
    return hook_output("SessionStart", answer, news)


def _is_attended(transcript: str) -> bool:
    """`codex exec` prints no hook's message."""
    with suppress(OSError), open(transcript, "rb") as rollout:
        return b'"source":"exec"' not in rollout.readline(_HEADER_BYTES)
    return False
