"""Whether a host's events arrive. Its own transcript shows what should have come."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from rematch_core.api import (
    App,
    Check,
    Checkup,
    Delivery,
    End,
    Harness,
    History,
    Input,
    Policy,
    Record,
    Session,
    Source,
    Start,
    Tombstones,
    ToolCall,
    ToolResult,
    TurnEnd,
    Unrecorded,
    find_project,
    is_excluded,
    load_target,
    read_part,
    session_key,
)

#: Every host shows these tools to hooks. Some keep others to themselves.
_HOOKED_TOOLS = ("shell", "edit", "write")


def check_events(
    app: App,
    name: str,
    checkup: Checkup,
    policy: Policy | None,
    tombstones: Tombstones,
    broken: list[Check],
) -> Iterator[Check]:
    """The latest session decides, since an earlier one may have run before the fault was fixed."""
    if policy is None or not policy.enabled:
        yield Check(
            "events",
            "note",
            f"Not checked, since rematch {'is off' if policy else 'has no valid settings'}.",
        )
        return
    installed = checkup.installed_at(app.root)
    starts = [
        (start.at, session_key(name, session))
        for session, start in checkup.sessions_since(app.root, policy.model_dump(), installed)
        if isinstance(start, Start)
        and _was_wanted(app, session_key(name, session), start, policy, tombstones)
    ]
    if starts and not _has_events(app.traces.part(max(starts)[1])):
        text = (
            f"Events do not arrive: the host stored a session at {_clock(max(starts)[0])}, "
            "and rematch saw none of it."
        )
        again = (
            f"Restart {checkup.program}, send a prompt in a new session, "
            "and run `rematch doctor` again. If that does not help, ask whether your organisation "
            "restricts its hooks, plugins or MCP servers."
        )
        yield Check("events", "problem", text, broken[0].fix if broken else again)
        return
    if starts and (missing := _missing(app, name, max(starts)[1], tombstones)):
        text = (
            f"Only some events arrive. For the session of {_clock(max(starts)[0])}, "
            f"the host reported no {' and no '.join(missing)}. Hooks that need them do nothing."
        )
        upgrade = (
            f"This {checkup.program} may be newer than its adapter. Upgrade rematch, "
            f"then run `rematch install {name}`."
        )
        yield Check("events", "problem", text, broken[0].fix if broken else upgrade)
        return
    parts = sorted(
        ((part.stat().st_mtime, part) for part in app.root.traces.glob(f"{name}/*/live.jsonl")),
        reverse=True,
    )
    last = next((at for at, part in parts if at > installed and _has_events(part)), None)
    if last and all(check.name == "version" for check in broken):
        yield Check("events", "ok", f"Events arrive. The latest came at {_clock(last)}.")
    elif last:
        yield Check(
            "events",
            "note",
            f"The latest event came at {_clock(last)}. More may not, until the above is fixed.",
        )
    else:
        fix = f"Send a prompt in a new {checkup.program} session, then run `rematch doctor` again."
        yield Check(
            "events", "note", "Not proven yet: no session has reported since the install.", fix
        )


def _missing(app: App, name: str, key: str, tombstones: Tombstones) -> list[str]:
    live = list(read_part(app.traces.part(key)))
    if any(on > live[0].at for _, on in tombstones.pauses):
        return []
    history: History = load_target(app.plugins.get(Harness, name).history)
    files = {Path(r.transcript) for r in live if isinstance(r, Start) and r.transcript}
    stored = [
        record
        for file in files
        if file.is_file()
        for session, record in history.read(Source(file))
        # A fork opens with its parent's records, and a session can be resumed with rematch off.
        if session_key(name, session) == key and live[0].at <= record.at <= live[-1].at
    ]
    return list(missing_from_events(live, stored))


def _was_wanted(app: App, key: str, start: Start, policy: Policy, tombstones: Tombstones) -> bool:
    """A session leaves no trace if it was excluded or forgotten, or if rematch was off."""
    excluded = is_excluded(start.cwd, policy.excluded_folders())
    paused = any(off <= start.at <= on for off, on in tombstones.pauses)
    session = Session(key, key.partition("/")[0], find_project(start.cwd).branch, started=start.at)
    paused = paused or start.at < Unrecorded(app.root, key).until()
    return not (excluded or paused or tombstones.cover(session))


def _has_events(part: Path) -> bool:
    """Some hosts report a session's start and end by another route, which works even
    when the child does not.
    """
    return part.exists() and any(
        not isinstance(record, Start | Delivery | End) for record in read_part(part)
    )


def _clock(at: float) -> str:
    return time.strftime("%H:%M on %Y-%m-%d", time.localtime(at))


def missing_from_events(live: Sequence[Record], stored: Sequence[Record]) -> Iterator[str]:
    """Each kind of thing that one session had, and of which not one was reported."""
    kinds = {type(record) for record in live}
    if _has_prompt(stored) and not any(isinstance(r, Input) and r.text for r in live):
        yield "prompts"
    if _completed_calls(stored):
        if ToolCall not in kinds:
            yield "tool calls"
        if ToolResult not in kinds:
            yield "tool results"
    # The event of the latest turn may still be on its way.
    ends = [record for record in stored if isinstance(record, TurnEnd) and not record.agent]
    if len(ends) > 1 and TurnEnd not in kinds:
        yield "ends of turns"
    calls = _completed_calls(live)
    commands = [call.command for call in calls if call.tool == "shell"]
    if commands and not any(commands):
        yield "commands of shell calls"
    for tool in ("edit", "write"):
        paths = [call.paths for call in calls if call.tool == tool]
        if paths and not any(paths):
            yield f"paths of {tool}s"


def _has_prompt(records: Sequence[Record]) -> bool:
    return any(
        isinstance(record, Input) and record.how == "typed" and not record.agent
        for record in records
    )


def _completed_calls(records: Sequence[Record]) -> list[ToolCall]:
    """A call that the model got wrong fails, and may reach no hook."""
    done = {record.id for record in records if isinstance(record, ToolResult) and not record.error}
    return [
        record
        for record in records
        if isinstance(record, ToolCall) and record.tool in _HOOKED_TOOLS and record.id in done
    ]
