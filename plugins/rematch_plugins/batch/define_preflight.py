"""Tasks that no agent could pass, found before a token is spent."""

import os

from rematch_core.api import RematchError, is_inside, simple_commands
from rematch_plugins.batch.checkouts import NOT_EXECUTABLE, Origin
from rematch_plugins.batch.protected import Protected
from rematch_plugins.batch.tasks import SavedTask


def check_task(task: SavedTask, origin: Origin, protected: Protected) -> None:
    if task.folder != "." and not any(path.startswith(f"{task.folder}/") for path in origin.modes):
        raise RematchError(f"The folder {task.folder} is not in the commit {task.commit[:12]}. Commit it first.")
    for line in (task.setup, str(task.settings.get("command", ""))):
        for folder in (os.path.expanduser(c.words[-1]) for c in simple_commands(line) if c.program in ("cd", "pushd")):
            if os.path.isabs(folder) and is_inside(os.path.realpath(folder), task.top):
                raise RematchError(f"`cd {folder}` leads out of the clone, to your checkout. Use a relative path.")
    # What the first command runs cannot have been built by an earlier one.
    if task.setup or not protected.calls or (first := protected.calls[0]).path not in protected.programs:
        return
    real = origin.route(first.path)[-1]
    if real not in origin.modes and not os.path.isabs(real):
        raise RematchError(
            f"The verifier runs {first.path}, which is not in the commit {task.commit[:12]}. Commit it or give "
            f"its full path. If the agent is to write it, pass --allow {first.path}."
        )
    is_run_directly = first.command.program == os.path.basename(first.path)
    if is_run_directly and origin.modes.get(real) == NOT_EXECUTABLE and os.name != "nt":
        raise RematchError(f"{real} is not executable in the commit {task.commit[:12]}. Put its interpreter before it.")
