"""A lesson that no hook can enforce is reworded by a model, once, when it is ignored."""

from collections.abc import Sequence

from pydantic import Field

from rematch_core.api import (
    SKILL,
    App,
    Asker,
    Entry,
    EntryState,
    Models,
    NotNow,
    Reason,
    Refused,
    Run,
    Schema,
    Strict,
    clip,
    render_document,
)
from rematch_plugins.counting.ladder import SELF_REVIEW, Ladder
from rematch_plugins.counting.verdicts import is_plain_text, living_evidence
from rematch_plugins.kit.prompts import read_prompt
from rematch_plugins.reflection.retry import draft_one


class Reply(Strict):
    description: str = Field(min_length=1, max_length=400)


VERSION = "reword-1"
PROMPT = read_prompt(__package__, VERSION, Reply)
SCHEMA = Schema(
    "rewording", [["CREATE TABLE rewordings (entry TEXT PRIMARY KEY, tries_left INTEGER)"]]
)
_TRIES = 3
_QUOTES = 3


def reword(app: App, run: Run) -> None:
    app.store.ensure(SCHEMA)
    if not run.use_model:
        return
    # Self-review takes up a lesson once it has been repeated, and gets its chance first.
    recurrences = 2 if Ladder(app).is_on(SELF_REVIEW) else 1
    for state in app.library.entries():
        if not state.live or not is_plain_text(state) or state.pinned:
            continue
        recurred = app.votes.first(state, "recurrence")
        if not recurred or app.votes.counts(state)["recurrence"] < recurrences:
            continue
        report = app.library.report(state)
        if report.mistake or report.omission or report.written:
            continue
        left = app.store.value("SELECT tries_left FROM rewordings WHERE entry = ?", state.id)
        # The editor may have amended it already, when it read the repeat.
        amended = any(row.at > recurred.at for row in app.journal.rows(state.id, "amended"))
        if left != 0 and not amended:
            with app.warning_on_failure(f"Could not reword {state.name}"):
                _attempt(app, state, recurred.voter, left or _TRIES)


def _attempt(app: App, state: EntryState, session_key: str, left: int) -> None:
    models = Models(app)
    session = app.sessions.get(session_key)
    route = models.route(session) if session else None
    if route is None:
        return
    app.store.put("rewordings", entry=state.id, tries_left=left - 1)
    try:
        _ask_and_amend(app, state, Asker(models, route, urgent=True))
    except NotNow:
        app.store.put("rewordings", entry=state.id, tries_left=left)
    else:
        app.store.put("rewordings", entry=state.id, tries_left=0)


def _ask_and_amend(app: App, state: EntryState, asker: Asker) -> None:
    content = app.library.content(state)
    evidence = living_evidence(app, state)
    sources = [(item, app.sessions.get(item.session)) for item in evidence[-_QUOTES:]]
    sendable = [
        item for item, session in sources if session and asker.models.may_send(session, asker.route)
    ]
    said = [clip(app.traces.quote(item.session, item.record), 1000) for item in sendable]
    document = content.document()
    data = {"line": content.description, "text": clip(document.body, 2000), "said": said}

    def ask(_refused: str | None, findings: Sequence[str]) -> str:
        question = data | {"findings": list(findings)}
        return asker.ask(PROMPT, question, lambda reply: " ".join(reply.description.split()))

    def amend(line: str) -> list[str]:
        """The gate is the check: it takes the line, or says why not."""
        skill = render_document({**document.fields, "description": line}, document.body)
        try:
            entry = Entry(state.name, {**content.files, SKILL: skill.encode(errors="replace")})
            app.gate.amend(state.id, entry, evidence, cause=Reason.REWORDED)
        except Refused as refusal:
            return [finding.message for finding in refusal.findings]
        return []

    draft_one(ask, amend)
