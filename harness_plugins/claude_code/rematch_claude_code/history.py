"""Reading Claude Code's transcripts, from version 1.0 on."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from rematch_claude_code.vocabulary import (
    COMMAND_PREFIXES,
    INTERRUPTED,
    QUESTION_TOOL,
    REJECTED,
    command_input,
    is_host_text,
    is_slash_command,
    plan_feedback,
    rejection_reason,
    tool_call,
    typed_answers,
)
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
    redact,
)
from rematch_harness_kit.fields import digest_of, text_of, timestamp
from rematch_harness_kit.jsonl import JsonlHistory, TranscriptReader
from rematch_harness_kit.placement import configured_folder

#: A transcript names no provider, but these clouds mark the ids of their replies.
_CLOUD_IDS = {"msg_bdrk_": "bedrock", "msg_vrtx_": "vertex"}
#: Anthropic's own server starts a reply's id so, and also gives the request an id.
_OWN_ID = "msg_01"
_TURN_ENDS = ("end_turn", "stop_sequence", "max_tokens", "refusal")
_HOST_FLAGS = ("isSidechain", "isMeta", "isCompactSummary")


def config_folder() -> Path:
    return configured_folder("CLAUDE_CONFIG_DIR", "~/.claude")


def _is_human(row: Json) -> bool:
    origin = row.get("origin") or {"kind": "human"}
    from_host = row.get("promptSource") == "system" or row.get("rowSource") == "harness"
    return origin.get("kind") == "human" and not from_host and not any(map(row.get, _HOST_FLAGS))


def _is_piped(row: Json) -> bool:
    if row.get("promptSource") == "sdk" or str(row.get("entrypoint")).startswith("sdk"):
        return True
    # A script that starts the terminal interface leaves no mark but these: no questions, and a
    # file's last newline.
    content = row["message"]["content"]
    return (
        row.get("permissionMode") == "bypassPermissions"
        and isinstance(content, str)
        and content.endswith("\n")
    )


def _loads_tools(result: Json) -> bool:
    """The text beside such a result is the host's."""
    content = result.get("content")
    return isinstance(content, list) and any(
        block.get("type") == "tool_reference" for block in content
    )


