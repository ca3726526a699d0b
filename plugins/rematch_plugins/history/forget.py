from collections.abc import Sequence
from typing import Annotated

from typer import Argument

from rematch_core import api
from rematch_core.api import (
    App,
    EntryState,
    RematchError,
    Run,
    Session,
    plural,
    run_phases,
    say,
)
from rematch_plugins.kit.options import BranchName, Yes, confirm, find_session, resolve_branch
from rematch_plugins.kit.providers import COPIES


def forget(
    app: App,
    session: Annotated[str | None, Argument(help="A session's id, or the start of it.")] = None,
    branch: BranchName = None,
    yes: Yes = False,
) -> None:
    """Erase a session with its forks, or a repository, and the entries that rest on nothing else.

    Imports then skip it.
    """
    if (session is None) == (branch is None):
        raise RematchError("Give either a session's id or --branch.")
    run_phases(app, [], Run())  # a session that has only just run is not in the index yet
    if session:
        _refuse_a_rule(app, session)
    found = [_find(app, session)] if session else []
    name = resolve_branch(app, branch) if branch is not None else ""
    if found:
        what = found[0].key
    else:
        count = plural(len(app.sessions.of_branch(name)), "session")
        what = f"{api.repository_name(name)}, with its {count}"
    if not yes and (rules := api.would_forget(app, found, name)):
        say(f"These rest on nothing else, and would be erased too: {', '.join(rules)}.")
    confirm(f"Forget {what}? This cannot be undone.", yes=yes)
    before = app.library.entries()
    sessions = found or app.sessions.of_branch(name)
    erased = api.forget(app, found, name)
    say(f"Forgot {what}.")
    if erased:
        say(f"Erased with it: {', '.join(erased)}.")
    left = {state.id for state in app.library.entries()}
    _reach_copies(app, [state for state in before if state.id not in left], sessions)
    say("The host's own transcripts were not touched. Delete them in the host.")


def _refuse_a_rule(app: App, text: str) -> None:
    """In a session `forget: NAME` drops a rule, so people try the same here."""
    if app.sessions.starting_with(text):
        return
    try:
        name = app.library.find(text).name
    except RematchError:
        if not any(state.name == text for state in app.library.entries()):
            return
        name = text
    raise RematchError(
        f"{name} is a rule, and `rematch forget` erases sessions. "
        f"To drop the rule, run `rematch library retire {text}`."
    )


def _reach_copies(app: App, erased: Sequence[EntryState], sessions: Sequence[Session]) -> None:
    """Each way out of the root erases its copies, or says where they are and what to do."""
    for provider in app.plugins.providers(COPIES):
        with app.warning_on_failure(f"Copies made by {provider.name} may remain"):
            for line in COPIES.load(provider)(app, erased, sessions):
                say(line)


def _find(app: App, text: str) -> Session:
    """A trimmed session may still be in a lake, or on another machine.

    Its whole key still names it.
    """
    harness, _, name = text.partition("/")
    if (
        harness
        and name
        and app.sessions.tombstones.trimmed
        and not app.sessions.starting_with(text)
    ):
        return Session(text, harness, thread=text)
    return find_session(app, text)
