"""Run in a new process after pip, since the old one still holds the old plugins: `-m`
this module, then ROOT.
"""

import json
import sys
from pathlib import Path

from rematch_core.api import App, Root
from rematch_plugins.setup.packages.environment import describe_plugins


def main(path: str) -> None:
    warnings: list[str] = []
    with App(Root(Path(path)), warnings.append) as app:
        if app.root.snapshot.exists():
            app.publish()  # sessions know plugins only through the snapshot
        plugins = describe_plugins(app)
    print(json.dumps({"plugins": plugins, "warnings": warnings}))


if __name__ == "__main__":
    main(*sys.argv[1:])
