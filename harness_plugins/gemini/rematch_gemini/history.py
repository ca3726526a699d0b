"""Reading Gemini CLI's chats."""

import glob
import io
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

from rematch_core.api import (
    Abort,
    Delivery,
    Found,
    Input,
    Json,
    Record,
    Reply,
    Source,
    ToolResult,
    TurnEnd,
    UserCommand,
    offered_in,
)
from rematch_gemini.settings import config_folder
from rematch_gemini.vocabulary import (
    PROVIDER,
    QUESTION_TOOL,
    option_labels,
    shell_escape,
    steering_text,
    submitted_text,
    tool_call,
    tool_result,
    typed_answers,
)
from rematch_harness_kit.fields import digest_of, text_of, timestamp
from rematch_harness_kit.jsonl import JsonlHistory, TranscriptReader, parse_line

_FINISHED = ("success", "error", "cancelled")
_HOOK_PART = re.compile(r"\s*<hook_context>")
#: Before a hook's reason to go on, which is then stored as a prompt. A headless run omits it.
_BLOCKED = "Agent execution blocked: "
_HEADER_BYTES = 100_000


def session_id_in(transcript: Path) -> str:
    """The id in the header. The one in events changes whenever the host falls back on a model."""
    return str(_header_of(transcript).get("sessionId", ""))


def lasting_file(transcript: Path, session: str) -> Path:
    """While it resumes a session, the host names a new file for it, which it then deletes."""
    alike = transcript.parent.glob(f"session-*-{glob.escape(session[:8])}.jsonl")
    own = [path for path in alike if session_id_in(path) == session]
    return min(own, key=lambda path: _header_of(path)["startTime"], default=transcript)


def _header_of(transcript: Path) -> Json:
    with suppress(OSError), transcript.open("rb") as file:
        for row in parse_line(file.readline(_HEADER_BYTES))[0]:
            return row
    return {}


def _project_folder(transcript: Path) -> str:
    for folder in transcript.parents[1:3]:
        with suppress(OSError):
            return (folder / ".project_root").read_text(encoding="utf-8", errors="replace").strip()
    return ""


def _as_lines(document: bytes) -> bytes:
    """Older versions stored a chat as one document. The host converts it so when it is resumed."""
    with suppress(ValueError, TypeError, KeyError, AttributeError, RecursionError):
        header = json.loads(document)
        messages = header.pop("messages")
        return "".join(f"{json.dumps(row)}\n" for row in (header, *messages)).encode()
    return document


def _turn_end(state: Json) -> Iterator[Record]:
    """Nothing marks it. It is a reply that no call follows, before a prompt or the end."""
    last_word = state.pop("last_word", None)
    if last_word and not state.get("agent"):
        yield TurnEnd(provider=PROVIDER, **last_word)


