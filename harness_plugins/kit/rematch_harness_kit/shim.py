"""For hosts that load JavaScript: the shim file, and the child that it talks to."""

import json
from collections.abc import Callable
from pathlib import Path

from rematch_core.api import Json, Root, write_atomic
from rematch_harness_kit.launcher import write_launcher
from rematch_harness_kit.stdio import answer_lines


def write_shim(root: Root, harness: str, source: Path, name: str) -> Path:
    """Write the launcher, and a file `name` that holds `child.js` and then the host's
    own `source`.
    """
    launcher = write_launcher(root, harness)
    parts = [
        path.read_text(encoding="utf-8") for path in (Path(__file__).with_name("child.js"), source)
    ]
    path = root.harness(harness) / name
    constants = [
        f"const LAUNCHER = {json.dumps(str(launcher))};",
        f"const HARNESS = {json.dumps(harness)};",
    ]
    write_atomic(path, "\n".join([*constants, *parts]))
    return path


def serve_shim(root: Root, handle: Callable[[Json], Json]) -> None:
    """`handle` gets each message from the shim, and its result is the answer.

    A failure answers with nothing.
    """
    answer_lines(root, lambda message: {"answer": handle(message)}, lambda message: {"answer": {}})
