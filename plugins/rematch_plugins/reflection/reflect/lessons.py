"""Having the model editor write lessons down, with one retry."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from rematch_core.api import (
    MODEL_EDITOR,
    Brief,
    Edit,
    Evidence,
    Exchange,
    LintContext,
    Redirect,
    ToolCall,
    exchanges,
    run_lint,
)
from rematch_plugins.kit.stems import stems
from rematch_plugins.reflection.reflect.applying import apply_edit, draft
from rematch_plugins.reflection.reflect.briefing import background, repository
from rematch_plugins.reflection.reflect.checks import misfits, without_misfits
from rematch_plugins.reflection.reflect.flagging import new_redirect
from rematch_plugins.reflection.reflect.reading import said_before
from rematch_plugins.reflection.reflect.ruling import rule_on
from rematch_plugins.reflection.reflect.sitting import Sitting

ORIGIN = "model"


class Answer(NamedTuple):
    """What came of asking the editor."""

    edit: Edit | None
    #: The editor had an edit, but a pinned entry or a later correction stands against it.
    overruled: bool = False
    #: Lint still refuses the edit.
    refused: bool = False


def learn_from_redirects(sitting: Sitting) -> Iterator[None]:
    """Yields after each lesson."""
    for exchange in sitting.said:
        stage = sitting.notebook.stage(exchange.input.id)
        if stage == "waiting" or (exchange.input.rule and not stage):
            redirect = sitting.app.redirects.get(exchange.input.id) or new_redirect(
                sitting.session, exchange
            )
            if not redirect.lesson:
                _learn(sitting, exchange, redirect)
                yield


def _learn(sitting: Sitting, exchange: Exchange, redirect: Redirect) -> None:
    app = sitting.app
    gist = sitting.notebook.gist(redirect.record)
    earlier = said_before(sitting, gist)
    others = [
        e for r in earlier for e in exchanges(app.traces.read(r.session)) if e.input.id == r.record
    ]
    brief = background(app, sitting.session, gist or exchange.input.rule or exchange.input.text)
    answer = consult(
        sitting, replace(brief, said=[exchange, *others], about=redirect.about), exchange.input.at
    )
    with app.store.transaction():
        if exchange.input.rule and not _keeps_the_rule(sitting, answer, exchange.input.rule):
            sitting.notebook.note(redirect.record, redirect.session, "passed")
            return
        if edit := answer.edit:
            same = [other for other in earlier if other.record in edit.quoted]
            evidence = [Evidence(redirect.session, redirect.record, edit.offending, edit.corrected)]
            evidence += [Evidence(other.session, other.record) for other in same]
            state = apply_edit(app, edit, sitting.session.branch, ORIGIN, evidence)
            for source in (redirect, *same):
                app.redirects.save(
                    replace(source, kind="correction", durable=True, lesson=state.id)
                )
        sitting.notebook.note(redirect.record, redirect.session, "settled")


def _keeps_the_rule(sitting: Sitting, answer: Answer, rule: str) -> bool:
    """If not, the embedded editor stores a `remember:` rule in the user's own words."""
    if answer.edit and answer.edit.action == "repeat":
        library = sitting.app.library
        content = library.content(library.get(answer.edit.target))
        return not set(stems(rule)).isdisjoint(
            stems(f"{content.description} {content.document().body}")
        )
    return answer.overruled or (answer.edit is not None and not answer.refused)


def consult(sitting: Sitting, brief: Brief, at: float) -> Answer:
    """Ask the editor, and once more if lint or the trace finds fault with its entry."""
    app = sitting.app
    session = sitting.session
    calls = {record.id: record for record in sitting.records if isinstance(record, ToolCall)}
    while True:
        proposed: Edit | None = app.provide(MODEL_EDITOR)(sitting.asker, brief)
        if proposed and brief.fixes:
            proposed = replace(
                proposed, offending=brief.fixes[0][0].id, corrected=brief.fixes[0][2].id
            )
        edit = proposed and rule_on(app, proposed, session.branch, at, human=bool(brief.said))
        if edit is None or edit.proposal is None:
            return Answer(edit, overruled=edit is None and proposed is not None)
        faults = misfits(edit, calls, repository(app, session))
        if brief.refused:
            edit = replace(edit, proposal=without_misfits(edit.proposal, faults))
            return Answer(edit, refused=bool(_lint(sitting, brief, edit)))
        if not (findings := [*_lint(sitting, brief, edit), *faults.values()]):
            return Answer(edit)
        brief = replace(brief, refused=edit, findings=findings)


def _lint(sitting: Sitting, brief: Brief, edit: Edit) -> list[str]:
    """What the gate will find."""
    app = sitting.app
    if edit.proposal is None:
        return []
    entry, branch = draft(app, edit, edit.proposal, sitting.session.branch)
    used = app.library.budget_used(branch, edit.target if edit.action == "amend" else "")
    context = LintContext(tuple(exchange.input.text for exchange in brief.said), used)
    return [str(finding) for finding in run_lint(app.plugins, entry, context)]
