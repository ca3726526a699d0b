import os
import shutil
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from rematch_core.api import ACTIVE, App, Entry, EntryState, Origin, RematchError, plural, say, write_folder
from rematch_plugins.kit.options import Yes
from rematch_plugins.sharing.folder_manifest import MANIFEST, Manifest, read_manifest
from rematch_plugins.sharing.outbound import Outbound, Withheld, check_destination
from rematch_plugins.sharing.preview import ask_to_leave, live_candidate, show_leaving

#: Every rematch has these already.


def export(
    app: App,
    names: Annotated[list[str] | None, Argument(metavar="[ID]...", help="The entries; by default, all in use.")] = None,
    to: Annotated[Path, Option(metavar="DIR", help="The folder to write to.")] = Path("rematch-export"),
    dry_run: Annotated[bool, Option("--dry-run", help="Show what would leave, and write nothing.")] = False,
    yes: Yes = False,
) -> None:
    """Write entries to a folder, for `library import` on another machine.

    Only those that pass the `transfer` rule go, each after you have seen its diff. No counter or quote goes with them.
    """
    outbound = Outbound(app)
    check_destination(app, to := to.expanduser())
    app.take_in_edits()
    in_use = [state for state in app.library.entries() if state.live and state.made_by is not Origin.BUILT_IN]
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
    say(f"{'Would export' if dry_run else 'Exported'} {plural(gone, 'entry', 'entries')} to {to}{stayed}.")
    if gone and not dry_run:
        say("Copy that folder to the other machine, and give it to `rematch library import` there.")
    if names and withheld:
        raise Exit(1)


def _take_back(app: App, outbound: Outbound, to: Path, manifest: Manifest, *, dry_run: bool) -> None:
    """What was retired, disabled, excluded or forgotten since an earlier export must not be imported from it."""
    for entry_id, name in list(manifest.entries.items()):
        state = app.journal.state(entry_id)
        ended = state.standing not in ACTIVE if state else any(app.journal.rows(entry_id, "erased"))
        if ended or entry_id in outbound.excluded.entries:
            say(f"{name} is no longer in use, so it {'would be' if dry_run else 'is'} removed from {to}.")
            if not dry_run:
                if (to / name).is_dir() and not (to / name).is_symlink():
                    shutil.rmtree(to / name)
                del manifest.entries[entry_id]
                manifest.write(to)


def _write(to: Path, manifest: Manifest, state: EntryState, entry: Entry) -> None:
    """Only a folder that the manifest gives to this entry is replaced."""
    if state.id not in manifest.entries:
        names = (state.name, f"{state.name}-{state.id}")
        free = [name for name in names if name not in manifest.entries.values() and not os.path.lexists(to / name)]
        if not free:
            raise RematchError(f"{to / names[-1]} is in the way. Choose another folder with --to.")
        manifest.entries[state.id] = free[0]
        manifest.write(to)
    folder = to / manifest.entries[state.id]
    if folder.is_symlink():
        raise RematchError(f"{folder} is a link, which is not followed. Remove it, or choose another folder with --to.")
    write_folder(folder, entry.files, executable=False)
