"""A team's lake, written by real roots with made-up sessions, and the reference's query on it."""

import json
import random
import re
import shutil
import time

import duckdb

from rematch_core.api import DAY, Root, append, forget
from rematch_plugins.sharing.lake.export import export_lake
from support.places import PROJECT
from support.records import ran, shell, typed, work

_PAGE = (PROJECT / "docs/reference/lake-files.md").read_text(encoding="utf-8")
DUCKDB_VIEWS, SPARK_VIEWS = re.findall(r"```python\n(.*?)```", _PAGE, re.S)
[TOTALS] = re.findall(r"```sql\n(.*?)```", _PAGE, re.S)
_NOT_QUERIED = ("first", "last", "skills_kept", "kept_effects")
_SWAPS = [("npm", "pnpm"), ("pip", "uv"), ("yarn", "bun")]


def fill_lake(sandbox, lake, machines):
    """Each machine exports twice. Between the two, its sessions vote and one grows.

    Every third has a session of the machine before it, and every fourth forgets one.
    """
    chance = random.Random(1)
    repos = [sandbox.repo(f"project-{number}") for number in range(7)]
    own_root = sandbox.root
    handed_on = None
    for number in range(machines):
        sandbox.root = Root(sandbox.folder / "machines" / str(number))
        repo = chance.choice(repos)
        wrong, right = chance.choice(_SWAPS)
        harness = chance.choice(["claude-code", "codex", "pi"])

        def store(records, repo=repo, harness=harness, **options):
            return sandbox.store_session(repo, [typed("go"), *records], harness=harness, **options)

        keys = []
        for day in range(chance.randint(2, 5), 0, -1):
            said = typed(f"no, use {right} here, not {wrong}")
            records = [shell(f"{wrong} install a"), said, *ran(f"{right} install a")]
            keys.append(store(records, at=time.time() - day * DAY))
        if handed_on and number % 3 == 0:
            _copy_session(sandbox, *handed_on)
        offered = [state.id for state in work(sandbox, "reflect").values()]
        with sandbox.app() as app:
            export_lake(app, lake)
            handed_on = (keys[0], app.traces.part(keys[0]))
            append(handed_on[1], [typed("no, that is wrong", id=f"late-{number}", at=time.time())])
            app.sessions.index(keys[0])
        for _ in range(chance.randint(0, 8)):
            store(ran(f"{chance.choice([right] * 6 + [wrong])} install b"), offered=offered)
        work(sandbox, "reflect", "count")
        store(ran("ls"))
        with sandbox.app() as app:
            export_lake(app, lake)
            if number % 4 == 1:
                forget(app, [app.sessions.get(keys[-1])])
    sandbox.root = own_root


def _copy_session(sandbox, key, trace):
    with sandbox.app() as app:
        app.traces.part(key).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(trace, app.traces.part(key))
        app.sessions.index(key)


def totals_of_report(sandbox, lake):
    sandbox.run("lake", "import", lake)
    totals = json.loads(sandbox.run("report", "--lake", "--json").stdout)["totals"]
    flat = {}
    for name in totals.keys() - _NOT_QUERIED:
        if isinstance(totals[name], dict):
            flat |= {f"{name}.{key}": count for key, count in totals[name].items()}
        else:
            flat[name] = totals[name]
    return flat


def totals_of_duckdb():
    """Of the lake in the current folder."""
    database = duckdb.connect(config={"autoinstall_known_extensions": False})
    exec(DUCKDB_VIEWS, {"duckdb": database})
    return dict(database.sql(TOTALS).fetchall())
