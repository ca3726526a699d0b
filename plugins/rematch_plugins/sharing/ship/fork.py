"""The scope `fork`: the entry goes to its `fork_path` in the user's fork of a harness."""

import hashlib
import os
import shlex
import tempfile
from pathlib import Path

from rematch_core.api import (
    AGENT,
    SKILL,
    Entry,
    RematchError,
    Shipment,
    ShipOrder,
    clip,
    find_program,
    redact,
    run_bounded,
)
from rematch_plugins.sharing.ship.files import check_settings, rendered
from rematch_plugins.sharing.ship.git_branch import Branch, branch_name
from rematch_plugins.sharing.ship.tree import Tree, check_path

_BUILD_SECONDS = 3600


def ship(entry: Entry, order: ShipOrder) -> Shipment:
    check_settings(order, "build", "artifact")
    if len(order.settings) == 1:
        raise RematchError(
            "Give both the command and what it makes: --set build=COMMAND --set artifact=FILE."
        )
    if not entry.spec.fork_path:
        raise RematchError(
            f'{entry.name} has no "fork_path". '
            f"Add one with `rematch library edit {entry.name} entry.json`."
        )
    path = check_path(entry.spec.fork_path.removesuffix("/"))
    files = rendered(entry, order)
    branch = Branch([order], branch_name({order.id: entry.name}))
    files = _write(branch.tree, path, files, order)
    lines = [f"Built fingerprint: sha256:{_fingerprint(files)}", f"Built on: {branch.base}"]
    if order.settings and not order.dry_run:
        lines.append(f"Artifact fingerprint: sha256:{_build(branch.tree, order)}")
    body = "\n\n".join(
        filter(None, [entry.description, "\n".join(f"- {line}" for line in lines), order.evidence])
    )
    return branch.send(f"Build in the {entry.spec.kind} {entry.name}", body, [])


def _write(tree: Tree, path: str, files: dict[str, bytes], order: ShipOrder) -> dict[str, bytes]:
    """A path that ends in `.md` is the entry's one document.

    Any other is its folder. Returns the files by path.
    """
    if tree.resolve(path) != path:
        raise RematchError(
            f"The fork_path {path} goes through a link. Write {tree.resolve(path)} instead."
        )
    if any(
        path == name and not tree.has(name)
        for layout in order.layouts.values()
        for name in layout.never_create
    ):
        raise RematchError(
            f"A new {path} would hide the repository's own instructions. Choose another fork_path."
        )
    if not path.endswith(".md"):
        tree.write_folder(path, files, order.id)
        return {f"{path}/{name}": body for name, body in files.items()}
    texts = [name for name in files if not name.endswith(".json")]
    if texts not in ([SKILL], [AGENT]):
        raise RematchError(
            f"The entry is not one document, so {path} cannot hold it. Make its fork_path a folder."
        )
    tree.write(tree.claim(path, order.id), files[texts[0]])
    return {path: files[texts[0]]}


def _fingerprint(files: dict[str, bytes]) -> str:
    """A reviewer gets the same from `sha256sum FILES | sha256sum`, with the files in order."""
    listing = "".join(
        f"{hashlib.sha256(body).hexdigest()}  {path}\n" for path, body in sorted(files.items())
    )
    return hashlib.sha256(listing.encode()).hexdigest()


def _build(tree: Tree, order: ShipOrder) -> str:
    """Build a scratch copy of the fork with the entry in it, and hash what that makes."""
    artifact = check_path(order.settings["artifact"])
    try:
        program, *arguments = shlex.split(order.settings["build"], posix=os.name == "posix")
    except ValueError:
        raise RematchError(
            "The build command is empty, or has a quote that is not closed."
        ) from None
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        tree.check_out(folder)
        command = [
            program if os.path.dirname(program) else find_program(program) or program,
            *arguments,
        ]
        done = run_bounded(command, stdin="", cwd=folder, env=os.environ, seconds=_BUILD_SECONDS)
        if done.returncode or not (folder / artifact).is_file():
            if done.returncode:
                what = f"exited with {done.returncode}"
            else:
                what = f"made no file {artifact}"
            raise RematchError(
                f"The build {what}, so nothing was shipped.\n"
                f"{clip(redact(done.stdout + done.stderr), 2000)}"
            )
        with (folder / artifact).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
