"""Carrying entries to another machine in a folder: `library export` and `library import`."""

import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

import typer
from pydantic import StringConstraints
from typer import Argument, Exit, Option

from rematch_core.api import (
    ACTIVE,
    CLEARED,
    SHARED,
    App,
    Entry,
    EntryState,
    NewerFormat,
    Origin,
    RematchError,
    Session,
    Strict,
    parse_object,
    plural,
    pretty_json,
    say,
    validate,
    write_atomic,
    write_folder,
)
from rematch_plugins.kit.entries import summarise_findings
from rematch_plugins.kit.options import BranchName, Yes, resolve_branch
from rematch_plugins.kit.terminal import describe_standing
from rematch_plugins.kit.variants import with_spec
from rematch_plugins.library.diffs import describe_pending
from rematch_plugins.sharing.outbound import Outbound, Withheld, check_destination
from rematch_plugins.sharing.preview import ask_to_leave, live_candidate, show_leaving
from rematch_plugins.sharing.privacy import rule_findings

FORMAT = 1
MANIFEST = "rematch-export.json"
#: The other machine gets these from rematch itself, or from the repository.
_NOT_THE_USERS = (Origin.BUILT_IN, Origin.TEAM)


class Manifest(Strict):
    format: int = FORMAT
    #: Each entry's folder, by its id on the machine that it left. A folder is a plain name, so it
    #: is no way out.
    entries: dict[
        Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{12}$")],
        Annotated[str, StringConstraints(pattern=r"^[a-z0-9][a-z0-9-]{0,99}$")],
    ] = {}

    def write(self, folder: Path) -> None:
        write_atomic(folder / MANIFEST, pretty_json(self.model_dump()), 0o644)


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    data = parse_object(path.read_bytes(), path)
    NewerFormat.check(data, FORMAT, path)
    return validate(Manifest, data, path)


def name_copies(
    app: App, erased: Sequence[EntryState], _sessions: Sequence[Session]
) -> Iterator[str]:
    if names := [state.name for state in erased if any(app.journal.rows(state.id, CLEARED))]:
        yield f"The folder that you exported to still holds {', '.join(names)}."
        yield (
            "  Run `rematch library export --to FOLDER` again, and forget it where it was imported."
        )


def export(
    app: App,
    names: Annotated[
        list[str] | None, Argument(metavar="[ID]...", help="The entries; by default, all in use.")
    ] = None,
    to: Annotated[Path, Option(metavar="DIR", help="The folder to write to.")] = Path(
        "rematch-export"
    ),
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show what would leave, and write nothing.")
    ] = False,
    yes: Yes = False,
) -> None:
    """Write entries to a folder, for `library import` on another machine.

    Only those that pass the `transfer` rule go, each after you have seen its diff. No counter or
    quote goes with them.
    """
    outbound = Outbound(app)
    to = to.expanduser()
    check_destination(app, to)
    app.take_in_edits()
    in_use = [
        state
        for state in app.library.entries()
        if state.live and state.made_by not in _NOT_THE_USERS
    ]
    states = [app.library.find(name) for name in names] if names else in_use
    manifest = read_manifest(to) if (to / MANIFEST).exists() else Manifest()
    _take_back(app, outbound, to, manifest, dry_run=dry_run)
    gone = withheld = 0
    for state in states:
        try:
            entry, revision = live_candidate(outbound, state, transfer=True)
        except Withheld as reason:
            say(str(reason))
            withheld += 1
            continue
        if dry_run:
            if not outbound.is_cleared(state, entry):
                show_leaving(outbound, state, entry)
        elif ask_to_leave(outbound, state, entry, yes=yes):
            if not outbound.is_cleared(state, entry):
                outbound.clear(state, revision, entry)
            _write(to, manifest, state, entry)
        else:
            continue
        gone += 1
    stayed = f"; {len(states) - gone:,} stayed" if len(states) > gone else ""
    say(
        f"{'Would export' if dry_run else 'Exported'} {plural(gone, 'entry', 'entries')} "
        f"to {to}{stayed}."
    )
    if gone and not dry_run:
        say("Copy that folder to the other machine, and give it to `rematch library import` there.")
    if names and withheld:
        raise Exit(1)


def _take_back(
    app: App, outbound: Outbound, to: Path, manifest: Manifest, *, dry_run: bool
) -> None:
    """What was retired, disabled, excluded or forgotten since an earlier export must not be
    imported from it.
    """
    for entry_id, name in list(manifest.entries.items()):
        state = app.journal.state(entry_id)
        ended = state.standing not in ACTIVE if state else any(app.journal.rows(entry_id, "erased"))
        if ended or entry_id in outbound.excluded.entries:
            say(
                f"{name} is no longer in use, so it {'would be' if dry_run else 'is'} "
                f"removed from {to}."
            )
            if not dry_run:
                if (to / name).is_dir() and not (to / name).is_symlink():
                    shutil.rmtree(to / name)
                del manifest.entries[entry_id]
                manifest.write(to)


