import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from functools import cache, partial
from pathlib import Path

from rematch_core.api import (
    SHARED,
    App,
    EntryState,
    Reason,
    Run,
    Schema,
    repository_has,
    suits_model,
)
from rematch_plugins.counting.model_family import family
from rematch_plugins.kit.units import AS_OF
from rematch_plugins.reflection.facets import checkout

FACT_DAYS = 180
#: A family has taken over when it ran this many of the branch's sessions in a row.
TAKEOVER_SESSIONS = 5

#: What has been noticed of each entry: a file that it names being there, or a reason that has made
#: it stale once.
SCHEMA = Schema(
    "drift", [["CREATE TABLE drift (entry TEXT, fact TEXT, PRIMARY KEY (entry, fact))"]]
)
_NAMED_FILE = re.compile(
    r"(?<![\w/.~-])(?:\./)?((?:\.?[\w-][\w.-]*/)*\.?[\w-]+(?:\.[\w-]+)*(?:\.[a-z]{1,5}|/))(?![\w/])"
)


def mark_stale(app: App, run: Run) -> None:
    app.store.ensure(SCHEMA)
    top = cache(partial(checkout, app))
    ruling = cache(partial(_ruling_model, app))
    for state in app.library.entries():
        if not state.allows("drift", "rematch") or not state.live:
            continue
        noticed = {
            fact
            for (fact,) in app.store.execute("SELECT fact FROM drift WHERE entry = ?", state.id)
        }
        content = app.library.content(state, state.live.revision)
        text = "\n".join(map(content.text, content.prose))
        reasons = [*_old_facts(text), *_new_family(app, state, ruling(state.branch))]
        if state.branch != SHARED and (folder := top(state.branch)):
            reasons += _lost_files(app, state, folder, text, noticed)
        # Each reason counts once: an entry that has earned `kept` again has answered it.
        if new := [(key, cause) for key, cause in reasons if key not in noticed]:
            with app.store.transaction():
                for key, _ in new:
                    app.store.put("drift", entry=state.id, fact=key)
                app.gate.change(state.id, "drift", "rematch", new[0][1])


def _old_facts(text: str) -> Iterator[tuple[str, str]]:
    for stated in set(AS_OF.findall(text)):
        with suppress(ValueError):
            periods = ((date.today() - date.fromisoformat(stated)).days - 1) // FACT_DAYS
            if periods > 0:
                yield (
                    f"fact {stated} {periods}",
                    Reason.OLD_FACT.cause(date=stated, count=FACT_DAYS),
                )


def _ruling_model(app: App, branch: str) -> str:
    models = [
        session.model
        for session in app.sessions.recent(None if branch == SHARED else branch, TAKEOVER_SESSIONS)
    ]
    return (
        models[0] if len(models) == TAKEOVER_SESSIONS and len(set(map(family, models))) == 1 else ""
    )


def _new_family(app: App, state: EntryState, model: str) -> Iterator[tuple[str, str]]:
    if (name := family(model)) and suits_model(
        app.library.report(state, state.last_good).when, model
    ):
        counted = {family(voter) for voter in app.votes.models(state)} - {""}
        if counted and name not in counted:
            yield f"family {name}", f"{name} has taken over, and it was never counted on that"


def _lost_files(
    app: App, state: EntryState, top: Path, text: str, noticed: set[str]
) -> Iterator[tuple[str, str]]:
    for glob in app.library.report(state, state.last_good).when.get("repo_has", ()):
        if not repository_has(top, glob):
            yield f"lost {glob}", Reason.NEEDED_FILE_GONE
    for name in set(_NAMED_FILE.findall(text)):
        if (top / name[:200]).exists():
            if f"has {name}" not in noticed:
                app.store.put("drift", entry=state.id, fact=f"has {name}")
        elif f"has {name}" in noticed:
            yield f"lost {name}", Reason.NAMED_FILE_GONE
