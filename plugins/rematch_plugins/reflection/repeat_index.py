"""The groups of `repeats.py`, stored, because finding them takes seconds in a long history."""

import hashlib

from rematch_core.api import App, Run, Schema

#: Each correction that is in a group, under the group's oldest record.
_SCHEMA = Schema(
    "repeats",
    [
        [
            "CREATE TABLE repeats (record TEXT PRIMARY KEY, session TEXT, first TEXT)",
            "CREATE TABLE repeats_stamp (id INTEGER PRIMARY KEY, stamp TEXT)",
        ]
    ],
)


def refresh_repeats(app: App, run: Run | None = None) -> None:
    """Bring the table `repeats` up to date. While it has rows, `wordings` has their text."""
    app.store.ensure(_SCHEMA)
    inputs = (
        app.store.value(
            "SELECT group_concat(record || lesson) FROM redirects WHERE kind != 'failure'"
        )
        or ""
    )
    providers = [provider.name for provider in app.plugins.providers("similarity")]
    stamp = hashlib.sha256(f"{providers}{inputs}".encode()).hexdigest()
    if app.store.value("SELECT stamp FROM repeats_stamp") == stamp:
        return
    # Imported here: the stemmer is slow to load, and most calls end above.
    from rematch_plugins.reflection.repeats import repeated, wordings

    redirects = [redirect for redirect in app.redirects.all() if redirect.kind != "failure"]
    groups = repeated(app, redirects, wordings(app, redirects))
    with app.store.transaction():
        app.store.execute("DELETE FROM repeats")
        for group in groups:
            for redirect in group:
                app.store.put(
                    "repeats",
                    record=redirect.record,
                    session=redirect.session,
                    first=group[-1].record,
                )
        app.store.put("repeats_stamp", id=1, stamp=stamp)
