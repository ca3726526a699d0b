"""One session's messages as records, whichever store they came from."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from rematch_core.api import Abort, Gap, Input, Json, Record, Reply, Start, TurnEnd, UserCommand
from rematch_harness_kit.fields import digest_of
from rematch_harness_kit.templates import Template, as_typed
from rematch_opencode import vocabulary as words
from rematch_opencode.commands import command_templates
from rematch_opencode.vocabulary import seconds

#: The whole of the user message that stands for `!command`. The command itself is stored as the
#: assistant's call.
_SHELL_ESCAPE = "The following tool was executed by the user"
_BAD_SHAPE = (KeyError, TypeError, AttributeError, ValueError)

#: `info` and `parts`, as in an export. One that could not be read is empty.
Message = Json


def start_of(session: Json) -> Start:
    cwd = str(session.get("directory") or "")
    version = str(session.get("version") or "")
    return Start(id="start", at=seconds(session, "created"), cwd=cwd, version=version)


class Transcript:
    """A fork copies messages under new ids, so records are named by their message's time."""

    def __init__(self, session: Json) -> None:
        self._cwd = str(session.get("directory") or "")
        self._agent = str(session["id"]) if session.get("parentID") else ""
        #: When the agent's latest message ended; infinite while it has not.
        self._busy_until = 0.0
        self._shell_escape = False
        #: The time, in milliseconds, of the last prompt before which everything is final.
        self.final_before = 0
        self.damaged = 0

    @cached_property
    def _templates(self) -> list[Template]:
        return command_templates(self._cwd)

    def records(self, messages: Iterable[Message]) -> Iterator[Record]:
        at = 0.0
        for message in messages:
            try:
                info = message["info"]
                parts = message["parts"]
                at = seconds(info, "created")
                records = list(
                    {"user": self._user, "assistant": self._assistant}[info["role"]](
                        info, parts, at
                    )
                )
            except _BAD_SHAPE:
                self.damaged += 1
                records = [Gap(id=f"gap-{at}")]
            for record in records:
                record.agent = self._agent
                record.at = record.at or at
                yield record

    def _user(self, info: Json, parts: list[Json], at: float) -> Iterator[Record]:
        self._shell_escape = any(
            part.get("synthetic") and part.get("text") == _SHELL_ESCAPE for part in parts
        )
        busy = at < self._busy_until
        if not busy:
            self.final_before = round(at * 1000)
        if not self._agent and (text := words.prompt_text(parts)):
            prompt = Input(id=digest_of(at, text), text=text, how="busy" if busy else "typed")
            yield as_typed(prompt, self._templates)

    def _assistant(self, info: Json, parts: list[Json], at: float) -> Iterator[Record]:
        ended = seconds(info, "completed")
        name = digest_of(at, self._agent)
        self._busy_until = ended or float("inf")
        tools = [part for part in parts if part["type"] == "tool"]
        if self._shell_escape:
            self._shell_escape = False
            yield from (
                UserCommand(id=name, text=f"!{part['state']['input']['command']}") for part in tools
            )
            return
        for part in tools:
            yield from self._tool(info, part, over=bool(ended))
        if not ended:
            return
        if not self._agent and not info.get("summary"):
            if text := "\n".join(part["text"] for part in parts if part["type"] == "text").strip():
                yield Reply(id=name, at=ended, text=text)
            if words.ends_turn(info):
                yield TurnEnd(
                    id=name,
                    at=ended,
                    provider=info.get("providerID", ""),
                    model=info.get("modelID", ""),
                )
        # Esc stops a subagent and its parent, and is counted in the parent.
        if (words.is_aborted(info) and not self._agent) or any(map(words.is_rejected, tools)):
            yield Abort(id=name, at=ended)
        for reason in filter(None, map(words.rejection_reason, tools)):
            yield Input(id=digest_of(at, reason), at=ended, text=reason, how="rejection")

    def _tool(self, info: Json, part: Json, *, over: bool) -> Iterator[Record]:
        state = part["state"]
        if state["status"] == "pending" and not over:  # its arguments are still arriving
            return
        call = words.tool_call(part["tool"], state.get("input", {}), self._cwd)
        call.id = words.call_id(info, part["callID"])
        call.at = seconds(state, "start")
        yield call
        if words.is_settled(part):
            result = words.tool_result(part)
            result.id = call.id
            yield result
            if answers := words.typed_answers(part):
                yield Input(id=f"{call.id}-answer", at=result.at, text=answers, how="answer")


def describe_damage(count: int) -> str:
    return (
        f"{count} {'message is' if count == 1 else 'messages are'} damaged or of an unknown form. "
        "The rest was read."
    )