def _write(to: Path, manifest: Manifest, state: EntryState, entry: Entry) -> None:
    """Only a folder that the manifest gives to this entry is replaced."""
    if state.id not in manifest.entries:
        names = (state.name, f"{state.name}-{state.id}")
        free = [
            name
            for name in names
            if name not in manifest.entries.values() and not os.path.lexists(to / name)
        ]
        if not free:
            raise RematchError(f"{to / names[-1]} is in the way. Choose another folder with --to.")
        manifest.entries[state.id] = free[0]
        manifest.write(to)
    folder = to / manifest.entries[state.id]
    if folder.is_symlink():
        raise RematchError(
            f"{folder} is a link, which is not followed. "
            "Remove it, or choose another folder with --to."
        )
    write_folder(folder, entry.files, executable=False)


def import_(
    app: App,
    source: Annotated[Path, Argument(metavar="DIR", help="A folder that `library export` wrote.")],
    branch: BranchName = SHARED,
    yes: Annotated[
        bool, Option("--yes", "-y", help="Do not ask: accept plain text with no findings.")
    ] = False,
) -> None:
    """Take in an export, by default into `shared`.

    Each entry passes lint here, and waits for your approval.
    """
    source = source.parent if source.name == MANIFEST else source
    if not (source / MANIFEST).is_file():
        raise RematchError(
            f"{source} holds no {MANIFEST}. "
            "For one entry's folder, use `rematch create --from DIR`."
        )
    manifest = read_manifest(source)
    where = resolve_branch(app, branch)
    app.gate.refresh()
    states = app.library.entries()
    known = {state.id: state for state in states}
    known |= {state.source: state for state in states if state.made_by is Origin.IMPORT}
    failed = False
    for source_id, name in manifest.entries.items():
        try:
            state = _take(app, source / name, source_id, known.get(source_id), where)
            say(describe_standing(_review(app, state, yes=yes)))
        except (RematchError, OSError) as error:
            app.warn(f"{name} was not imported. {error}")
            failed = True
    if failed:
        raise Exit(1)


def _take(
    app: App, folder: Path, source_id: str, known: EntryState | None, branch: str
) -> EntryState:
    if folder.is_symlink():
        raise RematchError("It is a link, which is not followed.")
    branch = known.branch if known else branch
    entry = _as_arriving(folder, branch)
    if known and (known.id == source_id or known.current.hash == entry.revision):
        return known
    if known and (
        known.pinned or known.standing not in ACTIVE or any(app.journal.rows(known.id, "edited"))
    ):
        say(
            f"{known.name} differs in the export, but you have pinned, "
            "edited or withdrawn it here, so it is left."
        )
        return known
    if secrets := rule_findings(app, entry, ["secret"]):
        raise RematchError(f"Nothing of it was stored. {secrets[0]}")
    # No quote stands behind it here, so even its text waits for the user.
    evidence = [app.sessions.record_request(f"library import {folder.name}", branch, human=False)]
    if known:
        return app.gate.amend(known.id, entry, evidence, actor="user", hold=True)
    return app.gate.stage(entry, branch, Origin.IMPORT.of(source_id), evidence, hold=True)


def _as_arriving(folder: Path, branch: str) -> Entry:
    """LF line ends, whatever carried it.

    In `shared` it goes to every repository, so the `transfer` rule reads it.
    """
    read = Entry.read(folder)
    files = {
        path: body.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")
        for path, body in read.files.items()
    }
    entry = Entry(folder.name, files)
    if branch == SHARED and not entry.spec.transfer:
        entry = with_spec(entry, transfer=True)
    return Entry(entry.name, entry.files, read.links)


def _review(app: App, state: EntryState, *, yes: bool) -> EntryState:
    """`--yes` never approves what runs, and waives nothing."""
    if not state.pending or state.made_by is not Origin.IMPORT:
        return state
    if yes or not sys.stdin.isatty():
        for line in summarise_findings(app.library.report(state).findings):
            say(f"{state.name}: {line}")
        accepted = yes and state.pending == ["text"] and not state.current.findings
    else:
        say(describe_pending(app, state)[0])
        accepted = typer.confirm(f"Approve {'+'.join(state.pending)} of {state.name}?")
    if not accepted:
        return state
    return app.gate.approve(state.id, state.current.hash)
