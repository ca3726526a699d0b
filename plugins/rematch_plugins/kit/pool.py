"""Spreading work over the cores, when there is enough of it to pay for starting processes."""

import gc
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rematch_core.api import App, Root

_WORTHWHILE_BYTES = 32 * 1024 * 1024
_MOST_PROCESSES = 8

#: A function such as `map`.
Mapper = Callable[[Callable[[Any], Any], Sequence[Any]], Iterator[Any]]


@contextmanager
def mapper(files: int, size: int) -> Iterator[Mapper]:
    """Gives `map`, or a pool of processes if there is enough work for one."""
    processes = min(os.cpu_count() or 1, _MOST_PROCESSES, files)
    if processes < 2 or size < _WORTHWHILE_BYTES:
        yield map
        return
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    pool = ProcessPoolExecutor(processes, get_context("spawn"), _prepare_process)
    try:
        yield pool.map
    finally:
        pool.shutdown(cancel_futures=True)


def open_root(path: Path) -> App:
    """For a pool's process, to read from. Its parent gives the warnings."""
    return App(Root(path), lambda text: None)


def _prepare_process() -> None:
    from multiprocessing import parent_process

    def die_with_parent() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    gc.set_threshold(50_000)  # records hold no cycles, and there are millions of them
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=die_with_parent, daemon=True).start()
