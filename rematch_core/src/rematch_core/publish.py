"""Making the journal's decisions real: the snapshot, the folders that agents open, and
the hosts' own files.
"""

import json
import shutil
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

from rematch_core.base.errors import Unavailable
from rematch_core.base.files import fingerprint, write_atomic
from rematch_core.declarations import Command, Harness, HookMode, load_target
from rematch_core.entries.entry import AGENT, FRAGMENT, SKILL, Entry
from rematch_core.entries.origin import Origin
from rematch_core.entries.state import EntryState, Live
from rematch_core.parts import Parts
from rematch_core.session.snapshot import REVISION_LENGTH, Offered, Snapshot
from rematch_core.store.library import write_folder

if TYPE_CHECKING:
    from rematch_core.pauses import Pauses

_RANK = {"kept": 0, "provisional": 1, "stale": 2}


def publish(app: Parts) -> None:
    is_paused = app.root.pause.exists()
    _follow_policy(app)
    if app.policy.enabled and is_paused:
        _pauses(app).end()
    # Sections may create their own tables, which cannot be done inside the transaction.
    digest = app.sections("digest")
    # The write lock keeps an older snapshot from replacing a newer one.
    with app.store.transaction():
        _follow_policy(app)
        app.sessions.note_switch(enabled=app.policy.enabled)
        states = app.library.entries()
        snapshot = _settings(app)
        for state in sorted(states, key=_rank):
            if live := state.live:
                snapshot.entries.append(_offer(app, state, live))
        imported = _imported(states)
        for entry in snapshot.entries:
            entry.imported = entry.id in imported
        _name_agents_apart(snapshot.entries)
        snapshot.digest = digest
        folders = app.library.folders()
        for state in states:
            if state.status != "retired" and state.id in folders:
                snapshot.folders.setdefault(state.branch, {})[state.name] = [
                    state.id,
                    folders[state.id][1],
                ]
        _prepare(app, snapshot.entries)
        _render(app, snapshot)
        write_atomic(app.root.snapshot, snapshot.to_json())
        _prune(app.root.offered, {entry.folder.partition("/")[0] for entry in snapshot.entries})
    app.journal.changed = False
    if not app.policy.enabled and not app.root.pause.exists():
        _pauses(app).begin()


def _follow_policy(app: Parts) -> None:
    """A pass that began before `rematch off`, or a new `exclude`, must not publish it away."""
    if app.policy_fingerprint != fingerprint(app.root.policy.resolve()):
        app.reload_policy()


def _rank(state: EntryState) -> tuple[float, ...]:
    standing = _RANK.get(state.standing, len(_RANK))
    return not state.pinned, -state.times_said, standing, -len(state.evidence), -state.created


def _imported(states: list[EntryState]) -> set[str]:
    """The ids of skills that were brought in whole, and of the entries made from those."""
    found: set[str] = set()
    for state in sorted(states, key=lambda state: state.created):
        if state.made_by in (Origin.FORGE, Origin.SPLIT) or state.source in found:
            found.add(state.id)
    return found


def _pauses(app: Parts) -> "Pauses":
    from rematch_core.pauses import Pauses

    return Pauses(app)


def _settings(app: Parts) -> Snapshot:
    plugins = app.plugins
    policy = app.policy
    try:
        flagger = app.chosen("flagger").target
    except Unavailable:
        flagger = ""
    layouts = {provider.name: provider.target for provider in plugins.providers("team-layout")}
    tombstones = app.sessions.tombstones
    return Snapshot(
        journal=app.journal.head,
        policy=app.policy_fingerprint,
        enabled=policy.enabled,
        excluded=policy.excluded_folders(),
        forgotten=sorted(tombstones.names),
        forgotten_branches=tombstones.branches,
        user_only=_user_only(plugins.all(Command)),
        flagger=flagger,
        names=app.projects.names,
        harnesses={
            h.name: {
                "live": h.live,
                "history": h.history,
                "capabilities": sorted(h.capabilities),
                "layout": layouts.get(h.name, ""),
            }
            for h in plugins.all(Harness)
        },
        modes={
            mode.name: {
                "handler": mode.handler,
                "listens": mode.listens,
                "needs": sorted(mode.needs),
                "recalls": mode.recalls,
            }
            for mode in plugins.all(HookMode)
        },
    )


