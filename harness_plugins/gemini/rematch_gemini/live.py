"""Gemini CLI's hook events, as records."""

import os
from pathlib import Path

from rematch_core.api import End, Input, Json, LiveSession, Root, Runtime, ToolCall
from rematch_gemini import NAME
from rematch_gemini.history import HISTORY, lasting_file, session_id_in
from rematch_gemini.logins import login_of
from rematch_gemini.vocabulary import submitted_text, tool_call, tool_result
from rematch_harness_kit.fields import text_of
from rematch_harness_kit.hooked_session import HookedSession, is_continuation
from rematch_harness_kit.logins import note_login
from rematch_harness_kit.offer_copy import OfferCopy
from rematch_harness_kit.relay import HostProcess, run_relayed

EVENTS = ("SessionStart", "BeforeAgent", "BeforeTool", "AfterTool", "AfterAgent", "SessionEnd")
#: Our commands expand to this, then an action and its argument.
COMMAND = "rematch-command:"
#: A file in the adapter's folder. It is there once a session has run with `--acp`.
ACP_SEEN = "acp-seen"
NO_TOOL_HOOKS = (
    "When an editor runs Gemini CLI (--acp), it fires no hook for tool calls. Lessons are offered "
    "and learned there, but rematch denies no call and checks none."
)
_HOW_TO_APPROVE = "Answer with `/rematch-approve NAME` or `/rematch-decline NAME`."
_ACP_OPTIONS = {"--acp", "--experimental-acp"}
_HEADLESS_OPTIONS = {"-p", "--prompt", *_ACP_OPTIONS}


def main(runtime: Runtime, arguments: list[str]) -> None:
    run_relayed(runtime, arguments, Translator)


class Translator:
    def __init__(self, runtime: Runtime, host: HostProcess) -> None:
        self._runtime = runtime
        self._attended = host.is_attended(_HEADLESS_OPTIONS)
        self._under_acp = host.has_option(_ACP_OPTIONS)
        self._chats: dict[str, Chat] = {}

    def handle(self, event: str, payload: Json) -> Json:
        if event == "SessionStart":
            # Context that is given here is dropped on resuming, so the offer waits for a prompt.
            session = self._runtime.session(payload["session_id"], payload["cwd"])
            return _notice(session.digest.news(attended=self._attended, command="/rematch"))
        transcript = payload.get("transcript_path", "")
        session_id = session_id_in(Path(transcript)) or payload["session_id"]
        if event == "SessionEnd":
            if chat := self._chats.pop(session_id, None):  # it comes up to three times
                chat.end()
            return {}
        if session_id not in self._chats:
            live = self._runtime.session(session_id, payload["cwd"])
            if transcript:
                transcript = str(lasting_file(Path(transcript), session_id))
            self._chats[session_id] = Chat(self._runtime.root, live, transcript, self._under_acp)
        chat = self._chats[session_id]
        output = chat.handle(event, payload)
        # With a denial, the host would show the message in place of the reason.
        if event != "BeforeTool" and "decision" in output:
            return output
        lines = chat.live.notices.take(attended=self._attended, wait=event == "AfterAgent")
        return output | _notice(lines)

    def close(self) -> None:
        for chat in self._chats.values():
            chat.end()


class Chat:
    def __init__(self, root: Root, live: LiveSession, transcript: str, under_acp: bool) -> None:
        self._root = root
        self.live = live
        self._session = HookedSession(live, HISTORY, transcript)
        # `read_file` refuses any path outside the workspace and the project's temporary folder.
        # The host deletes the session's part of that with the chat.
        temporary = Path(transcript).parent.parent if transcript else root.run
        self._copy = OfferCopy(root, temporary / Path(live.key).name)
        self._under_acp = under_acp
        self._submitted = ""
        #: The subagents that are running. Events do not say whose a call is.
        self._subagents: list[str] = []

    def handle(self, event: str, payload: Json) -> Json:
        if event == "BeforeAgent":
            return self._prompt(payload["prompt"].strip())
        if event == "AfterAgent":
            return self._turn_end(continued=payload["stop_hook_active"])
        call = tool_call(payload["tool_name"], payload["tool_input"])
        if self._subagents and call.tool != "task":
            call.agent = self._subagents[-1]
        if event == "BeforeTool":
            return self._call(call)
        return self._result(call, payload["tool_response"])

    def end(self) -> None:
        self.live.handle(End())
        self._copy.remove()

    def _prompt(self, prompt: str) -> Json:
        if prompt.startswith(COMMAND):
            return {"decision": "deny", "reason": _user_command(self.live, prompt)}
        self._submitted = submitted_text(prompt)
        if is_continuation(prompt):
            return {}
        self._subagents.clear()
        note_login(self._root, self.live, lambda: login_of(os.environ, self.live.cwd))
        text = self._submitted
        # A command's expansion, or another hook's words, look typed here.
        typed = [Input(text=text, human=None)] if text else []
        told = self._session.prompt(*typed)
        self._copy.update(self.live)
        return self._context((told + self._warning()).strip())

    def _turn_end(self, *, continued: bool) -> Json:
        if continued and self._submitted:
            # Only now is it known that another tool's hook wrote the last prompt.
            self.live.handle(Input(text=self._submitted, how="busy", human=False))
        return self._denial(self._session.turn_end())

    def _call(self, call: ToolCall) -> Json:
        subagent = str(call.input.get("agent_name")) if call.tool == "task" else ""
        answer = self._session.call(call, subagent)
        if subagent and not answer.deny:
            self._subagents.append(call.id)
        return self._denial(answer.deny)

    def _result(self, call: ToolCall, response: Json) -> Json:
        if call.tool == "task" and self._subagents:
            self._subagents.pop()
        text = text_of(response.get("llmContent"))
        result = tool_result("", text, failed=bool(response.get("error")))
        return self._context(self._session.result(call, result))

    def _denial(self, reason: str) -> Json:
        """Of a call or, at the end of a turn, of stopping."""
        return {"decision": "deny", "reason": self._readable(reason)} if reason else {}

    def _context(self, text: str) -> Json:
        return {"hookSpecificOutput": {"additionalContext": self._readable(text)}} if text else {}

    def _readable(self, text: str) -> str:
        self._copy.update(self.live)
        return self._copy.redirect(text)

    def _warning(self) -> str:
        """An editor is shown no hook's message, so the first time the agent has to say it."""
        seen = self._root.harness(NAME) / ACP_SEEN
        if not (self._under_acp and self.live.active) or seen.exists():
            return ""
        seen.touch()
        return f"\n\nPass this note from rematch on to the user, once: {NO_TOOL_HOOKS}"


def _notice(text: str) -> Json:
    return {"systemMessage": text} if text else {}


def _user_command(session: LiveSession, prompt: str) -> str:
    """Denying the prompt shows the reason, and calls no model."""
    action, _, argument = prompt.removeprefix(COMMAND).strip().partition(" ")
    if action == "approve" and argument:
        return session.digest.approve(argument.strip())
    if action == "decline" and argument:
        return session.digest.decline(argument.strip())
    return session.digest.show(_HOW_TO_APPROVE)
