"""A lived-in root for reports and lakes, made through the real loop, and ways to look
into a lake.
"""

import gzip
import json
import time

from rematch_core.api import DAY
from support.records import ran, shell, typed, work

CORRECTION = "no, use pnpm here, not npm"


def live_in(sandbox, repo, *, before=6, after=5, correction=CORRECTION):
    """`before` sessions make the mistake, two of which are corrected; then `after` clean ones.

    Returns the entry.
    """
    for number in range(before):
        said = [typed(correction)] if number >= before - 2 else []
        records = [typed("add a package"), shell("npm i"), *said, *ran("pnpm i" if said else "ls")]
        sandbox.store_session(repo, records, at=time.time() - (before - number) * DAY)
    entry = work(sandbox, "reflect")["use-pnpm"].id
    for _ in range(after):
        sandbox.store_session(repo, [typed("add another"), *ran("pnpm i")], offered=[entry])
    return work(sandbox, "reflect", "count", "maintain")["use-pnpm"]


def contents(lake):
    """Every file of a lake, unpacked, by its path inside."""
    files = [path for path in lake.rglob("*") if path.is_file()]
    return {
        path.relative_to(lake).as_posix(): gzip.decompress(path.read_bytes()).decode()
        for path in files
    }


def table(lake, name):
    texts = [
        text for path, text in sorted(contents(lake).items()) if path.startswith(f"v1/{name}/")
    ]
    return [json.loads(line) for text in texts for line in text.split("\n")[:-1]]
