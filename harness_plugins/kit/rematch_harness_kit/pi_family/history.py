"""Reading session files, from version 1 on.

Entries form a tree; all of its branches are read, in the file's order.
"""

import glob
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import pairwise
from pathlib import Path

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
)
from rematch_harness_kit.fields import digest_of, text_of, timestamp
from rematch_harness_kit.jsonl import JsonlHistory, TranscriptReader
from rematch_harness_kit.pi_family import SESSION_FOLDER_VARIABLE
from rematch_harness_kit.pi_family.files import enclosing_session, host_of, is_header, owner_of
from rematch_harness_kit.pi_family.vocabulary import (
    is_prompt,
    prompt_input,
    prompt_text,
    skill_prompt,
    tool_call,
    tool_result,
    typed_answers,
)
from rematch_harness_kit.templates import Template, as_typed, templates_in

#: Providers' random ids are longer. Some local servers number the calls of each reply from zero.
_SHORT_CALL_ID = 20
_TURN_ENDS = ("stop", "length")


class Reader(TranscriptReader):
    """Reads a transcript of Pi's or omp's."""

    def feed(self, row: Json) -> Iterable[Record]:
        kind = row.get("type")
        if is_header(row) and "header" not in self.state:
            self._note_header(row)
        elif kind == "session_init":
            self.state["agent"] = self.path.stem
        if kind not in ("message", "custom_message") or "header" not in self.state:
            return ()
        self.agent = self.state.get("agent", "")
        self.at = timestamp(row.get("timestamp"))
        if not self.session:
            # A fork needs no `parent`: it opens with its parent's prompts, under the same ids.
            header = self.state["header"]
            self.session = owner_of(self.path, header) if self.agent else header["id"]
            self.start.at = header["at"]
            self.start.cwd = header["cwd"]
        return self._message(row, row["message"] if kind == "message" else row | {"role": "custom"})

    @cached_property
    def _templates(self) -> list[Template]:
        """The project's, and those of the agent folder whose `sessions` holds the file."""
        cwd = self.state["header"]["cwd"]
        owners = [f"{cwd}/.pi", f"{cwd}/.omp", str(self.path.parent.parent.parent)]
        folders = [folder for owner in owners for folder in _template_folders(owner)]
        return [template for folder in folders for template in templates_in(folder)]

    def _note_header(self, row: Json) -> None:
        header = {key: str(row.get(key) or "") for key in ("id", "cwd", "parentSession")}
        # A version 1 file keeps `thinkingLevel` here when the host upgrades it, which gives its
        # entries random ids.
        upgraded = "thinkingLevel" in row
        self.state["header"] = header | {
            "at": timestamp(row.get("timestamp")),
            "lasting_ids": not upgraded,
        }
        if enclosing_session(self.path)[0]:
            self.state["agent"] = self.path.stem

    def _id(self, row: Json, text: str = "") -> str:
        """An entry's own id has eight digits, too few to be unique across sessions."""
        own = row.get("id") if self.state["header"]["lasting_ids"] else None
        return digest_of(own, row.get("timestamp"), text)

    def _message(self, row: Json, message: Json) -> Iterator[Record]:
        role = message["role"]
        if role == "assistant":
            yield from self._assistant(row, message)
        elif role == "toolResult":
            call_id = self._call_id(str(message["toolCallId"]))
            yield tool_result(
                call_id, message.get("content"), message.get("isError"), self.agent, self.at
            )
            if answers := typed_answers(message):
                yield Input(
                    id=self._id(row, answers),
                    at=self.at,
                    agent=self.agent,
                    text=answers,
                    how="answer",
                )
        elif self.agent:
            return
        elif text := prompt_text(message) if is_prompt(message) else skill_prompt(message):
            # Pi does not flag a steer, but it is the only way that a prompt can follow a tool call.
            busy = message.get("steering") or self.state.get("working")
            self.state["stopped"] = False
            prompt = replace(prompt_input(text, busy=busy), id=self._id(row, text), at=self.at)
            yield as_typed(prompt, self._templates)
        elif role == "bashExecution":
            yield UserCommand(
                id=self._id(row, message["command"]), at=self.at, text=f"!{message['command']}"
            )
        elif role == "system" and (
            offered := offered_in(str((message.get("sections") or {}).get("rematch")))
        ):
            yield Delivery(id=self._id(row), at=self.at, offered=offered)

    def _assistant(self, row: Json, message: Json) -> Iterator[Record]:
        stop = message.get("stopReason")
        content = message["content"]
        if isinstance(content, list):
            for block in content:
                if block["type"] == "toolCall":
                    call_id = self._call_id(str(block["id"]), new=True)
                    yield tool_call(
                        block["name"], block.get("arguments"), call_id, self.agent, self.at
                    )
        if self.agent:  # stopping the main agent stops its subagents too, and is one abort
            return
        text = text_of(content)
        record_id = self._id(row, text) if text or stop != "toolUse" else ""
        if text:
            yield Reply(id=record_id, at=self.at, text=text)
        if stop in _TURN_ENDS:
            provider = str(message.get("provider", ""))
            model = str(message.get("model", ""))
            yield TurnEnd(id=record_id, at=self.at, provider=provider, model=model)
        elif stop == "aborted" and not self.state.get("stopped"):
            yield Abort(id=record_id, at=self.at)
        self.state.update(stopped=stop == "aborted", working=stop == "toolUse")

    def _call_id(self, given: str, *, new: bool = False) -> str:
        if len(given) >= _SHORT_CALL_ID:
            return given
        uses = self.state.setdefault("short_ids", {})
        uses[given] = uses.get(given, 0) + new
        if uses[given] <= 1:
            return given
        return f"{given}#{uses[given]}"


class FamilyHistory(JsonlHistory):
    """Subclasses name the `host` and list its `folders`."""

    reader = Reader
    host: str

    def folders(self, skipped: list[str]) -> Iterable[Path]:
        raise NotImplementedError

    def locate(self, settings: Json) -> Iterable[Path]:
        skipped = list(settings.get("skip_profiles") or ())
        if value := os.environ.get(SESSION_FOLDER_VARIABLE):
            moved = [Path(value).expanduser()]
        else:
            moved = []
        # Under an omp profile, the variables that both hosts read point into that profile.
        unwanted = {("profiles", name) for name in skipped}
        return [
            path
            for path in (*self.folders(skipped), *moved)
            if unwanted.isdisjoint(pairwise(path.parts))
        ]

    def recognises(self, path: Path) -> bool:
        return host_of(path) == self.host


@lru_cache(maxsize=1024)
def _template_folders(owner: str) -> list[str]:
    """Its own, and those of the packages that the host has installed there."""
    packages = [owner]
    for pattern in ("npm/node_modules/*", "npm/node_modules/@*/*", "git/*/*/*"):
        packages += sorted(glob.glob(f"{glob.escape(owner)}/{pattern}"))
    folders = (f"{package}/{name}" for package in packages for name in ("prompts", "commands"))
    return list(filter(os.path.isdir, folders))
