"""`forget`, in what repairs have set aside."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from rematch_core.app import App
from rematch_core.repair.health import SET_ASIDE
from rematch_core.traces.records import Input


def erase_set_aside(app: App, sessions: Sequence[str], branch: str, names: Sequence[str]) -> None:
    """A damaged database cannot be edited, and was salvaged already, so it goes whole.

    Only an entry's folder that no repair could put back stays, since it may be the one copy. It
    goes too if it is of `branch`, has one of the erased `names` or holds a rule of the `sessions`.
    """
    aside = app.root.path / SET_ASIDE
    if not aside.exists():
        return
    records = (record for key in sessions for record in app.traces.read(key))
    rules = [record.rule for record in records if isinstance(record, Input) and record.rule]
    restored = {(state.branch, state.name) for state in app.library.entries()}
    kept = [
        folder
        for folder in aside.glob("*/library/*/*")
        if (folder.parent.name, folder.name) not in restored
        and folder.parent.name != branch
        and folder.name not in names
        and not _holds(folder, rules)
    ]
    _remove_except(aside, kept)
    for folder in kept:
        app.warn(f"{folder} is the only copy of an entry, so it stays. Read it, and delete it.")


def _holds(folder: Path, rules: Sequence[str]) -> bool:
    bodies = (path.read_bytes() for path in folder.rglob("*") if path.is_file())
    return any(rule.encode() in body for body in bodies for rule in rules)


def _remove_except(path: Path, kept: Sequence[Path]) -> None:
    if path in kept:
        return
    if any(folder.is_relative_to(path) for folder in kept):
        for child in path.iterdir():
            _remove_except(child, kept)
    elif path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink()
