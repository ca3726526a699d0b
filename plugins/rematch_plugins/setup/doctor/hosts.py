"""Checks of one host: is rematch in place, does its child answer, and do real sessions'
events arrive?
"""

import time
from collections.abc import Iterator
from pathlib import Path

from rematch_core.api import (
    App,
    Check,
    Checkup,
    Delivery,
    End,
    Harness,
    History,
    Policy,
    Session,
    Source,
    Start,
    Tombstones,
    Unrecorded,
    find_project,
    is_excluded,
    load_target,
    read_part,
    session_key,
)
from rematch_plugins.setup.doctor.core import guarded
from rematch_plugins.setup.doctor.events import missing_from_events
from rematch_plugins.setup.hosts import checkup_of, planner_of


def check_host(
    app: App, name: str, policy: Policy | None, tombstones: Tombstones
) -> Iterator[Check]:
    """Nothing for a host that is neither here nor installed. It opens no database."""
    checkup = checkup_of(app, name)
    if not app.root.harness(name).exists():
        if checkup and checkup.is_present():
            yield Check(
                "install",
                "note",
                "rematch is not installed in this host.",
                f"rematch install {name}",
            )
        return
    checks = guarded(
        "install", _placement(app, name), f"Put that right, then run `rematch install {name}`."
    )
    if checkup is None:
        yield from [*checks, Check("events", "note", "This adapter has no checks of its own.")]
        return
    # A file that does not parse stops both kinds of check, and is one problem.
    own = guarded(
        "settings", checkup.checks(app.root), "Put that right, then run `rematch doctor` again."
    )
    checks += [check for check in own if check.text not in {earlier.text for earlier in checks}]
    version = checkup.version()
    broken = [check for check in (*checks, version) if check.state == "problem"]
    events = guarded("events", _events(app, name, checkup, policy, tombstones, broken))
    if events[0].state == "ok" and version.state == "problem":
        version = version._replace(state="note", text=f"{version.text} Its events do arrive.")
    yield from [version, *checks, *events]


def _placement(app: App, name: str) -> Iterator[Check]:
    if planner := planner_of(app, name):
        if changes := [change.text for change in planner.plan_install(app.root)]:
            text = (
                f"The installation is incomplete or out of date. Still to do: {'; '.join(changes)}."
            )
            yield Check("install", "problem", text, f"rematch install {name}")
        else:
            yield Check("install", "ok", "rematch's entries are in the host's configuration.")


def _events(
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
