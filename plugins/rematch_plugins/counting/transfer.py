"""Copying a proven entry into similar repositories."""

import re
import time
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from rematch_core.api import (
    BUDGET,
    SHARED,
    App,
    EntryState,
    LintContext,
    LintRule,
    Origin,
    Refused,
    Run,
    repository_has,
    run_lint,
)
from rematch_plugins.counting.rivals import Rivals
from rematch_plugins.counting.spread import Proof, suggest
from rematch_plugins.counting.verdicts import is_plain_text, living_evidence
from rematch_plugins.kit.variants import with_spec
from rematch_plugins.reflection.facets import LANGUAGES, LOCKFILES, checkout, facets
from rematch_plugins.reflection.lineage import same_lessons

#: Only branches that were worked on this lately are given copies.
_ACTIVE_SECONDS = 30 * 24 * 3600
#: Copies stop at this share of a branch's budget, which is for its own lessons first.
_BUDGET_SHARE = 0.5


def transfer(app: App, run: Run) -> None:
    states = [state for state in app.library.entries() if state.kind == "skill" and state.last_good]
    if not any(state.status == "kept" for state in states):
        return
    top = cache(partial(checkout, app))
    facets_of = cache(facets)
    active = app.sessions.branches(active_since=time.time() - _ACTIVE_SECONDS)
    proof = Proof(app)
    unproven = []
    for group in same_lessons(app, states):
        source = next(
            (state for state in group if state.status == "kept" and is_plain_text(state)), None
        )
        # A branch that has retired its copy keeps that answer.
        has_it = {state.branch for state in group}
        if source is None or SHARED in has_it or not (home := top(source.branch)):
            continue
        targets = [
            (branch, folder)
            for branch in active
            if branch not in has_it and (folder := top(branch))
        ]
        fitting = [
            branch
            for branch, folder in targets
            if folder != home and _fits(app, source, facets_of(home), facets_of(folder), folder)
        ]
        if not (fitting and _may_travel(app, source)):
            continue
        if proof.holds_for(group):
            _copy(app, source, fitting)
        else:
            unproven.append(source)
    suggest(app, "transfer", unproven)


def _fits(app: App, state: EntryState, ours: set[str], theirs: set[str], top: Path) -> bool:
    if not ours & theirs & LANGUAGES.keys():
        return False
    report = app.library.report(state)
    named = set(
        re.findall(
            r"[a-z]+",
            f"{report.description} {report.when} {report.mistake}".lower().replace("\\b", " "),
        )
    )
    # "Use pnpm, never npm" goes only where there is pnpm, and never where npm is the rule.
    needed = named & ours
    competing = named & theirs & LOCKFILES.keys() - ours
    similar = bool(needed) or 2 * len(ours & theirs) >= len(ours | theirs)
    applies = all(repository_has(top, glob) for glob in report.when.get("repo_has", ()))
    return similar and needed <= theirs and not competing and applies


def _may_travel(app: App, state: EntryState) -> bool:
    """The `transfer` rule reads only entries that ask to travel, so it is shown one that does."""
    asking = with_spec(app.library.content(state), transfer=True)
    checked = any(rule.name == "transfer" for rule in app.plugins.all(LintRule))
    return checked and not run_lint(app.plugins, asking, LintContext())


def _copy(app: App, source: EntryState, branches: list[str]) -> None:
    evidence = [item for item in living_evidence(app, source) if item.human][:1]
    if not evidence:
        return
    for branch in branches:
        # Read afresh: the opposite lesson may have been copied here a moment ago.
        if Rivals(app, app.library.entries(branch, SHARED)).of(source):
            continue
        if app.library.budget_used(branch) + source.current.always_on <= BUDGET * _BUDGET_SHARE:
            with suppress(Refused):
                app.gate.stage(
                    app.library.content(source), branch, Origin.TRANSFER.of(source.id), evidence
                )
