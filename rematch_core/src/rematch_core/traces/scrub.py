"""The one way from a host's event to a record that may touch disk: seal, redact, then cut."""

from collections.abc import Iterable, Sequence
from copy import copy
from typing import Any

from rematch_core.base.project import Project, find_project
from rematch_core.base.redact import REDACTED, names_credential_file, prints_secret, redact
from rematch_core.base.redact.outputs import returns_secret, secrets_in_output
from rematch_core.traces.exclusion import Exclusion
from rematch_core.traces.records import (
    Input,
    Record,
    Reply,
    Start,
    ToolCall,
    ToolResult,
    TurnEnd,
    UserCommand,
)
from rematch_core.traces.typed import unwrap

#: Characters kept, half from each end.
PROMPT_LIMIT = 16_000
COMMAND_LIMIT = 8_000
CONTENT_LIMIT = 4_000
FIELD_LIMIT = 1_000
OUTPUT_LIMIT = 1_000
#: Characters kept from the end.
REPLY_LIMIT = 600
#: A prompt's pastes are cut first. Its own words have this much room, and are looked for in this
#: much of it.
OWN_WORDS_LIMIT = 32_000
_PROMPT_SEARCHED = 256_000
ITEM_LIMIT = 50
DEPTH_LIMIT = 6
WITHHELD = "[withheld]"
#: A longer argument is prose, which may mention a credential file without touching it.
_NAME_LENGTH = 300
#: Longer than a private key. The inner edge of a redacted window may hold part of a secret, and is
#: never kept.
_MARGIN = 16_000
_EDGE = 4_000


def clip(text: str, limit: int) -> str:
    """`text` with its middle cut out, if it is longer than `limit`."""
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]}\n…[{len(text) - 2 * half} characters cut]…\n{text[-half:]}"


