"""Corrections that no entry holds, which the user can adopt as they stand or in other words."""

from dataclasses import dataclass, replace

from rematch_core.api import (
    EDITOR,
    FLAGGED,
    App,
    Edit,
    EntryState,
    Evidence,
    Exchange,
    Input,
    Redirect,
    RematchError,
    Schema,
    exchanges,
    find_secrets,
)
from rematch_plugins.kit.providers import EDIT_APPLIER
from rematch_plugins.reflection.outcome import rank
from rematch_plugins.reflection.repeats import LONG_PROMPT, repeated, wordings

ORIGIN = "review"
_DISMISSED = Schema("review", [["CREATE TABLE dismissed (record TEXT PRIMARY KEY, session TEXT)"]])


@dataclass(frozen=True)
class Correction:
    #: Each time that it was said, newest first.
    said: list[Redirect]

    @property
    def kind(self) -> str:
        return "repeated" if self.said[1:] else "flagged"

    @property
    def branches(self) -> list[str]:
        return list(dict.fromkeys(redirect.branch for redirect in self.said))


def corrections(app: App) -> list[Correction]:
    """Those that were repeated, then those that were only flagged.

    A dismissed one returns if it is said again.
    """
    app.store.ensure(_DISMISSED)
    dismissed = {record for (record,) in app.store.execute("SELECT record FROM dismissed")}
    redirects = [redirect for redirect in app.redirects.all() if redirect.kind != "failure"]
    texts = wordings(app, redirects)
    groups = repeated(app, redirects, texts)
    grouped = {redirect.record for group in groups for redirect in group}
    flagged = [
        r for r in redirects if r.kind == FLAGGED and r.record not in grouped and texts[r.record]
    ]
    groups += [[redirect] for redirect in sorted(flagged, key=lambda r: rank(r, texts[r.record]))]
    return [
        Correction(g)
        for g in groups
        if g[0].record not in dismissed and not any(r.lesson for r in g)
    ]


def exchange_of(app: App, redirect: Redirect) -> Exchange:
    found = next(
        (e for e in exchanges(app.traces.read(redirect.session)) if e.input.id == redirect.record),
        None,
    )
    if found is None:
        raise RematchError(f"The trace of {redirect.session} no longer holds this prompt.")
    return found


def draft(app: App, exchange: Exchange, branch: str, words: str) -> Edit | None:
    """What adopting `words` would do.

    None if they are too long to be a rule, or a later one says the opposite.
    """
    if len(words) >= LONG_PROMPT or not any(map(str.isalnum, words)):
        return None
    rule = Input(
        id=exchange.input.id, at=exchange.input.at, text=f"remember: {' '.join(words.split())}"
    )
    edit: Edit | None = app.provide(EDITOR)(
        app.library, branch, replace(exchange, input=rule, opening=False)
    )
    return edit


def adopt(app: App, correction: Correction, words: str, *, reworded: bool) -> list[EntryState]:
    """One entry for each repository in which it was said.

    The counters decide whether it goes further.
    """
    if secrets := find_secrets(words):
        raise RematchError(
            f"That holds what looks like a credential ({secrets[0][0]}), so nothing was stored."
        )
    by_branch = {
        branch: [r for r in correction.said if r.branch == branch] for branch in correction.branches
    }
    edits = {
        branch: draft(app, exchange_of(app, said[0]), branch, words)
        for branch, said in by_branch.items()
    }
    if not any(edits.values()):
        raise RematchError(
            f"No entry was made: a rule needs a word, under {LONG_PROMPT} characters, "
            "and no later or pinned entry "
            "against it."
        )
    states = []
    for branch, said in by_branch.items():
        if edit := edits[branch]:
            evidence = [Evidence(said[0].session, said[0].record, edit.offending, edit.corrected)]
            evidence += [Evidence(redirect.session, redirect.record) for redirect in said[1:]]
            if reworded:
                evidence += [app.sessions.record_request(words, branch)]
            with app.store.transaction():
                states.append(app.provide(EDIT_APPLIER)(app, edit, branch, ORIGIN, evidence))
                for redirect in said:
                    app.redirects.save(
                        replace(redirect, kind="correction", durable=True, lesson=states[-1].id)
                    )
    return states


def dismiss(app: App, correction: Correction) -> None:
    for redirect in correction.said:
        app.store.put("dismissed", record=redirect.record, session=redirect.session)
