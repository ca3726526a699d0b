"""Asking a model to write lessons down, and checking that its edits rest on what it was shown."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Literal

from rematch_core.api import (
    Asker,
    Brief,
    Edit,
    Exchange,
    Json,
    Proposal,
    RematchError,
    Strict,
    ToolCall,
    clip,
    one_line,
)
from rematch_plugins.kit.excerpts import describe_call, typed_words, without_empty
from rematch_plugins.kit.prompts import read_prompt
from rematch_plugins.kit.terminal import day
from rematch_plugins.reflection.drafts import Predicates

VERSION = "edit-2"
_CALLS_BEFORE = 2
_CALLS_AFTER = 1
_CALL_LENGTH = 70
#: Of each lesson's related entries.
_ENTRIES = 2
_FILES = 40
#: Of the first telling, and of the others.
_QUOTE_LENGTH = 260
_OTHER_QUOTES_LENGTH = 140
_VERBATIM_LENGTH = 2000


class Rule(Predicates):
    name: str
    rule: str
    details: str = ""
    written: str | None = None
    personal: bool = False


class Answer(Strict):
    """It has no score, status or approval field, and one that carries any is invalid."""

    id: int
    action: Literal["add", "amend", "supersede", "repeat", "nothing"]
    target: str | None = None
    entry: Rule | None = None
    offending: str | None = None
    corrected: str | None = None


class Reply(Strict):
    edits: list[Answer]


PROMPT = read_prompt(__package__, VERSION, Reply)


class ModelEditor:
    def __call__(self, asker: Asker, brief: Brief) -> Edit | None:
        return self.together(asker, [brief])[0]

    def together(self, asker: Asker, briefs: Sequence[Brief]) -> dict[int, Edit | None]:
        """The instructions cost more than a lesson does, so lessons share a call where they fit."""
        data = _data(briefs)
        if len(briefs) > 1 and not asker.fits(PROMPT, data):
            half = len(briefs) // 2
            first = self.together(asker, briefs[:half])
            second = self.together(asker, briefs[half:])
            return first | {half + position: edit for position, edit in second.items()}
        return asker.ask(PROMPT, data, partial(_read, briefs))


edit = ModelEditor()


def _entries(briefs: Sequence[Brief]) -> dict[str, Json]:
    return {entry["id"]: entry for brief in briefs for entry in brief.entries[:_ENTRIES]}


def _written(briefs: Sequence[Brief]) -> dict[str, tuple[str, str]]:
    lines = dict.fromkeys(line for brief in briefs for line in brief.written)
    return {f"w{number}": line for number, line in enumerate(lines, 1)}


def _data(briefs: Sequence[Brief]) -> Json:
    current = {brief.current for brief in briefs}
    entries = [_entry(entry, whole=entry["id"] in current) for entry in _entries(briefs).values()]
    return without_empty(
        {
            "files": " ".join(briefs[0].files[:_FILES]),
            "written": {key: f"{file}: {line}" for key, (file, line) in _written(briefs).items()},
            "entries": entries,
            "lessons": [_lesson(number, brief) for number, brief in enumerate(briefs, 1)],
        }
    )


def _entry(entry: Json, *, whole: bool) -> Json:
    """Only a lesson's own entry is shown with its predicates."""
    if whole or "text" not in entry:
        return entry
    return without_empty(entry | {"text": entry["text"].get("body")})


def _lesson(number: int, brief: Brief) -> Json:
    refused = brief.refused.proposal if brief.refused else None
    fixes = [
        {"failed": clip(failed.command, 200), "output": clip(output, 200)}
        | {"worked": clip(worked.command, 200)}
        for failed, output, worked in brief.fixes
    ]
    return without_empty(
        {
            "id": number,
            "gist": brief.gist,
            "sessions": brief.sessions,
            "verbatim": brief.verbatim,
            "current": brief.current,
            "said": [_said(brief, exchange) for exchange in reversed(brief.said)],
            "fixes": fixes,
            "refused": refused and refused.model_dump(exclude_defaults=True),
            "findings": brief.findings,
        }
    )


