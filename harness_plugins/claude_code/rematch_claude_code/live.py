"""Claude Code's hook events, as records."""

import json
import os
import re
from functools import cache
from typing import Any

from rematch_claude_code.vocabulary import (
    PREFIX,
    QUESTION_TOOL,
    REJECTED,
    is_host_text,
    is_slash_command,
    rejection_reason,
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
    UserCommand,
)
from rematch_harness_kit.fields import text_of
from rematch_harness_kit.hooks import deny_unoffered_subagent, hook_output, run_hooks
from rematch_harness_kit.logins import note_login

_COMMON = ("hook_event_name", "session_id", "cwd", "transcript_path", "agent_id", "model")
#: The events that reach the child, with the fields that it needs. PostToolUse is left out because
#: PostToolBatch says the same, and is the only event that shows a rejection's reason.
CHILD_EVENTS = {
    "UserPromptSubmit": (*_COMMON, "prompt", "prompt_id"),
    "UserPromptExpansion": (*_COMMON, "command_name", "command_args"),
    "PreToolUse": (*_COMMON, "tool_name", "tool_input", "tool_use_id"),
    "PostToolUseFailure": (*_COMMON, "tool_use_id", "error", "is_interrupt"),
    "PostToolBatch": (*_COMMON, "tool_calls"),
    "Stop": (*_COMMON, "last_assistant_message"),
    "Interrupt": _COMMON,
    "SubagentStart": _COMMON,
}
#: The child is not running yet, or any more, for these.
COMMAND_EVENTS = ("SessionStart", "SessionEnd")
_REFUSED = ("<tool_use_error>", "PreToolUse:")
_COMMAND = f"/{PREFIX}rematch"
_HOW_TO_APPROVE = (
    f"Answer with `{_COMMAND}-approve NAME` or `{_COMMAND}-decline NAME`. "
    "What you have not seen is shown first."
)


def main(runtime: Runtime, arguments: list[str]) -> None:
    run_hooks(runtime, arguments, Translator(runtime).handle)


def _unpacked(value: Any) -> Any:
    """`mcp_tool` hooks pass objects as JSON strings."""
    if not isinstance(value, str):
        return value
    return json.loads(value or "{}")


def _login_in(folder: str) -> Login:
    # the hooks for a session's start and end do without it
    from rematch_claude_code.logins import session_login

    return session_login(folder)


def _provider() -> str:
    from rematch_claude_code.logins import destination

    return destination(os.environ)[0]


