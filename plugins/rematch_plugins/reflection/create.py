import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rematch_core.api import (
    ACTIVE,
    AGENT,
    SHARED,
    SKILL,
    SPEC,
    App,
    Entry,
    EntryState,
    Evidence,
    Origin,
    Refused,
    RematchError,
    say,
    say_json,
    slug,
)
from rematch_plugins.kit.entries import secret_in
from rematch_plugins.kit.options import AsJson, BranchName, resolve_branch
from rematch_plugins.kit.terminal import describe_standing, entry_json


def create(
    app: App,
    text: Annotated[
        str | None, Argument(metavar="[TEXT]", help="What the agent should do, in your words.")
    ] = None,
    source: Annotated[
        Path | None, Option("--from", metavar="DIR", help="An entry's folder instead.")
    ] = None,
    branch: BranchName = None,
    no_model: Annotated[
        bool, Option("--no-model", help="Call no model; your words become the entry.")
    ] = False,
    hold: Annotated[
        bool, Option("--hold", help="Keep it despite lint findings, for you to fix or waive.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Make an entry from your words, or stage one that you wrote, in this folder's branch.

    With --from, an entry of the same name there is amended.
    """
    started = time.time()
    if source and text is None:
        state = _from_folder(app, source, branch, hold=hold)
    elif text is not None and not source:
        from rematch_plugins.reflection.create_from_words import check_words, from_words

        words = check_words(text)
        where = resolve_branch(app, branch)
        app.gate.refresh()
        with _request(app, words, where) as evidence:
            state = from_words(
                app, words, evidence, where, use_model=not no_model, hold=hold, stay=bool(branch)
            )
    else:
        raise RematchError(
            'Give either your words or a folder: `rematch create "TEXT"` or '
            "`rematch create --from DIR`."
        )
    if as_json:
        say_json(entry_json(app, state))
    else:
        say(
            describe_standing(state)
            + (f"\n  {app.library.report(state).description}" if text else "")
        )
        _say_replaced(app, state, since=started)


def _say_replaced(app: App, state: EntryState, since: float) -> None:
    replaced = [
        old.name
        for old in app.library.entries()
        if old.successor == state.id and old.changed >= since
    ]
    if replaced:
        say(f"It replaces {', '.join(replaced)}. `rematch library undo` takes that back.")


def _from_folder(app: App, source: Path, branch: str | None, *, hold: bool) -> EntryState:
    read = Entry.read(source.parent if source.name == SKILL and source.is_file() else source)
    named = read.document(SKILL if SKILL in read.files else AGENT).text_field("name")
    entry = Entry(slug(named) or slug(read.name) or "entry", read.files, read.links)
    if SKILL in entry.files and SPEC not in entry.files and not hold:
        raise RematchError(
            f"{source} has no {SPEC}, which says when it applies. "
            "Write one, or take the skill in as it is with "
            f"`rematch import --forge {source}`."
        )
    if hold and (secret := secret_in(entry)):
        raise RematchError(f"{secret}\nNothing was stored.")
    where = SHARED if branch is None and _is_about_the_user(entry) else resolve_branch(app, branch)
    app.gate.refresh()
    state = next(
        (s for s in app.library.entries(where) if s.name == entry.name and s.standing in ACTIVE),
        None,
    )
    if state and state.current.hash == entry.revision:
        return state
    with _request(app, f"create --from {source.name}", where) as evidence:
        if state:
            return app.gate.amend(state.id, entry, [evidence], actor="user", hold=hold)
        return app.gate.stage(entry, where, Origin.CREATE, [evidence], hold=hold)


@contextmanager
def _request(app: App, text: str, branch: str) -> Iterator[Evidence]:
    """The trace of what was asked for. It goes again if no entry comes of it."""
    evidence = app.sessions.record_request(text, branch)
    try:
        yield evidence
    except RematchError as error:
        app.sessions.erase(evidence.session)
        waivable = isinstance(error, Refused) and all(
            f.waivable and f.rule != "secret" for f in error.findings
        )
        advice = " To waive the findings, pass --hold and then approve it." if waivable else ""
        raise RematchError(f"{error}\nNothing was stored.{advice}") from None


def _is_about_the_user(entry: Entry) -> bool:
    try:
        return entry.spec.transfer
    except RematchError:
        return False  # the gate says what is wrong with it
