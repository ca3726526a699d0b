"""An entry from the user's words.

Whatever a model does with them, they are enough by themselves.
"""

import os
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from rematch_core.api import (
    ACTIVE,
    EDITOR,
    MODEL_EDITOR,
    SHARED,
    App,
    Asker,
    Edit,
    EntryState,
    Evidence,
    Exchange,
    Input,
    Origin,
    Reason,
    Refused,
    RematchError,
    find_secrets,
)
from rematch_plugins.kit.entries import asker_for
from rematch_plugins.reflection.everywhere import says_everywhere
from rematch_plugins.reflection.reflect.brief import Background
from rematch_plugins.reflection.reflect.checks import lint_edit, misfits
from rematch_plugins.reflection.reflect.edits import apply_edit, rule_on
from rematch_plugins.reflection.retry import draft_one

#: As much as a `remember:` rule can hold.
LONGEST_TEXT = 1900


def check_words(text: str) -> str:
    if len(text) > LONGEST_TEXT:
        raise RematchError(
            f"That is over {LONGEST_TEXT:,} characters. "
            "Write it as a skill, and use `create --from`."
        )
    if text.encode(errors="replace").decode() != text:
        raise RematchError("That is not UTF-8. Set your terminal to UTF-8, and type it again.")
    if secrets := find_secrets(text):
        raise RematchError(
            f"That holds what looks like a credential ({secrets[0][0]}), so nothing was stored. "
            "Name the environment variable instead."
        )
    words = Input(text=text).rule or text.strip()
    if not any(map(str.isalnum, words)):
        raise RematchError(
            'Say what the agent should do, as in `rematch create "use pnpm here, not npm"`.'
        )
    return words


def from_words(
    app: App,
    words: str,
    evidence: Evidence,
    branch: str,
    *,
    use_model: bool,
    hold: bool,
    stay: bool,
) -> EntryState:
    """With `stay`, the entry goes to `branch` even if it is about the user."""
    typed = Input(id=evidence.record, at=time.time(), text=f"remember: {words}")
    exchange = Exchange(
        typed, opening=False, prev="", interrupted=False, before=[], cwd=os.getcwd()
    )
    edit = None
    if use_model and (
        asker := asker_for(
            app, app.projects.find(exchange.cwd).branch if branch == SHARED else branch
        )
    ):
        try:
            edit = _by_model(app, asker, exchange, branch, stay=stay)
        except RematchError as error:
            app.warn(f"{error}\nYour own words are used instead.")
    if edit is None:
        edit = app.provide(EDITOR)(app.library, branch, exchange)
        if edit is None:
            raise RematchError(
                "No entry was made: a pinned one says the opposite, "
                "or the text has a [REDACTED] part."
            )
        if edit.proposal and not hold and (findings := lint_edit(app, edit, branch)):
            raise Refused(edit.proposal.name, findings)
    with app.store.transaction():
        state = apply_edit(app, edit, branch, Origin.CREATE, [evidence])
        if state.standing in ACTIVE:
            return state
        return app.gate.change(state.id, "revive", "user", Reason.CREATED_AGAIN)


def _by_model(app: App, asker: Asker, exchange: Exchange, branch: str, *, stay: bool) -> Edit:
    project = app.projects.find(exchange.cwd)
    top = Path(project.top) if branch in project.branches else None
    words = exchange.input.rule
    background = Background(app, asker.models, asker.route, branch, top)
    brief = replace(background.brief(words), said=[exchange], gist=words)

    def ask(refused: Edit | None, findings: Sequence[str]) -> Edit:
        edit = app.provide(MODEL_EDITOR)(asker, replace(brief, refused=refused, findings=findings))
        if edit is None:
            raise RematchError("The model wrote no entry.")
        if edit.proposal:
            said_so = edit.proposal.transfer and not stay and says_everywhere(words)
            update = {"transfer": branch == SHARED or said_so}
            edit = replace(edit, proposal=edit.proposal.model_copy(update=update))
        edit = rule_on(app, edit, branch, human=True)
        # Filing the words under an entry that is not offered, or may not change, would lose them.
        target = app.library.get(edit.target) if edit.target else None
        if target and (target.pinned or not target.live):
            raise RematchError("The model wrote no entry.")
        return edit

    def check(edit: Edit) -> list[str]:
        return [*map(str, lint_edit(app, edit, branch)), *misfits(edit, {}, top).values()]

    edit, faults = draft_one(ask, check)
    if faults:
        raise RematchError(f"The model's entry was refused twice: {faults[0]}")
    return edit