def redact_and_clip(text: str, limit: int) -> str:
    """Redaction sees far more than is kept, so no secret is cut in two, yet a huge text
    costs a bounded time.
    """
    window = limit + _MARGIN
    if len(text) <= 2 * window:
        return clip(redact(text), limit)
    head = redact(text[:window])[:-_EDGE][: limit // 2]
    tail = redact(text[-window:])[_EDGE:][-limit // 2 :]
    return f"{head}\n…[{len(text) - len(head) - len(tail)} characters cut]…\n{tail}"


def _clean_prompt(text: str) -> str:
    text = redact_and_clip(text, _PROMPT_SEARCHED)
    if len(text) <= PROMPT_LIMIT:
        return text
    from rematch_core.traces.pastes import shorten

    return shorten(text, PROMPT_LIMIT, OWN_WORDS_LIMIT)


class Scrubber:
    """Cleans one session's records, in order.

    `sealed` holds the calls whose results are still to be withheld.
    """

    def __init__(
        self, project: Project, excluded: Iterable[str] = (), sealed: Iterable[str] = ()
    ) -> None:
        self.project = project
        self.exclusion = Exclusion(project.top, excluded)
        self.sealed = set(sealed)
        #: The calls that print a secret, and what they printed, which is held in memory only.
        self._printing: set[str] = set()
        self._printed: list[str] = []

    def clean(self, record: Record) -> Record:
        """Returns a clean record. A call is copied; other records are changed in place."""
        # A host's field of the wrong type must not make the whole trace unreadable.
        record.id = str(record.id)
        record.agent = str(record.agent)
        if isinstance(record, ToolCall):
            return self._clean_call(record)
        if self.exclusion.folders:
            self._keep_out_excluded(record)
        if isinstance(record, ToolResult):
            if record.id in self._printing:
                self._printed = [*self._printed, *secrets_in_output(record.output)][-ITEM_LIMIT:]
            if record.id in self.sealed:
                record.output = WITHHELD
            else:
                record.output = self._clean_text(record.output, OUTPUT_LIMIT)
        elif isinstance(record, Reply):
            record.text = self._clean_text(record.text, 2 * REPLY_LIMIT)[-REPLY_LIMIT:]
        elif isinstance(record, Input):
            unwrap(record)
            record.text = _clean_prompt(record.text)
        elif isinstance(record, UserCommand):
            record.text = redact_and_clip(record.text, PROMPT_LIMIT)
        elif isinstance(record, Start):
            record.remote = redact(record.remote)
            record.cwd = redact(record.cwd)
            record.model = str(record.model)
            record.transcript = str(record.transcript)
        elif isinstance(record, TurnEnd):
            record.provider = str(record.provider)
            record.model = str(record.model)
        return record

    def withhold_excluded(self, stored: Record) -> Record:
        """Only that part of `clean`, on a copy."""
        record = copy(stored)
        if isinstance(record, ToolCall):
            return _emptied(record) if self._seal_if_excluded(record) else record
        self._keep_out_excluded(record)
        if isinstance(record, ToolResult) and record.id in self.sealed:
            record.output = WITHHELD
        return record

    def _clean_text(self, text: str, limit: int) -> str:
        for secret in self._printed:
            text = text.replace(secret, REDACTED)
        return redact_and_clip(text, limit)

    def _keep_out_excluded(self, record: Record) -> None:
        if isinstance(record, ToolResult):
            if self.exclusion.shows_in(clip(record.output, OUTPUT_LIMIT), record.agent):
                self.sealed.add(record.id)
                self.exclusion.seen = True
            self.exclusion.note_result(record)
        elif isinstance(record, Reply) and self.exclusion.seen:
            record.text = WITHHELD
        elif isinstance(record, UserCommand):
            if self.exclusion.reaches(ToolCall(tool="shell", command=record.text.lstrip("!"))):
                record.text = WITHHELD
        elif isinstance(record, Input) and record.how == "typed" and not record.agent:
            self.exclusion.seen = False

    def _seal_if_excluded(self, call: ToolCall) -> bool:
        if not self.exclusion.reaches(call):
            return False
        self.exclusion.seen = True
        self.sealed.add(call.id)
        return True

    def _clean_call(self, call: ToolCall) -> ToolCall:
        if self._seal_if_excluded(call):
            return _emptied(call)
        if _gives_secret(call):
            self._printing.add(call.id)
        sealed = call.id in self._printing or self._is_private(call)
        command = call.command
        if sealed:
            self.sealed.add(call.id)
            command = _without_data(command)
        clean = ToolCall(
            id=call.id,
            at=call.at,
            agent=call.agent,
            tool=str(call.tool),
            command=command and self._clean_text(command, COMMAND_LIMIT),
            input={} if sealed else _clean_value(call.input, 0),
            sealed=sealed,
        )
        if call.lines and not sealed:
            files = call.files()[:ITEM_LIMIT]
            share = max(FIELD_LIMIT, CONTENT_LIMIT // len(files))
            clean.set_files([(path, self._clean_text(text, share)) for path, text in files])
        elif call.content:
            clean.content = WITHHELD if sealed else self._clean_text(call.content, CONTENT_LIMIT)
        clean.paths = tuple(
            redact_and_clip(self.project.relative(path, self.exclusion.cwd), FIELD_LIMIT)
            for path in call.paths[:ITEM_LIMIT]
        )
        return clean

    def _is_private(self, call: ToolCall) -> bool:
        if call.command:
            return names_credential_file(call.command)
        names = list(call.paths)
        if call.tool not in ("edit", "write", "task"):
            names += [
                value
                for value in call.input.values()
                if isinstance(value, str) and len(value) < _NAME_LENGTH
            ]
        return any(map(names_credential_file, names))


def without_excluded(records: Iterable[Record], folders: Sequence[str]) -> list[Record]:
    """One session's records, as if `folders` had been excluded before they were stored."""
    records = list(records)
    if not folders:
        return records
    cwd = next((record.cwd for record in records if isinstance(record, Start)), "")
    scrubber = Scrubber(find_project(cwd), folders)
    scrubber.exclusion.cwd = cwd
    return list(map(scrubber.withhold_excluded, records))


def redact_again(records: Iterable[Record]) -> list[Record]:
    """Change stored records in place before they leave. They may have met fewer rules."""
    records = list(records)
    printing = set()
    for record in records:
        if isinstance(record, ToolCall):
            if _gives_secret(record):
                printing.add(record.id)
            record.command = redact(record.command)
            record.content = redact(record.content)
            record.input = _clean_value(record.input, 0)
        elif isinstance(record, ToolResult):
            record.output = WITHHELD if record.id in printing else redact(record.output)
        elif isinstance(record, Input | UserCommand | Reply):
            record.text = redact(record.text)
    return records


def _gives_secret(call: ToolCall) -> bool:
    return prints_secret(call.command) if call.command else returns_secret(str(call.tool))


def _emptied(call: ToolCall) -> ToolCall:
    """Any argument of a call in an excluded folder may be its data: a message, a
    pattern, a file's name.
    """
    return ToolCall(
        id=call.id,
        at=call.at,
        agent=call.agent,
        tool=str(call.tool),
        command=call.command and WITHHELD,
        content=call.content and WITHHELD,
        sealed=True,
    )


def _without_data(command: str) -> str:
    """A line that writes a credential file carries its contents, in a here-document or
    in `echo`'s arguments.
    """
    if not any(sign in command for sign in (">", "<<", "tee ", "sed ")):
        return command
    from rematch_core.shell import simple_commands

    parts = simple_commands(command)
    feeds = any(
        names_credential_file(part.text) and part.program in ("tee", "sed") for part in parts
    )
    if not feeds and not any(
        names_credential_file(target) for part in parts for target in part.writes
    ):
        return command
    programs = [
        f"{part.program} {WITHHELD}" + "".join(f" > {target}" for target in part.writes)
        for part in parts
    ]
    return "; ".join(programs)


def _clean_value(value: Any, depth: int, key: str = "") -> Any:
    if isinstance(value, str):
        clean = redact_and_clip(value, FIELD_LIMIT)
        # A secret is often known only by the name that it goes under.
        named = f'"{key[:_NAME_LENGTH]}": "{clean}"'
        return REDACTED if len(clean) < _NAME_LENGTH and redact(named) != named else clean
    if isinstance(value, dict | list) and depth >= DEPTH_LIMIT:
        return WITHHELD
    if isinstance(value, dict):
        items = list(value.items())[:ITEM_LIMIT]
        return {
            redact_and_clip(name, FIELD_LIMIT): _clean_value(item, depth + 1, name)
            for name, item in items
        }
    if isinstance(value, list):
        return [_clean_value(item, depth + 1, key) for item in value[:ITEM_LIMIT]]
    return value