def _user_only(commands: list[Command]) -> list[str]:
    """The command lines that an agent is denied."""
    lines = [command.name for command in commands if command.user_only]
    for command in commands:
        lines += [f"{command.name} {option}" for option in command.user_options]
    return lines


def _offer(app: Parts, state: EntryState, live: Live) -> Offered:
    report = app.library.report(state, live.revision)
    revision = live.revision[:REVISION_LENGTH]
    offered = Offered(
        state.id,
        state.name,
        state.branch,
        state.status,
        revision,
        report.when,
        state.current.always_on,
    )
    offered.trial = state.trial
    if "hook" in live.parts:
        offered.hook = report.hook
        offered.enforces = report.enforces
    if "prompt" in live.parts:
        offered.fragment = app.library.content(state, live.revision).text(FRAGMENT).strip()
    if "agent" in live.parts:
        document = app.library.content(state, live.revision).document(AGENT)
        description = document.text_field("description")
        prompt = document.body.strip()
        offered.agent = {"name": state.name, "description": description, "prompt": prompt}
    if "text" in live.parts:
        scripts = "scripts" in live.parts
        offered.description = report.description
        offered.mistake = report.mistake
        offered.omission = report.omission
        offered.written = report.written
        offered.said = state.times_said
        offered.says_more = bool(report.says_more)
        if report.says_more is None:
            offered.says_more = app.library.content(state, live.revision).says_more
        offered.folder = f"{state.id}-{revision}{'x' if scripts else ''}/{state.name}"
        if not offered.skill_folder(app.root).exists():
            files = _skill_files(app.library.content(state, live.revision), scripts=scripts)
            write_folder(offered.skill_folder(app.root), files, executable=True)
    return offered


def _name_agents_apart(entries: list[Offered]) -> None:
    """Hosts keep one list of subagents for all repositories."""
    names = Counter(entry.name for entry in entries if entry.agent)
    for entry in entries:
        if entry.agent and names[entry.name] > 1:
            entry.agent["name"] = f"{entry.name}-{entry.id[:6]}"


def _skill_files(entry: Entry, *, scripts: bool) -> dict[str, bytes]:
    """Only what the gate passed, under frontmatter of our own making: no host finds a
    key that lint did not.
    """
    from rematch_core.base.frontmatter import render_document

    skill = render_document(
        {"name": entry.name, "description": entry.description}, entry.document().body
    )
    others = list(entry.units)
    if scripts:
        others += entry.scripts
    return {SKILL: skill.encode()} | {path: entry.text(path).encode() for path in others}


def _prepare(app: Parts, entries: list[Offered]) -> None:
    used = {entry.hook["mode"] for entry in entries if entry.hook}
    modes = [mode for mode in app.plugins.all(HookMode) if mode.prepare and mode.name in used]
    wanted = set()
    for mode in modes:
        for entry in filter(lambda entry: entry.folder, entries):
            path = entry.prepared_file(app.root, mode.name)
            wanted.add(path.name)
            if not path.exists():
                with app.warning_on_failure(
                    f"Hook mode {mode.name} could not prepare {entry.name}"
                ):
                    write_atomic(
                        path,
                        json.dumps(
                            load_target(mode.prepare)(Entry.read(entry.skill_folder(app.root)))
                        ),
                    )
    _prune(app.root.prepared, wanted)


def _prune(folder: Path, wanted: set[str]) -> None:
    for path in folder.glob("*"):
        if path.name not in wanted:
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()


def _render(app: Parts, snapshot: Snapshot) -> None:
    for harness in app.installed_harnesses():
        with app.warning_on_failure(f"Could not update the files of {harness.name}"):
            listed = load_target(harness.installer).render(
                app.root, snapshot.entries if snapshot.enabled else []
            )
            snapshot.harnesses[harness.name]["listed"] = sorted(listed)
