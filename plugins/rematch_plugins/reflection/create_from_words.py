"""An entry from the user's words.

Whatever a model does with them, they are enough by themselves.
"""

import os
import time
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
    Finding,
    Input,
    LintContext,
    Reason,
    Refused,
    RematchError,
    find_secrets,
    repository_has,
    run_lint,
)
from rematch_plugins.kit.entries import asker_for
from rematch_plugins.kit.providers import BRIEFING, EDIT_APPLIER, EDIT_RULING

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
            edit = _by_model(app, asker, exchange, evidence, branch, stay=stay)
        except RematchError as error:
            app.warn(f"{error}\nYour own words are used instead.")
    if edit is None:
        edit = app.provide(EDITOR)(app.library, branch, exchange)
        if edit is None:
            raise RematchError(
                "No entry was made: a pinned one says the opposite, "
                "or the text has a [REDACTED] part."
            )
        if edit.proposal and not hold and (findings := _findings(app, edit, branch)):
            raise Refused(edit.proposal.name, findings)
    with app.store.transaction():
        state: EntryState = app.provide(EDIT_APPLIER)(app, edit, branch, "create", [evidence])
        return (
            state
            if state.standing in ACTIVE
            else app.gate.change(state.id, "revive", "user", Reason.CREATED_AGAIN)
        )


def _by_model(
    app: App, asker: Asker, exchange: Exchange, evidence: Evidence, branch: str, *, stay: bool
) -> Edit:
    brief = app.provide(BRIEFING)(app, app.sessions.get(evidence.session), exchange.input.rule)
    brief = replace(brief, said=[exchange])
    for _ in ("first try", "one retry"):
        edit: Edit | None = app.provide(MODEL_EDITOR)(asker, brief)
        if edit and edit.proposal and stay:
            edit = replace(
                edit, proposal=edit.proposal.model_copy(update={"transfer": branch == SHARED})
            )
        edit = edit and app.provide(EDIT_RULING)(app, edit, branch, exchange.input.at, human=True)
        # Filing the words under an entry that is not offered, or may not change, would lose them.
        target = app.library.get(edit.target) if edit and edit.proposal is None else None
        if edit is None or (target and (target.pinned or not target.live)):
            raise RematchError("The model wrote no entry.")
        faults = [f"[{finding.rule}] {finding.message}" for finding in _findings(app, edit, branch)]
        if not (faults := faults + _missing_files(app, edit, exchange.cwd, branch)):
            return edit
        brief = replace(brief, refused=edit, findings=faults)
    raise RematchError(f"The model's entry was refused twice: {faults[0]}")


def _findings(app: App, edit: Edit, branch: str) -> list[Finding]:
    if edit.proposal is None:
        return []
    used = app.library.budget_used(
        SHARED if edit.proposal.transfer else branch, edit.target * (edit.action == "amend")
    )
    return run_lint(app.plugins, edit.proposal.to_entry(edit.ext), LintContext(budget_used=used))


def _missing_files(app: App, edit: Edit, cwd: str, branch: str) -> list[str]:
    project = app.projects.find(cwd)
    globs = edit.proposal.when.repo_has if edit.proposal and branch in project.branches else None
    missing = [glob for glob in globs or () if not repository_has(Path(project.top), glob)]
    return [
        f"`repo_has` names {glob}, which this repository lacks, so it would not be offered."
        for glob in missing
    ]
