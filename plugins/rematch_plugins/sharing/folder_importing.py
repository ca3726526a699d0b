import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Exit, Option

from rematch_core.api import ACTIVE, SHARED, App, Entry, EntryState, Origin, RematchError, say
from rematch_plugins.kit.entries import summarise_findings
from rematch_plugins.kit.options import BranchName, resolve_branch
from rematch_plugins.kit.terminal_wording import describe_standing
from rematch_plugins.kit.variants import with_spec
from rematch_plugins.library.diffs import describe_pending
from rematch_plugins.sharing.folder_manifest import MANIFEST, read_manifest
from rematch_plugins.sharing.privacy import rule_findings


def import_(
    app: App,
    source: Annotated[Path, Argument(metavar="DIR", help="A folder that `library export` wrote.")],
    branch: BranchName = SHARED,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask: accept plain text with no findings.")] = False,
) -> None:
    """Take in an export, by default into `shared`. Each entry passes lint here, and waits for your approval."""
    source = source.parent if source.name == MANIFEST else source
    if not (source / MANIFEST).is_file():
        raise RematchError(f"{source} holds no {MANIFEST}. For one entry's folder, use `rematch create --from DIR`.")
    manifest, where = read_manifest(source), resolve_branch(app, branch)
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


def _take(app: App, folder: Path, source_id: str, known: EntryState | None, branch: str) -> EntryState:
    if folder.is_symlink():
        raise RematchError("It is a link, which is not followed.")
    branch = known.branch if known else branch
    entry = _as_arriving(folder, branch)
    if known and (known.id == source_id or known.current.hash == entry.revision):
        return known
    if known and (known.pinned or known.standing not in ACTIVE or any(app.journal.rows(known.id, "edited"))):
        say(f"{known.name} differs in the export, but you have pinned, edited or withdrawn it here, so it is left.")
        return known
    if secrets := rule_findings(app, entry, ["secret"]):
        raise RematchError(f"Nothing of it was stored. {secrets[0]}")
    # No quote stands behind it here, so even its text waits for the user.
    evidence = [app.sessions.record_request(f"library import {folder.name}", branch, human=False)]
    if known:
        return app.gate.amend(known.id, entry, evidence, actor="user", hold=True)
    return app.gate.stage(entry, branch, Origin.IMPORT.of(source_id), evidence, hold=True)


def _as_arriving(folder: Path, branch: str) -> Entry:
    """LF line ends, whatever carried it. In `shared` it goes to every repository, so the `transfer` rule reads it."""
    read = Entry.read(folder)
    files = {path: body.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n") for path, body in read.files.items()}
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
    return app.gate.approve(state.id, state.current.hash) if accepted else state
