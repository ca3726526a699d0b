"""Staging each skill of a folder. One that cannot be read costs one message."""

import re
import sys
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

from typer import Exit, confirm

from rematch_core.api import (
    ACTIVE,
    BUDGET,
    SHARED,
    SKILL,
    App,
    Entry,
    EntryState,
    Finding,
    Json,
    Origin,
    RematchError,
    plural,
    progress_bar,
    repository_name,
    say,
    say_json,
)
from rematch_plugins.authoring.convert import convert, read_skill
from rematch_plugins.authoring.routers import SMALLEST_ROUTER
from rematch_plugins.authoring.skills import skill_folders, skill_of
from rematch_plugins.kit.entries import free_budget, secret_in, summarise_findings
from rematch_plugins.kit.imported import NOTES
from rematch_plugins.kit.terminal import entry_json
from rematch_plugins.kit.variants import with_spec
from rematch_plugins.library.diffs import say_pending
from rematch_plugins.lint.command import findings_json

#: What importing adds to a line's links.
_ADDED = re.compile(r"\.\.?/|units/|\d+-[\w-]+\.md(?=#)")

#: Imports are squeezed so as to leave this much of the budget for the lessons to come.
_KEPT_FREE = BUDGET // 4


def in_source(finding: Finding, entry: Entry, source: Entry) -> Finding:
    """A finding on a line that importing wrote keeps its place in the entry."""
    if finding.file != SKILL:
        # Other files keep their lines, and at most move into units/.
        for path in {finding.file, finding.file.removeprefix("units/")} & source.files.keys():
            return replace(finding, file=path)
    line = "".join(_lines(entry, finding.file)[finding.line - 1 : finding.line])
    original = _lines(source, SKILL)
    if line and line in original:
        return replace(finding, file=SKILL, line=original.index(line) + 1)
    return finding


def _lines(entry: Entry, path: str) -> list[str]:
    return _ADDED.sub("", entry.text(path)).split("\n")


@dataclass
class Outcome:
    source: Path
    #: "imported", "updated", "unchanged" or "failed".
    result: str
    state: EntryState | None = None
    notes: list[str] = field(default_factory=list)
    #: Those that the user has not waived.
    findings: list[Finding] = field(default_factory=list)


def import_skills(app: App, top: Path, branch: str, *, as_json: bool, yes: bool = False) -> None:
    top = top.parent if top.name == SKILL and top.is_file() else top
    folders = list(skill_folders(top.resolve()))
    if not folders:
        raise RematchError(f"There is no skill in {top}. A skill is a folder that holds {SKILL}.")
    app.gate.refresh()
    importer = _Importer(app, branch)
    outcomes = []
    with progress_bar("Importing", len(folders)) as advance:
        for position, folder in enumerate(folders):
            try:
                outcomes.append(importer.take(folder, len(folders) - position))
            except (RematchError, OSError) as error:
                outcomes.append(Outcome(folder, "failed", notes=[str(error)]))
            advance(1)
    if as_json:
        if yes:
            _approve(app, _waiting(outcomes))
        say_json({"skills": [_json(app, outcome) for outcome in outcomes]})
    else:
        _report(outcomes, branch)
        _ask_once(app, _waiting(outcomes), yes=yes)
        _say_how_to_go_on(outcomes)
    if any(outcome.result == "failed" for outcome in outcomes):
        raise Exit(1)


def _waiting(outcomes: list[Outcome]) -> dict[str, Outcome]:
    """Those that approval would put to use, by the revision that the user is shown."""
    return {
        outcome.state.current.hash: outcome
        for outcome in outcomes
        if outcome.state and outcome.state.pending and outcome.state.current.sound
    }


def _ask_once(app: App, waiting: dict[str, Outcome], *, yes: bool) -> None:
    """The text is the user's own, so its findings are enough to show. What can run is shown."""
    if not waiting or not (yes or sys.stdin.isatty()):
        return
    states = [outcome.state for outcome in waiting.values() if outcome.state]
    runnable = [state for state in states if set(state.pending) != {"text"}]
    for state in runnable:
        say_pending(app, state)
    names = ", ".join(state.name for state in states)
    question = f"Use {plural(len(states), 'skill')} as shown, and waive the findings ({names})?"
    if runnable:
        question += f" That also approves what {len(runnable)} of them can run."
    if yes or confirm(f"\n{question}"):
        _approve(app, waiting)
        say(f"Approved {plural(len(states), 'skill')}.")


def _approve(app: App, waiting: dict[str, Outcome]) -> None:
    for revision, outcome in waiting.items():
        assert outcome.state
        with app.warning_on_failure(f"{outcome.state.name} was not approved"):
            outcome.state = app.gate.approve(outcome.state.id, revision)


