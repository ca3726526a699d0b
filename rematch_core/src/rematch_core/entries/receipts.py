"""Receipts: the check that anything executable needs, made without running it for real."""

import ast
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from rematch_core.base.errors import RematchError
from rematch_core.base.files import Json
from rematch_core.base.output import plural
from rematch_core.declarations import Harness, HookMode, load_target
from rematch_core.entries.entry import SPEC, Entry
from rematch_core.entries.lint import Finding
from rematch_core.entries.modes import Effect, HookContext, OfferedLesson, Request
from rematch_core.entries.state import Evidence
from rematch_core.shell import syntax_error
from rematch_core.traces.predicates import begins_turn
from rematch_core.traces.records import Input, Record, Start, ToolCall, TurnEnd

if TYPE_CHECKING:
    from rematch_core.plugins import Plugins

RULE = "receipt"


@dataclass
class Receipt:
    #: What was checked, for the user to read before approving.
    lines: list[str] = field(default_factory=list)
    failures: list[Finding] = field(default_factory=list)
    #: The hook as data: `mode`, `settings` and `condition`.
    hook: Json = field(default_factory=dict)

    def fail(self, message: str, file: str = SPEC, line: int = 1) -> None:
        self.failures.append(Finding(message, file, line, waivable=False, rule=RULE))


def replay(
    mode: HookMode,
    settings: Json,
    records: Iterable[Record],
    unhooked: Collection[str] = (),
    lessons: Callable[[], Sequence[OfferedLesson]] = tuple,
) -> Iterator[tuple[Record, Effect]]:
    """What a hook would have done in a stored session, by the handler that runs live.

    `unhooked` is that of the session's `Harness`, and `lessons` is for the `HookContext`.
    """
    delivered: set[str] = set()
    handler = load_target(mode.handler)(settings, HookContext(delivered, lessons=lessons))
    for record in records:
        if isinstance(record, ToolCall) and record.tool in unhooked:
            continue
        if isinstance(record, Start) and record.source != "resume":
            delivered.clear()
        effects = [handler(record)] if record.kind in mode.listens else []
        if isinstance(record, Input) and Request.kind in mode.listens:
            effects.append(handler(Request()))
        for effect in filter(None, effects):
            delivered.update(effect.keys)
            yield record, effect


def compile_hook(plugins: "Plugins", entry: Entry) -> Json:
    """An entry's hook, validated by its mode, in the form that sessions load."""
    from rematch_core.base.validation import validate

    keys = dict(entry.spec.hook or {})
    mode = plugins.get(HookMode, str(keys.pop("mode", "")))
    settings = validate(load_target(mode.settings), keys, f"{SPEC}: hook")
    data = settings.model_dump(mode="json", exclude_none=True)
    load_target(mode.handler)(data, HookContext())
    return {"mode": mode.name, "settings": data, "condition": settings.describe()}


def make_receipt(
    plugins: "Plugins",
    entry: Entry,
    evidence: Sequence[Evidence],
    sessions: Mapping[str, Iterable[Record]],
) -> Receipt:
    receipt = Receipt()
    for path in entry.scripts:
        _check_script(receipt, path, entry)
    if entry.spec.hook is not None:
        try:
            receipt.hook = compile_hook(plugins, entry)
            _check_hook(receipt, plugins, evidence, sessions)
        except RematchError as error:
            receipt.fail(str(error))
        except Exception as error:
            receipt.fail(
                f"The hook's mode crashed ({type(error).__name__}: {error}). Upgrade its plugin."
            )
    return receipt


def _check_hook(
    receipt: Receipt,
    plugins: "Plugins",
    evidence: Sequence[Evidence],
    sessions: Mapping[str, Iterable[Record]],
) -> None:
    mode = plugins.get(HookMode, receipt.hook["mode"])
    unhooked = {harness.name: harness.unhooked for harness in plugins.all(Harness)}
    fired: list[Record] = []
    firings: list[set[str]] = []
    calls = 0
    serves_lessons = False

    def no_lessons() -> Sequence[OfferedLesson]:
        nonlocal serves_lessons
        serves_lessons = True
        return ()

    for key, stream in sessions.items():
        records = list(stream)
        calls += sum(isinstance(record, ToolCall) for record in records)
        skipped = unhooked.get(key.partition("/")[0], ())
        effects = replay(mode, receipt.hook["settings"], records, skipped, no_lessons)
        found = [record for record, _ in effects]
        fired += found
        firings += _calls_answered(mode, records, found)
    # Evidence from a forgotten session has no call left to replay.
    offending = {item.offending for item in evidence if item.offending and item.session in sessions}
    corrected = {item.corrected for item in evidence if item.corrected and item.session in sessions}
    if offending and not any(offending & answered for answered in firings):
        receipt.fail(
            "The hook does not fire on the call that it was learned from. Widen its pattern."
        )
    elif offending:
        receipt.lines.append("It fires on the call that it was learned from.")
    if any(record.id in corrected for record in fired):
        receipt.fail(
            "The hook also fires on the corrected call. Narrow its pattern, or add `unless`."
        )
    elif corrected:
        receipt.lines.append("It lets the corrected call through.")
    elsewhere = sum(not offending & answered for answered in firings)
    replayed = (
        f"Replayed over {plural(len(sessions), 'stored session')} ({plural(calls, 'call')}), "
        f"it fires {plural(elsewhere, 'time')} elsewhere."
    )
    if serves_lessons:
        replayed = "It acts through your lessons. `rematch backtest` replays it with today's."
    receipt.lines.append(replayed if sessions else "No session was stored yet to replay it over.")


def _calls_answered(
    mode: HookMode, records: list[Record], fired: list[Record]
) -> Iterator[set[str]]:
    """The calls that each firing answers. A mode that judges turns answers the whole turn."""
    marked = set(map(id, fired))
    turn: set[str] = set()
    for record in records:
        if begins_turn(record):
            turn = set()
        elif isinstance(record, ToolCall) and TurnEnd.kind in mode.listens:
            turn.add(record.id)
        if id(record) in marked:
            yield {record.id, *turn}


def _check_script(receipt: Receipt, path: str, entry: Entry) -> None:
    source = entry.text(path)
    language = entry.language(path)
    broken: int | None = None
    if "\0" in source or "\ufffd" in source:
        receipt.fail(
            "A script must be UTF-8 text, so that it can be read before it is approved.", path
        )
        return
    if language == "shell":
        broken = syntax_error(source)
    elif language == "python":
        try:
            ast.parse(source)
        except (SyntaxError, RecursionError, MemoryError) as error:
            broken = getattr(error, "lineno", None) or 1
    if broken:
        receipt.fail(f"This is not valid {language}. Fix the syntax.", path, broken)
    else:
        checked = (
            f"parses as {language} and was linted" if language else "was linted, but not parsed"
        )
        receipt.lines.append(f"{path} {checked}. It has not been run.")
