"""Reading Copilot CLI's session events. Its JSON output has the same rows."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from rematch_copilot.vocabulary import GITHUB, config_folder, submission, tool_call, tool_result
from rematch_core.api import (
    Abort,
    Delivery,
    Input,
    Json,
    Record,
    Reply,
    ToolResult,
    TurnEnd,
    UserCommand,
    offered_in,
)
from rematch_harness_kit.answers import joined
from rematch_harness_kit.fields import digest_of, timestamp
from rematch_harness_kit.jsonl import JsonlHistory, TranscriptReader

_REJECTED = "denied-interactively-by-user"
_REMINDER = "<system_reminder>"


def transcript_of(session: str) -> Path:
    return config_folder() / "session-state" / session / "events.jsonl"


class Reader(TranscriptReader):
    def feed(self, row: Json) -> Iterator[Record]:
        agent = row.get("agentId", "")
        for record in self._records(row["type"], row.get("data") or {}, agent):
            record.id = record.id or row["id"]
            record.at = timestamp(row["timestamp"])
            record.agent = agent
            yield record

    def _records(self, kind: str, data: Json, agent: str) -> Iterable[Record]:
        match kind:
            case "assistant.message":
                return self._assistant(data, agent)
            case "tool.execution_complete" if not data.get("isUserRequested"):
                return [self._result(data)]
            case "permission.completed" if data["result"]["kind"] == _REJECTED:
                return self._rejection(data)
            case "human_response.recorded" if data["response"]["responseKind"] == "ask_user":
                return _answer(data["response"])
        return () if agent else self._main_records(kind, data)

    def _main_records(self, kind: str, data: Json) -> Iterable[Record]:
        match kind:
            case "session.start":
                self._start(data)
            case "user.message":
                return self._user(data)
            case "tool.user_requested":
                return [UserCommand(text=f"!{data['arguments']['command']}")]
            case "abort" if data.get("reason") != "autopilot_credit_limit":
                return self._abort()
            case "session.usage_record":
                usage = data["usage"]
                own = usage.get("providerType", "openai")
                self.state["provider"] = own if usage.get("isByok") else GITHUB
            case "hook.end" if data["hookType"] == "agentStop":
                # The reason is stored next, exactly as a prompt would be.
                if reason := (data.get("output") or {}).get("reason"):
                    self.state["continuation"] = digest_of(reason.strip())
            case "session.compaction_complete" if data.get("success"):
                self.state["compactions"] = self.state.get("compactions", 0) + 1
        return ()

    def _start(self, data: Json) -> None:
        context = data.get("context") or {}
        self.session = data["sessionId"]
        self.start.at = timestamp(data["startTime"])
        self.start.version = data.get("copilotVersion", "")
        self.start.cwd = context.get("cwd", "")
        if context.get("hostType") == "github" and context.get("repository"):
            server = context.get("repositoryHost", "github.com")
            self.start.remote = f"https://{server}/{context['repository']}"

    def _user(self, data: Json) -> Iterator[Record]:
        text = data["content"].strip()
        if self.state.get("continuation") == digest_of(text):
            del self.state["continuation"]
            return
        if data.get("source", "user") != "user" or data.get("isAutopilotContinuation"):
            return
        self.state["stopped"] = False
        typed = Input(text=text or "[image]")
        if data.get("delivery") == "steering":
            typed.how = "busy"
        yield from submission(typed)
        if offered := offered_in(data.get("transformedContent", "").partition(_REMINDER)[2]):
            yield Delivery(offered=offered)

    def _assistant(self, data: Json, agent: str) -> Iterator[Record]:
        requests = data.get("toolRequests") or ()
        if not agent:
            self.state["stopped"] = False
            if data["content"]:
                yield Reply(text=data["content"])
            if not requests:
                # Without a record of usage, nothing says whose server it was.
                provider = self.state.get("provider", "")
                yield TurnEnd(provider=provider, model=data.get("model", ""))
        for request in requests:
            call = tool_call(request["name"], request.get("arguments"))
            call.id = request["toolCallId"]
            yield call

    def _result(self, data: Json) -> Record:
        if self.state.pop("rejected", None) == data["toolCallId"]:
            return ToolResult(id=data["toolCallId"])
        text = (data.get("result") or {}).get("content") or data.get("error", {}).get("message", "")
        result = tool_result(text, failed=not data["success"])
        result.id = data["toolCallId"]
        return result

    def _rejection(self, data: Json) -> Iterator[Record]:
        self.state["rejected"] = data.get("toolCallId")
        yield from self._abort()
        if reason := data["result"].get("feedback", "").strip():
            yield Input(text=reason, how="rejection")

    def _abort(self) -> Iterator[Record]:
        if not self.state.get("stopped"):
            self.state["stopped"] = True
            yield Abort()


def _answer(response: Json) -> Iterator[Record]:
    """What was typed into the form, and not picked from it or left as the model filled it in."""
    fields = response["requestedSchema"]["properties"]
    texts = []
    for name, value in response["content"].items():
        field = fields.get(name, {})
        choices = [choice.get("const") for choice in field.get("oneOf", ())]
        if isinstance(value, str) and value not in (*field.get("enum", ()), *choices):
            texts.append("" if value == field.get("default") else value)
    if text := joined(texts):
        yield Input(text=text, how="answer")


class CopilotHistory(JsonlHistory):
    reader = Reader

    def locate(self, settings: Json) -> Iterable[Path]:
        # The agent keeps files of its own further down.
        folder = config_folder() / "session-state"
        return sorted([*folder.glob("*/events.jsonl"), *folder.glob("*.jsonl")])

    def is_own(self, row: Json) -> bool:
        return row.get("type") == "session.start" and "sessionId" in row.get("data", ())

    def companions(self, transcript: Path) -> Iterable[Path]:
        return ()


HISTORY = CopilotHistory()