class _Importer:
    def __init__(self, app: App, branch: str) -> None:
        self._app = app
        self._branch = branch
        self._seen: dict[str, Path] = {}
        self._known: dict[str, tuple[EntryState, Json]] = {}
        states = app.library.entries(branch, SHARED)
        for state in sorted(states, key=lambda state: (state.branch == branch, state.created)):
            notes = app.library.report(state).ext.get(NOTES)
            if state.made_by is Origin.FORGE and isinstance(notes, dict):
                self._known[str(notes.get("skill"))] = state, notes

    def take(self, source: Path, remaining: int) -> Outcome:
        """The budget is shared out evenly among the `remaining` skills, this one included."""
        if source.is_symlink():
            raise RematchError(
                "It is a link, which is not followed. "
                f"To import it, give {source.resolve()} itself."
            )
        folder = read_skill(source)
        outcome = self._stage(source, folder, remaining)
        if (state := outcome.state) and not state.approved:
            findings = self._app.library.report(state).findings
            entry = self._app.library.content(state)
            outcome.findings = [in_source(finding, entry, folder) for finding in findings]
        return outcome

    def _stage(self, source: Path, folder: Entry, remaining: int) -> Outcome:
        app = self._app
        skill = skill_of(folder)
        if (first := self._seen.setdefault(skill.name, source)) != source:
            raise RematchError(
                f"{first} is named {skill.name} too. Change the `name` of one, and import again."
            )
        state, notes = self._known.get(skill.name, (None, {}))
        stamp = {"skill": skill.name, "digest": folder.revision[:16]}
        if notes == stamp:
            return Outcome(source, "unchanged", state)
        # A repository's own `deploy` is no new version of the `deploy` that every repository is
        # offered.
        if state and all(
            row.data.get("branch") != self._branch for row in app.journal.rows(state.id)
        ):
            state = None
        if state and (reason := self._reason_to_leave(state)):
            return Outcome(source, "unchanged", state, [reason])
        free = free_budget(app, self._branch, state.id if state else "")
        if free < SMALLEST_ROUTER:
            raise RematchError(
                f"The repository's always-on budget of {BUDGET:,} bytes is full. "
                "Retire an entry, or use another --branch."
            )
        entry, changes = convert(folder, skill, (free - _KEPT_FREE) // remaining)
        entry = with_spec(entry, ext=entry.spec.ext | {NOTES: stamp})
        if secret := secret_in(entry):
            raise RematchError(
                f"Nothing of this skill was stored. {in_source(secret, entry, folder)}"
            )
        # Without a human's word behind it, an entry waits for approval.
        evidence = [
            app.sessions.record_request(
                f"import --forge {source.name}", self._branch, human=not skill.manual
            )
        ]
        if state:
            state = app.gate.amend(state.id, entry, evidence, actor="user", hold=True)
            return Outcome(source, "updated", state, changes)
        return Outcome(
            source,
            "imported",
            app.gate.stage(entry, self._branch, Origin.FORGE, evidence, hold=True),
            changes,
        )

    def _reason_to_leave(self, state: EntryState) -> str:
        if state.standing not in ACTIVE:
            return (
                "The source has changed. To take it in, bring back the entry first: "
                f"it is {state.status}."
            )
        if state.pinned or any(self._app.journal.rows(state.id, "edited")):
            return (
                "The source has changed, but you have pinned or edited the entry. "
                "Change it with `library edit`."
            )
        return ""


def _json(app: App, outcome: Outcome) -> Json:
    state = outcome.state
    return {
        "source": str(outcome.source),
        "result": outcome.result,
        "entry": state and entry_json(app, state),
        "notes": outcome.notes,
        "findings": findings_json(outcome.findings),
    }


def _report(outcomes: list[Outcome], branch: str) -> None:
    for outcome in outcomes:
        state = outcome.state
        lines = list(outcome.notes)
        if state is None:
            say(f"{outcome.source.name}: not imported")
        else:
            say(f"{state.name}: {outcome.result}, {_standing(state)}")
            lines += summarise_findings(outcome.findings)
        for line in lines:
            say(f"  {line}")
    counts = Counter(outcome.result for outcome in outcomes)
    results = ", ".join(f"{count} {result}" for result, count in counts.items())
    say(f"\nIn {repository_name(branch)}: {results}.")


def _say_how_to_go_on(outcomes: list[Outcome]) -> None:
    states = [outcome.state for outcome in outcomes if outcome.state]
    if _waiting(outcomes):
        say("To approve them all: import again in a terminal, or with --yes.")
    if any(state.pending or state.status == "refused" for state in states):
        say(
            "To read one and approve it, which waives its findings: `rematch library approve NAME`."
        )
        say("To fix one: change the source and import again, or `rematch library edit NAME FILE`.")


def _standing(state: EntryState) -> str:
    if state.status == "refused":
        return "not offered until you " + (
            "waive or fix its findings" if state.current.sound else "fix its findings"
        )
    return state.status + (
        f"; {'+'.join(state.pending)} waits for approval" if state.pending else ""
    )
