"""One rollout as records: bare rows (the oldest), enveloped events, or completed items
(from about 0.147).
"""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from rematch_codex.calls import CALLS, OUTPUTS, Calls
from rematch_codex.vocabulary import QUESTION_TOOL, asks_for_status, prompt_text, typed_answers
from rematch_core.api import (
    Abort,
    Delivery,
    Input,
    Json,
    Record,
    Reply,
    TurnEnd,
    UserCommand,
    offered_in,
    redact,
)
from rematch_harness_kit.fields import digest_of, text_of, timestamp
from rematch_harness_kit.jsonl import TranscriptReader

_INJECTED = re.compile(
    r"\s*(# AGENTS\.md instructions|<(environment_context|user_instructions|turn_aborted|skill|"
    r"user_action"
    r"|subagent_notification|hook_prompt|heartbeat)\b)"
)
#: In a thread's source or a turn's trigger, these mean that a program wrote the prompt.
_AUTOMATIC = re.compile(r"subagent|mcp|automation|heartbeat|schedul|memory|guardian|goal")
_CWD = re.compile(r"<cwd>(.*)</cwd>|Current working directory: (.*)")
_USER_SHELL = re.compile(r"<user_shell_command>\s*<command>\s*(.*?)\s*</command>", re.DOTALL)


def is_bare_header(row: Json) -> bool:
    return "type" not in row and row.keys() >= {"id", "timestamp", "instructions"}


