"""Asking a model for one edit, and checking that it rests on what it was shown."""

from collections.abc import Sequence
from functools import partial
from importlib.resources import files

from rematch_core.api import (
    Asker,
    Brief,
    Edit,
    Exchange,
    Json,
    Prompt,
    RematchError,
    ToolCall,
    check_quote,
    clip,
    redact,
)
from rematch_plugins.kit.excerpts import describe_input, without_empty
from rematch_plugins.kit.terminal import day
from rematch_plugins.reflection.model_editor.reply import Reply

VERSION = "edit-1"
PROMPT = Prompt(
    VERSION, (files(__package__) / "prompts" / f"{VERSION}.md").read_text(encoding="utf-8"), Reply
)

_CALLS_BEFORE = 8
_CALLS_AFTER = 4
#: The entries that are shown in full. The rest are shown by their trigger line.
_IN_FULL = 4


def edit(asker: Asker, brief: Brief) -> Edit | None:
    for scale in (8, 4, 2, 1):
        if asker.fits(PROMPT, data := _data(brief, scale)):
            break
    return asker.ask(PROMPT, data, partial(_read, brief, data))


def _data(brief: Brief, scale: int) -> Json:
    """Everything but the lesson itself shrinks with `scale`."""
    numbers = {call.id: name for name, call in _calls(brief).items()}
    entries = [
        {key: value for key, value in entry.items() if key != "text" or rank < min(_IN_FULL, scale)}
        for rank, entry in enumerate(brief.entries[: 8 * scale])
    ]
    fixes = [
        {"failed": failed.command, "output": clip(output, 50 * scale), "worked": worked.command}
        for failed, output, worked in brief.fixes
    ]
    refused = brief.refused.proposal if brief.refused else None
    return without_empty(
        {
            "instructions": clip(brief.instructions, 500 * scale),
            "files": brief.files[: 8 * scale],
            "entries": entries,
            "said": [
                _said(number, exchange, numbers, scale)
                for number, exchange in enumerate(brief.said, 1)
            ],
            "fixes": fixes,
            "about": brief.about,
            "refused": refused and refused.model_dump(exclude_defaults=True),
            "findings": brief.findings,
        }
    )


def _calls(brief: Brief) -> dict[str, ToolCall]:
    """The calls around the redirect, under short names."""
    around = [
        call
        for e in brief.said[:1]
        for call in (*e.before[-_CALLS_BEFORE:], *e.after[:_CALLS_AFTER])
    ]
    return {f"c{number}": call for number, call in enumerate(around, 1)}


def _said(number: int, exchange: Exchange, numbers: dict[str, str], scale: int) -> Json:
    if number > 1:
        return {"id": number} | describe_input(exchange, 100 * scale)

    def shown(calls: Sequence[ToolCall]) -> list[Json]:
        return [{"id": numbers[call.id]} | _call(call, 40 * scale) for call in calls]

    before = shown(exchange.before[-_CALLS_BEFORE:])
    after = shown(exchange.after[:_CALLS_AFTER])
    return without_empty(
        {"id": number, "before": before} | describe_input(exchange, 2400) | {"after": after}
    )


def _call(call: ToolCall, limit: int) -> Json:
    command = clip(redact(call.command), limit)
    content = clip(redact(call.content), limit)
    return without_empty(
        {"tool": call.tool, "command": command, "path": call.paths[:3], "content": content}
    )


def _read(brief: Brief, data: Json, reply: Reply) -> Edit | None:
    if reply.action == "nothing":
        return None
    quoted = _quoted(brief, reply)
    target = "" if reply.action == "add" else reply.target or ""
    shown = {entry["id"]: entry for entry in data.get("entries", ())}
    if reply.action != "add" and target not in shown:
        raise RematchError(
            f"The model's reply would {reply.action} an entry that it was not shown."
        )
    calls = {name: call.id for name, call in _calls(brief).items()}
    offending = calls.get(reply.offending or "", "")
    corrected = calls.get(reply.corrected or "", "")
    if reply.action == "repeat" or (reply.action == "amend" and shown[target].get("withdrawn")):
        return Edit("repeat", None, target, offending, corrected, quoted=quoted)
    if reply.entry is None:
        raise RematchError(f"The model's reply says {reply.action}, but holds no entry.")
    proposal = reply.entry.to_proposal(
        day(brief.said[0].input.at if brief.said else brief.fixes[0][0].at)
    )
    # Rewriting text that it has not seen would lose that text.
    if reply.action == "amend" and "text" not in shown[target]:
        return Edit("add", proposal, "", offending, corrected, quoted=quoted)
    return Edit(reply.action, proposal, target, offending, corrected, quoted=quoted)


def _quoted(brief: Brief, reply: Reply) -> list[str]:
    inputs = {number: exchange.input for number, exchange in enumerate(brief.said, 1)}
    for quote in reply.quotes if inputs else ():
        check_quote(quote.words, inputs[quote.id].text if quote.id in inputs else "")
    numbers = {quote.id for quote in reply.quotes}
    if inputs and 1 not in numbers:
        raise RematchError("The model's reply does not quote the correction.")
    return [typed.id for number, typed in inputs.items() if number in numbers]
