"""`python -m ….janitor ROOT RUN`: waits for a run's process to die, and then ends what
it left running.
"""

import sys
from pathlib import Path

_PATIENCE = 30


def main(path: str, run: str) -> None:
    sys.stdin.buffer.read()
    from rematch_core.api import App, Root
    from rematch_plugins.batch.supervisor import sweep_run

    root = Root(Path(path))
    with (
        App(root, root.log) as app,
        app.warning_on_failure(f"Could not clear up after the run {run}"),
    ):
        sweep_run(app, run, _PATIENCE)


if __name__ == "__main__":
    main(*sys.argv[1:])