def _calls(brief: Brief) -> dict[str, ToolCall]:
    """The calls around the first of `said` that changed something, under short names."""
    if not brief.said:
        return {}
    first = brief.said[0]
    before = _acting(first.before)[-_CALLS_BEFORE:]
    after = _acting(first.after)[:_CALLS_AFTER]
    named = {f"b{number}": call for number, call in enumerate(before, 1)}
    return named | {f"a{number}": call for number, call in enumerate(after, 1)}


def _acting(calls: Sequence[ToolCall]) -> list[ToolCall]:
    return [call for call in calls if call.tool not in ("read", "search") and _has_subject(call)]


def _has_subject(call: ToolCall) -> bool:
    return bool(call.command or call.paths)


def _said(brief: Brief, exchange: Exchange) -> Json:
    typed = exchange.input
    if typed.rule:
        words = clip(typed.rule, _VERBATIM_LENGTH)
    else:
        limit = _QUOTE_LENGTH if exchange is brief.said[0] else _OTHER_QUOTES_LENGTH
        words = typed_words(typed.text, limit, around=brief.quotes.get(typed.id, ""))
    shown: Json = {"on": day(typed.at), "user": words}
    if exchange is brief.said[0]:
        for name, call in _calls(brief).items():
            side = shown.setdefault("before" if name.startswith("b") else "after", {})
            side[name] = describe_call(call, _CALL_LENGTH)
    return shown


def _read(briefs: Sequence[Brief], reply: Reply) -> dict[int, Edit | None]:
    """One faulty answer does not cost the others.

    Its lesson is left out, and so is asked again later.
    """
    edits = {}
    fault = RematchError("The model's reply answers none of the lessons.")
    for answer in _in_range(reply, len(briefs)):
        try:
            edits[answer.id - 1] = _edit(briefs, briefs[answer.id - 1], answer)
        except RematchError as error:
            fault = error
    if not edits:
        raise fault
    return edits


def _in_range(reply: Reply, count: int) -> Iterator[Answer]:
    return (answer for answer in reply.edits if 1 <= answer.id <= count)


def _edit(briefs: Sequence[Brief], brief: Brief, answer: Answer) -> Edit | None:
    if answer.action == "nothing":
        return None
    shown = _entries(briefs)
    target = "" if answer.action == "add" else answer.target or brief.current
    if answer.action != "add" and target not in shown:
        raise RematchError(
            f"The model's reply would {answer.action} an entry that it was not shown."
        )
    ids = {name: call.id for name, call in _calls(brief).items()}
    offending = ids.get(answer.offending or "", "")
    corrected = ids.get(answer.corrected or "", "")
    if brief.fixes:
        offending = brief.fixes[0][0].id
        corrected = brief.fixes[0][2].id
    amends = answer.action == "amend"
    if answer.action == "repeat" or (amends and shown[target].get("withdrawn")):
        return Edit("repeat", None, target, offending, corrected)
    if answer.entry is None:
        raise RematchError(f"The model's reply says {answer.action}, but holds no entry.")
    proposal = _proposal(answer.entry, _written(briefs))
    # Rewriting text that the model has not seen would lose that text.
    if amends and "text" not in shown[target]:
        return Edit("add", proposal, "", offending, corrected)
    return Edit(answer.action, proposal, target, offending, corrected)


def _proposal(rule: Rule, written: dict[str, tuple[str, str]]) -> Proposal:
    fields: Json = {
        "description": one_line(rule.rule, 1000),
        "laws": [rule.details] if rule.details.strip() else [],
        "transfer": rule.personal,
    }
    if line := written.get(rule.written or ""):
        fields["written"] = {"file": line[0], "text": line[1]}
    return rule.proposal(rule.name, fields)