class Reader(TranscriptReader):
    def __init__(self, path: Path, state: Json) -> None:
        super().__init__(path, state)
        self._calls = Calls(state)

    def feed(self, row: Json) -> Iterator[Record]:
        for record in self._records(row):
            record.at = timestamp(row.get("timestamp")) or self.start.at
            record.agent = self.state.get("agent", "")
            yield record

    def _records(self, row: Json) -> Iterable[Record]:
        kind = row.get("type")
        if kind == "session_meta" or (kind is None and is_bare_header(row)):
            self._header(row.get("payload", row))
        elif not self.session:
            self._name_after_file()
        if kind == "event_msg":
            return self._event(row["payload"])
        if kind == "response_item":
            return self._item(row["payload"], bare=False)
        if kind == "turn_context":
            self.state["model"] = str(row["payload"].get("model", ""))
            self.start.model = self.start.model or self.state["model"]
            self.start.cwd = self.start.cwd or str(row["payload"].get("cwd", ""))
        if kind and "payload" not in row:
            return self._item(row, bare=True)
        return ()

    def _header(self, meta: Json) -> None:
        # A fork replays its parent's header too. The first names the session; the last, whose rows
        # follow.
        self.state["turn"] = self.state["thread"] = own = str(meta["id"])
        if self.session:
            return
        source = meta.get("source")
        git = meta.get("git") or {}
        spawn = source.get("subagent") if isinstance(source, dict) else None
        if isinstance(spawn, dict):
            spawned_by = spawn.get("thread_spawn", {}).get("parent_thread_id")
        else:
            spawned_by = None
        parent = meta.get("parent_thread_id") or spawned_by
        top = meta.get("session_id") if meta.get("session_id") != own else None
        self.session = str(top or parent) if parent else own
        self.state |= {
            "agent": own if parent or spawn else "",
            "provider": str(meta.get("model_provider") or "openai"),
            "automatic": bool(_AUTOMATIC.search(f"{source} {meta.get('thread_source')}")),
            "piped": source == "exec",
            "has_events": meta.get("history_mode") == "paginated",
        }
        start = self.start
        start.at = timestamp(meta.get("timestamp"))
        start.cwd = str(meta.get("cwd", ""))
        start.version = str(meta.get("cli_version", ""))
        start.commit = str(git.get("commit_hash") or "")
        start.remote = str(git.get("repository_url") or "")
        start.parent = "" if parent else str(meta.get("forked_from_id") or "")

    def _name_after_file(self) -> None:
        """The header is damaged. Without it, nothing says that the prompts are a person's."""
        uuid = r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}(?=\.jsonl)"
        if named := re.search(uuid, self.path.name):
            self.session = self.state["turn"] = self.state["thread"] = named[0]
            self.state["automatic"] = True

    def _new_id(self, kind: str, text: str = "") -> str:
        """Older rows have no ids, and a fork replays them under new times, but under
        the same turn ids.
        """
        counts = self.state.setdefault("counts", {})
        counts[kind] = counts.get(kind, 0) + 1
        return digest_of(self.state.get("turn"), kind, counts[kind], text)

    def _event(self, event: Json) -> Iterable[Record]:
        kind = event.get("type")
        if kind == "item_completed":
            return self._completed(event["item"], event.get("turn_id", ""))
        if kind == "user_message":
            self.state["has_events"] = True
            return self._prompt(event["message"])
        if kind == "agent_message":
            return self._reply(event["message"])
        if kind == "task_complete":
            return self._turn_end()
        if kind == "turn_aborted" and event.get("reason") == "interrupted":
            return self._abort()
        if kind == "task_started" and event.get("turn_id"):
            trigger = str((event.get("turn_attribution") or {}).get("turn_trigger"))
            self.state |= {
                "turn": event["turn_id"],
                "counts": {},
                "stopped": False,
                "prompted": False,
            }
            self.state["scheduled"] = bool(_AUTOMATIC.search(trigger))
            self._calls.begin_turn()
        return ()

    def _completed(self, item: Json, turn: str) -> Iterable[Record]:
        if item["type"] == "UserMessage":
            self.state["has_events"] = True
            return self._prompt(text_of(item["content"]), item.get("id", ""))
        if item["type"] == "AgentMessage":
            return self._reply(text_of(item["content"]))
        return self._calls.ended(item, turn)

    def _item(self, item: Json, *, bare: bool) -> Iterator[Record]:
        kind = item.get("type")
        if kind == "message":
            yield from self._message(item, bare=bare)
        elif kind in CALLS:
            yield from self._model_acted()
            call_id = item.get("call_id") or item.get("id") or self._new_id("call")
            if item.get("name") == QUESTION_TOOL:
                self.state["question"] = call_id
            yield from self._calls.issued(item, self.state.get("turn", ""), call_id)
        elif kind in OUTPUTS:
            for record in self._calls.answered(item):
                if isinstance(record, Abort):
                    yield from self._abort()
                else:
                    yield record
            asked = item["call_id"] == self.state.get("question")
            if asked and (answers := typed_answers(text_of(item.get("output")))):
                yield Input(id=f"{item['call_id']}-answer", text=answers, how="answer")

    def _message(self, message: Json, *, bare: bool) -> Iterator[Record]:
        role = message["role"]
        text = text_of(message["content"])
        if role == "assistant":
            # With events, this row repeats one of them, or is a compaction's summary.
            if bare:
                yield from self._reply(text)
            elif not self.state.get("has_events"):
                yield from self._model_acted()
        elif role == "developer":
            if offered := offered_in(text):
                yield Delivery(id=self._new_id("delivery"), offered=offered)
        elif command := _USER_SHELL.match(text):
            if not self.state.get("agent"):
                yield UserCommand(id=self._new_id("command"), text=f"!{command[1]}")
        elif _INJECTED.match(text):
            if not self.start.cwd and (
                cwd := _CWD.search(text.rpartition("<environment_context>")[2])
            ):
                self.start.cwd = cwd[1] or cwd[2]
        elif bare:
            yield from self._prompt(text)
        elif not self.state.get("has_events"):
            # Most versions follow it with an event, which alone tells a prompt from the host's own
            # text.
            self.state["unconfirmed"] = redact(text)

    def _model_acted(self) -> Iterator[Record]:
        if "unconfirmed" in self.state:
            yield from self._prompt(self.state["unconfirmed"])
        self.state["stopped"] = False
        self.state["in_turn"] = True

    def _prompt(self, prompt: str, item_id: str = "") -> Iterator[Record]:
        state = self.state
        text = prompt_text(prompt)
        state.pop("unconfirmed", None)
        if state.get("agent") or _INJECTED.match(text):
            return
        busy = bool(state.get("prompted"))
        if not busy:
            yield from self._turn_end()
        state["stopped"] = False
        state["prompted"] = state.get("turn") != state.get("thread")
        record_id = item_id or self._new_id("input", text)
        if asks_for_status(text):
            yield UserCommand(id=record_id, text=text)
        else:
            human = not state.get("automatic") and (busy or not state.get("scheduled"))
            typed = Input(
                id=record_id, text=text or "[image]", how="busy" if busy else "typed", human=human
            )
            typed.piped = bool(state.get("piped"))
            yield typed

    def _reply(self, text: str) -> Iterator[Record]:
        yield from self._model_acted()
        if text and not self.state.get("agent"):
            yield Reply(id=self._new_id("reply"), text=text)

    def _turn_end(self) -> Iterator[Record]:
        """In early versions no row marks it, so the next prompt does."""
        if self.state.pop("in_turn", False) and not self.state.get("agent"):
            provider = self.state.get("provider", "")
            model = self.state.get("model", "")
            yield TurnEnd(id=self._new_id("end"), provider=provider, model=model)

    def _abort(self) -> Iterator[Record]:
        # It is the main agent that interrupts a subagent, and the user's own stop is in the main
        # rollout.
        if not self.state.get("stopped") and not self.state.get("agent"):
            self.state["stopped"] = True
            yield Abort(id=self._new_id("abort"))
            yield from self._turn_end()
