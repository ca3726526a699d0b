"""What a host starts: `python -m rematch_core.session ROOT HARNESS [ARGUMENT...]`."""

import gc
import sys
from pathlib import Path

from rematch_core.base.root import Root
from rematch_core.declarations import load_target
from rematch_core.session.runtime import Runtime


def main(path: str, harness: str, *arguments: str) -> None:
    root = Root(Path(path))
    try:
        gc.set_threshold(20_000)  # starting makes many objects and no garbage
        runtime = Runtime(root, harness)
        load_target(runtime.snapshot.harnesses[harness]["live"])(runtime, list(arguments))
    except (KeyboardInterrupt, BrokenPipeError):
        pass
    except Exception as error:
        root.log_crash(f"{harness} session", error)
        # Never 2, which hosts read as "block the call". The launcher takes over from here.
        sys.exit(1)
    gc.freeze()  # the host waits for this exit, most of which would be a last search for garbage


if __name__ == "__main__":
    main(*sys.argv[1:])
