"""Copilot CLI's hook events, as records."""

import re

from rematch_copilot.history import HISTORY, transcript_of
from rematch_copilot.logins import login_of
from rematch_copilot.vocabulary import submission, tool_call, tool_result
from rematch_core.api import End, Input, Json, Record, Runtime, ToolCall
from rematch_harness_kit.hooked_session import HookedSession, is_continuation
from rematch_harness_kit.logins import note_login
from rematch_harness_kit.relay import HostProcess, run_relayed

EVENTS = (
    *("sessionStart", "userPromptSubmitted", "preToolUse", "postToolUse", "postToolUseFailure"),
    *("subagentStart", "agentStop", "sessionEnd"),
)
#: No event of the host's: `doctor` sends it.
PROBE_EVENT = "probe"
_HEADLESS_OPTIONS = {"-p", "--prompt", "--acp", "--server", "--headless"}
_SKILL = re.compile(r'The user explicitly invoked the "(/[^"]+)" skill\.')
_SKILL_ARGUMENTS = re.compile(r"\nARGUMENTS: (.*)\n</skill-context>", re.DOTALL)


def main(runtime: Runtime, arguments: list[str]) -> None:
    run_relayed(runtime, arguments, Translator)


class Translator:
    def __init__(self, runtime: Runtime, host: HostProcess) -> None:
        self._runtime = runtime
        self._attended = host.is_attended(_HEADLESS_OPTIONS)
        # The host keeps its provider's variables from hooks.
        environment = host.environment
        self._login = login_of(environment) if environment else None
        self._sessions: dict[str, HookedSession] = {}
        self._ended: set[str] = set()
        #: The session of each subagent, whose events carry its own id in place of that.
        self._owners: dict[str, str] = {}

    def handle(self, event: str, payload: Json) -> list[Json]:
        if "hook_event_name" in payload or "hookEventName" in payload:
            return []  # VS Code's own agent reads the same folder of hooks
        if event == "sessionEnd":
            self._end(payload["sessionId"])
            return []
        session = self._session(payload)
        if event == "sessionStart":
            return _notice(session.live.digest.news(attended=self._attended))
        if event == PROBE_EVENT:
            return _notice(session.live.digest.heading())
        output = self._answer(event, payload, session)
        if "agentId" in payload:
            return [output]
        lines = session.live.notices.take(attended=self._attended, wait=event == "agentStop")
        return [*_notice(lines), output]

    def close(self) -> None:
        for session_id in self._sessions:
            self._end(session_id)

    def _end(self, session_id: str) -> None:
        """The session is kept, since an editor's goes on after this."""
        if session_id in self._sessions and session_id not in self._ended:
            self._ended.add(session_id)
            self._sessions[session_id].live.handle(End())

    def _session(self, payload: Json) -> HookedSession:
        parent: str = payload.get("parentAgentId") or payload["sessionId"]
        session_id = self._owners.get(parent, parent)
        if "agentId" in payload:
            self._owners[payload["agentId"]] = session_id
        self._ended.discard(session_id)
        if session_id not in self._sessions:
            live = self._runtime.session(session_id, payload["cwd"])
            transcript = transcript_of(session_id)
            self._sessions[session_id] = HookedSession(live, HISTORY, str(transcript))
        self._sessions[session_id].live.cwd = payload["cwd"]
        return self._sessions[session_id]

    def _answer(self, event: str, payload: Json, session: HookedSession) -> Json:
        agent = payload.get("agentId", "")
        if "toolName" in payload:
            call = tool_call(payload["toolName"], payload["toolArgs"])
            call.agent = agent
            if event == "preToolUse":
                return _decision(session, call)
            return _result(session, call, payload)
        if event == "subagentStart":
            return _context(session.live.briefing(main=False))
        if agent:  # its prompt is the main agent's, and its stop is not the turn's
            return {}
        if event == "userPromptSubmitted":
            return self._prompt(session, payload["prompt"].strip())
        reason = session.turn_end()
        return {"decision": "block", "reason": reason} if reason else {}

    def _prompt(self, session: HookedSession, prompt: str) -> Json:
        if is_continuation(prompt):
            return {}
        if login := self._login:
            note_login(self._runtime.root, session.live, lambda: login)
        return _context(session.prompt(*_submitted(prompt)))


def _submitted(prompt: str) -> list[Record]:
    if prompt.startswith("<system_notification>"):
        return []
    if skill := _SKILL.match(prompt):
        arguments = _SKILL_ARGUMENTS.search(prompt)
        prompt = f"{skill[1]} {arguments[1]}" if arguments else skill[1]
    # A scheduled prompt, or another hook's words, look typed here.
    return submission(Input(text=prompt, human=None))


def _decision(session: HookedSession, call: ToolCall) -> Json:
    subagent = str(call.input.get("agent_type")) if call.tool == "task" else ""
    answer = session.call(call, subagent)
    if answer.deny:
        return {"permissionDecision": "deny", "permissionDecisionReason": answer.deny}
    return {"permissionDecision": "allow"} if answer.allow else {}


def _result(session: HookedSession, call: ToolCall, payload: Json) -> Json:
    failed = "toolResult" not in payload
    text = payload["error"] if failed else payload["toolResult"]["textResultForLlm"]
    return _context(session.result(call, tool_result(text, failed=failed)))


def _context(text: str) -> Json:
    return {"additionalContext": text} if text else {}


def _notice(text: str) -> list[Json]:
    """A line of progress stays in the timeline, and the model never sees it."""
    return [{"type": "progress", "message": text}] if text else []