class Reader(TranscriptReader):
    def feed(self, row: Json) -> Iterable[Record]:
        kind = row.get("type")
        if kind == "queue-operation":
            return self._queue(row)
        if kind not in ("user", "assistant", "attachment", "system") or "uuid" not in row:
            return ()
        self.id = str(row["uuid"])
        self.at = timestamp(row.get("timestamp"))
        self.agent = str(row.get("agentId") or "subagent") if row.get("isSidechain") else ""
        if not self.session:
            self.session = str(row["sessionId"])
            self.start.at = self.at
            self.start.cwd = str(row.get("cwd", ""))
            self.start.version = str(row.get("version", ""))
        if kind == "assistant":
            return self._assistant(row["message"], row.get("requestId"))
        if kind == "user":
            return self._user(row)
        if kind == "attachment":
            return self._attachment(row["attachment"])
        text = text_of(row.get("content"))
        if not text.startswith(COMMAND_PREFIXES):
            return ()
        return self._command(self.id, self.at, text)

    def _assistant(self, message: Json, request: object) -> Iterator[Record]:
        yield from self._taken_from_queue()
        model = str(message.get("model", ""))
        if model == "<synthetic>":  # an API error, or the host speaking for the model
            return
        self.state["stopped"] = False
        for block in message["content"]:
            if block["type"] == "tool_use":
                if block["name"].startswith("mcp__"):
                    self.state.setdefault("foreign_calls", {})[block["id"]] = True
                elif block["name"] == QUESTION_TOOL:
                    self.state.setdefault("questions", {})[block["id"]] = True
                yield tool_call(block["name"], block["input"], block["id"], self.agent, self.at)
        if self.agent:
            return
        self.state["model"] = model
        self.state["in_turn"] = True
        self.state["provider"] = _CLOUD_IDS.get(str(message.get("id"))[:9], "anthropic")
        self.state["relayed"] = not (request and str(message.get("id")).startswith(_OWN_ID))
        if text := text_of(message["content"]):
            yield Reply(id=self.id, at=self.at, text=text)
            if message.get("stop_reason") in _TURN_ENDS:
                yield from self._turn_end()

    def _turn_end(self) -> Iterator[Record]:
        """Before about 2.1 no row marks it, so the next prompt does."""
        if self.state.pop("in_turn", False):
            provider = self.state.get("provider", "anthropic")
            yield TurnEnd(
                id=f"{self.id}-end",
                at=self.at,
                provider=provider,
                model=self.state["model"],
                relayed=provider == "anthropic" and self.state.get("relayed", False),
            )

    def _user(self, row: Json) -> Iterator[Record]:
        content = row["message"]["content"]
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        results = [block for block in blocks if block["type"] == "tool_result"]
        for result in results:
            yield from self._result(row, result)
        texts = [block["text"].strip() for block in blocks if block["type"] == "text"]
        if any(text.startswith(INTERRUPTED) for text in texts):
            yield from self._abort()
        dequeued = self.state.pop("dequeued", None) if texts and not row.get("isMeta") else None
        if dequeued and row.get("isCompactSummary"):
            # A prompt that set off a compaction gets no row of its own.
            queued = self._queued_input(
                digest_of(*dequeued.values()), timestamp(dequeued["time"]), dequeued["text"]
            )
            yield from (
                replace(record, counted=False) for record in queued if isinstance(record, Input)
            )
        if not _is_human(row):
            return
        typed = "\n".join(text for text in texts if not is_host_text(text))
        if results:
            if typed and not any(map(_loads_tools, results)):
                yield Input(id=self.id, at=self.at, text=typed, how="approval")
            return
        yield from self._taken_from_queue()
        if typed.startswith(COMMAND_PREFIXES):
            yield from self._command(self.id, self.at, typed)
        elif typed or any(block["type"] == "image" for block in blocks):
            yield from self._turn_end()
            self.state["stopped"] = False
            yield Input(id=self.id, at=self.at, text=typed or "[image]", piped=_is_piped(row))
        elif note := plan_feedback("\n".join(texts)):
            yield Input(id=self.id, at=self.at, text=note, how="approval")

    def _command(self, record_id: str, at: float, text: str) -> Iterator[Record]:
        yield UserCommand(id=record_id, at=at, text=text)
        if not self.agent and (typed := command_input(text)):
            yield replace(typed, id=record_id, at=at)

    def _result(self, row: Json, block: Json) -> Iterator[Record]:
        call = block["tool_use_id"]
        text = text_of(block.get("content"))
        failed = bool(block.get("is_error"))
        # An MCP server can fail with any text it likes. Newer versions also say whether the call
        # was allowed.
        ran = self.state.get("foreign_calls", {}).pop(call, False) or "permissionDecision" in row
        rejected = failed and text.startswith(REJECTED)
        stopped = failed and (text.startswith(INTERRUPTED) or rejected)
        yield ToolResult(
            id=call,
            at=self.at,
            agent=self.agent,
            output="" if stopped else text,
            error=failed and not stopped,
        )
        if stopped:
            yield from self._abort()
        believable = rejected and (row.get("toolDenialKind") == "user-rejected" or not ran)
        if believable and (reason := str(row.get("userFeedback") or rejection_reason(text))):
            yield Input(id=f"{call}-reason", at=self.at, text=reason, how="rejection")
        dialog = row.get("toolUseResult")
        asked = self.state.get("questions", {}).pop(call, False)
        if asked and isinstance(dialog, dict) and (answers := typed_answers(dialog)):
            yield Input(id=self.id, at=self.at, agent=self.agent, text=answers, how="answer")

    def _abort(self) -> Iterator[Record]:
        if not self.state.get("stopped"):
            self.state["stopped"] = True
            yield from self._taken_from_queue()
            yield Abort(id=self.id, at=self.at, agent=self.agent)

    def _attachment(self, attachment: Json) -> Iterator[Record]:
        if attachment.get("type") == "hook_additional_context":
            if offered := offered_in(str(attachment.get("content"))):
                yield Delivery(id=self.id, at=self.at, agent=self.agent, offered=offered)
        elif attachment.get("type") == "queued_command":
            text = text_of(attachment.get("prompt")).strip()
            taken = self.state.get("taken", [])
            same = [item for item in taken if item["text"] == redact(text)] or taken[:1]
            if same:
                taken.remove(same[0])
            if (
                attachment.get("commandMode", "prompt") == "prompt"
                and _is_human(attachment)
                and not self.agent
            ):
                yield from self._queued_input(self.id, self.at, text or "[image]")

    def _queue(self, row: Json) -> Iterable[Record]:
        """Around 2.1.38, text typed mid-turn is kept only here.

        Later versions add an attachment, which wins.
        """
        waiting = self.state.setdefault("waiting", [])
        text = redact(text_of(row.get("content")).strip())
        if row["operation"] == "enqueue":
            waiting.append({"text": text, "time": row.get("timestamp")})
        elif row["operation"] == "popAll":
            waiting.clear()
        elif waiting:
            item = waiting.pop(
                next((n for n, item in enumerate(waiting) if item["text"] == text), 0)
            )
            # A version that gives a reason always writes the attachment too, if the text reached
            # the model.
            if row["operation"] == "remove" and "reason" not in row:
                self.state.setdefault("taken", []).append(item)
            elif row["operation"] == "dequeue":
                self.state["dequeued"] = item
        return ()

    def _taken_from_queue(self) -> Iterator[Record]:
        for item in self.state.pop("taken", ()):
            yield from self._queued_input(
                digest_of(item["time"], item["text"]), timestamp(item["time"]), item["text"]
            )

    def _queued_input(self, record_id: str, at: float, text: str) -> Iterator[Record]:
        if is_slash_command(text):
            yield from self._command(record_id, at, text)
        elif text and not is_host_text(text):
            yield Input(id=record_id, at=at, text=text.removeprefix("Goal set: "), how="busy")


class ClaudeHistory(JsonlHistory):
    reader = Reader

    def locate(self, settings: Json) -> Iterable[Path]:
        return [config_folder() / "projects"]

    def is_own(self, row: Json) -> bool:
        return "type" in row and (
            "sessionId" in row or "leafUuid" in row or row["type"] == "file-history-snapshot"
        )


HISTORY = ClaudeHistory()