class Translator:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._turn = ""
        self._failed: set[str] = set()
        self._login = cache(_login_in)

    def handle(self, payload: Json) -> Json:
        event = payload["hook_event_name"]
        session = self._runtime.session(
            payload["session_id"], payload["cwd"], payload.get("transcript_path", "")
        )
        agent = payload.get("agent_id", "")
        if not agent:
            session.model = payload.get("model") or session.model
        if event == "SessionStart":
            return _start(session, payload["source"])
        if event == "UserPromptExpansion":
            return _user_command(session, payload["command_name"], payload["command_args"].strip())
        if event == "PreToolUse":
            answer = _call(session, payload, agent)
            return hook_output(event, answer, _notices(session, event, agent))
        if event == "UserPromptSubmit":
            note_login(self._runtime.root, session, lambda: self._login(session.project.top))
        if event == "SubagentStart":
            return hook_output(event, Answer(offer=session.briefing(main=False)))
        answer = session.handle(*self._events(event, payload, agent))
        return hook_output(event, answer, _notices(session, event, agent))

    def _events(self, event: str, payload: Json, agent: str) -> list[Event]:
        if event == "UserPromptSubmit":
            return self._prompt(payload["prompt"].strip(), payload["prompt_id"])
        if event == "PostToolUseFailure":
            self._failed.add(payload["tool_use_id"])
            error = payload["is_interrupt"] not in (True, "true")
            return [
                ToolResult(
                    id=payload["tool_use_id"], agent=agent, output=payload["error"], error=error
                )
            ]
        if event == "PostToolBatch":
            results = [
                record
                for call in _unpacked(payload["tool_calls"])
                for record in self._result(call, agent)
            ]
            return [*results, Request(agent)]
        if event == "Stop":
            return [
                Reply(text=payload["last_assistant_message"]),
                TurnEnd(provider=_provider(), model=payload["model"]),
            ]
        if event == "Interrupt":
            return [Abort()]
        if event != "SessionEnd":
            return []
        return [End()]

    def _prompt(self, text: str, turn: str) -> list[Event]:
        busy = turn == self._turn
        self._turn = turn
        if is_host_text(text) or text.startswith(f"/{PREFIX}"):
            return []
        if is_slash_command(text):
            return [
                UserCommand(text=text),
                Input(text=text, how="command", human=None, counted=False),
                Request(),
            ]
        # A prompt that the model scheduled looks exactly like a typed one here.
        return [Input(text=text, how="busy" if busy else "typed", human=None), Request()]

    def _result(self, call: Json, agent: str) -> list[Event]:
        call_id = call["tool_use_id"]
        text = text_of(call.get("tool_response"))
        if call_id in self._failed:
            self._failed.remove(call_id)
            return []
        if text.startswith(REJECTED) and (reason := rejection_reason(text)):
            return [
                ToolResult(id=call_id, agent=agent),
                Abort(),
                Input(text=reason, how="rejection", human=None),
            ]
        result = ToolResult(id=call_id, agent=agent, output=text, error=text.startswith(_REFUSED))
        if call.get("tool_name") == QUESTION_TOOL and (
            answers := _answers(call["tool_input"], text)
        ):
            return [result, Input(agent=agent, text=answers, how="answer", human=None)]
        return [result]


def _answers(arguments: Json, result: str) -> str:
    """Here the answers are only in the text for the model, as `"question"="answer"`."""
    answers = {}
    for question in arguments.get("questions") or ():
        rest = result.partition(f'"{question["question"]}"="')[2]
        answers[question["question"]] = re.split(
            r'"(?:, "|\. | selected preview:| (?:user )?notes:)', rest
        )[0]
    return typed_answers(arguments | {"answers": answers})


def _is_attended() -> bool:
    """Claude Code 2.1.358 tells command hooks, but gives the child only its entry point."""
    if attended := os.environ.get("CLAUDE_CODE_SESSION_ATTENDED"):
        return attended == "1"
    return not os.environ.get("CLAUDE_CODE_ENTRYPOINT", "sdk").startswith("sdk")


def _notices(session: LiveSession, event: str, agent: str) -> str:
    """Only on events whose message the user sees."""
    if agent or event not in ("UserPromptSubmit", "PreToolUse", "Stop"):
        return ""
    return session.notices.take(attended=_is_attended(), wait=event == "Stop")


def _start(session: LiveSession, source: str) -> Json:
    answer = session.handle(Start(source=source if source in ("resume", "compact") else "startup"))
    news = session.digest.news(attended=_is_attended(), command=_COMMAND)
    return hook_output("SessionStart", answer, news)


def _call(session: LiveSession, payload: Json, agent: str) -> Answer:
    call = tool_call(
        payload["tool_name"], _unpacked(payload["tool_input"]), payload["tool_use_id"], agent
    )
    answer = session.handle(call)
    if call.tool == "task":
        deny_unoffered_subagent(session, answer, str(call.input.get("subagent_type")), PREFIX)
    return answer


def _user_command(session: LiveSession, command: str, argument: str) -> Json:
    """This event fires only for a command that a person typed.

    Blocking it shows the reason and calls no model.
    """
    action = {"rematch-approve": session.digest.approve, "rematch-decline": session.digest.decline}
    name = command.removeprefix(PREFIX)
    if not command.startswith(PREFIX) or name not in ("rematch", *action):
        return {}
    if argument and name in action:
        return {"decision": "block", "reason": action[name](argument)}
    return {"decision": "block", "reason": session.digest.show(_HOW_TO_APPROVE)}