class Reader(TranscriptReader):
    def feed(self, row: Json) -> Iterator[Record]:
        if "projectHash" in row:
            self._header(row)
        elif "$set" in row and "sessionId" in row["$set"]:
            self.state["reopened"] = True
        elif "$patch" in row:
            self.state["copying"] = False
        elif "id" in row:
            for record in self._message(row):
                record.id = record.id or row["id"]
                record.at = record.at or timestamp(row["timestamp"])
                record.agent = self.state.get("agent", "")
                yield record

    def _header(self, row: Json) -> None:
        self.session = row["sessionId"]
        if row.get("kind") == "subagent":
            self.state["agent"] = self.session
            self.session = self.path.parent.name
        self.start.at = timestamp(row["startTime"])
        self.start.cwd = _project_folder(self.path)

    def _message(self, row: Json) -> Iterable[Record]:
        if row["type"] == "user":
            return self._user(row)
        # One with no model is the host's, or a copy.
        if row["type"] == "gemini" and row.get("model"):
            self.state["copying"] = False
            return self._model(row)
        if row["type"] == "warning" and row["content"].startswith(_BLOCKED):
            self.state["reason"] = digest_of(row["content"].removeprefix(_BLOCKED).strip())
        return self._abort() if row["content"] == "Request cancelled." else ()

    def _user(self, row: Json) -> Iterator[Record]:
        yield from _turn_end(self.state)
        content = row["content"]
        parts = [{"text": content}] if isinstance(content, str) else content
        whole = "".join(part.get("text", "") for part in parts)
        if self.state.pop("reopened", False) and "<state_snapshot>" in whole:
            # A compression stores what it keeps once more, under new ids, up to its `$patch`.
            self.state["copying"] = True
            self.state["compactions"] = self.state.get("compactions", 0) + 1
        if self.state.get("copying") or self.state.get("agent"):
            return
        if steering := steering_text(whole):
            yield Input(text=steering, how="busy")
        elif command := shell_escape(whole):
            yield UserCommand(text=command)
        elif not any("functionResponse" in part for part in parts):
            yield from self._prompt(submitted_text(whole), row)
            hooks = [part["text"] for part in parts if _HOOK_PART.match(part.get("text", ""))]
            if offered := offered_in("".join(hooks)):
                yield Delivery(offered=offered)

    def _prompt(self, sent: str, row: Json) -> Iterator[Record]:
        """What the user typed is in `displayContent` when the model was sent something else."""
        if not sent or self.state.pop("reason", None) == digest_of(sent):
            return
        shown = submitted_text(text_of(row.get("displayContent"))) or sent
        # A hook's reason may also be shown as the prompt that began the turn. The same command,
        # typed twice, differs from that by expanding in the same way.
        same_shown = self.state.get("shown") == digest_of(shown)
        if shown != sent and same_shown and self.state.get("sent") != digest_of(sent):
            return
        self.state["shown"] = digest_of(shown)
        self.state["sent"] = digest_of(sent)
        self.state["stopped"] = False
        if shown.startswith("/") and shown != sent:
            yield UserCommand(text=shown)
            yield Input(text=shown, how="command", counted=False)
        else:
            yield Input(text=shown)

    def _model(self, row: Json) -> Iterator[Record]:
        """The row is appended again, whole, each time that one of its calls moves on."""
        if row["id"] != self.state.get("message"):
            self.state["message"] = row["id"]
            self.state["calls"] = {}
            if text := text_of(row["content"]):
                yield Reply(text=text)
                at = timestamp(row["timestamp"])
                self.state["last_word"] = {"id": row["id"], "at": at, "model": row["model"]}
        for stored in row.get("toolCalls") or ():
            self.state.pop("last_word", None)
            yield from self._call(stored)

    def _call(self, stored: Json) -> Iterator[Record]:
        finished = self.state["calls"]
        if stored["id"] not in finished:
            finished[stored["id"]] = False
            call = tool_call(stored["name"], stored["args"])
            call.id = stored["id"]
            yield call
        if stored["status"] in _FINISHED and not finished[stored["id"]]:
            finished[stored["id"]] = True
            yield from self._result(stored)

    def _result(self, stored: Json) -> Iterator[Record]:
        at = timestamp(stored.get("timestamp"))
        if stored["status"] == "cancelled":
            yield ToolResult(id=stored["id"], at=at)
            return
        parts = stored.get("result") or ()
        responses = [p["functionResponse"]["response"] for p in parts if "functionResponse" in p]
        text = "\n".join(str(r.get("output") or r.get("error") or "") for r in responses)
        result = tool_result(stored["id"], text, failed=stored["status"] == "error")
        result.at = at
        answers = ""
        if stored["name"] == QUESTION_TOOL:
            answers = typed_answers(result.output, option_labels(stored["args"]))
        yield result
        if answers:
            yield Input(id=f"{stored['id']}-answer", at=at, text=answers, how="answer")

    def _abort(self) -> Iterator[Record]:
        if not self.state.get("stopped"):
            self.state["stopped"] = True
            yield Abort()


class GeminiHistory(JsonlHistory):
    reader = Reader

    def locate(self, settings: Json) -> Iterable[Path]:
        return sorted(config_folder().glob("tmp/*/chats"))

    def claims(self, path: Path) -> bool:
        """A document's folder must be known, or an excluded one could not be kept out."""
        if path.match("chats/session-*.json"):
            return bool(_project_folder(path))
        return super().claims(path)

    def open(self, path: Path) -> IO[bytes]:
        if path.suffix == ".json":
            return io.BytesIO(_as_lines(path.read_bytes()))
        return super().open(path)

    def read(self, source: Source) -> Iterator[Found]:
        yield from super().read(source)
        for record in _turn_end(source.cursor["state"]):
            yield Found(source.cursor["session"], record)

    def is_own(self, row: Json) -> bool:
        return "projectHash" in row and "sessionId" in row

    def companions(self, transcript: Path) -> Iterable[Path]:
        session = session_id_in(transcript)
        return (transcript.parent / Path(session).name).glob("*.jsonl") if session else ()


HISTORY = GeminiHistory()
