from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rematch_core.api import (
    ACTIVE,
    SHARED,
    SKILL,
    App,
    Entry,
    EntryState,
    Finding,
    LintContext,
    Origin,
    RematchError,
    plural,
    run_lint,
    say,
    say_json,
)
from rematch_plugins.authoring.convert import convert
from rematch_plugins.authoring.improve.evidence import Case, gather
from rematch_plugins.authoring.improve.revise import by_model, with_own_words
from rematch_plugins.authoring.routers import ROUTER_BYTES
from rematch_plugins.authoring.skills import skill_of
from rematch_plugins.kit.entries import asker_for, free_budget, secret_in, summarise_findings
from rematch_plugins.kit.options import AsJson, BranchName, resolve_branch
from rematch_plugins.kit.terminal import describe_standing, entry_json
from rematch_plugins.kit.variants import with_spec

#: Always-on bytes left for what the revision adds.
_ROOM_TO_GROW = 700
_NO_MODEL = (
    "With no model, `improve` only splits an oversized skill and adds short corrections that are "
    "known to last, "
    "in your own words."
)


def improve(
    app: App,
    target: Annotated[
        str, Argument(metavar="ID|PATH", help="An entry, or the folder of a skill of your own.")
    ],
    branch: BranchName = None,
    no_model: Annotated[
        bool, Option("--no-model", help="Only split it, and add your corrections as typed.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Stage a sibling of a skill that sessions show to be failing.

    It replaces the original only once it is kept.
    """
    app.gate.refresh()
    home = resolve_branch(app, branch)
    original, folder = _find(app, target, home)
    skill = skill_of(folder)
    name = skill.name
    if original:
        name = original.name
        home = original.branch
    source = original.id if original else name
    _check(app, original, source, home)
    case = gather(app, name, original, app.sessions.recent(None if home == SHARED else home))
    if not (case.corrections or case.strikes):
        raise RematchError(
            f"There is no evidence against {name} in {home}: no recurrence, no harm, "
            "and no correction that is tied to "
            "it or came just after it was opened. "
            "`rematch learn` takes in new history, and `rematch split` needs none."
        )
    limit = min(free_budget(app, home) - _ROOM_TO_GROW, ROUTER_BYTES)
    base, notes = convert(folder, replace(skill, name=app.library.free_name(home, name)), limit)
    if secret := secret_in(base):
        raise RematchError(f"Nothing was staged, or sent to a model. {secret}")
    # Splitting only to make room beside the original improves nothing.
    was_split = folder.always_on > ROUTER_BYTES
    sibling, modelled = _revise(app, base, case, home, use_model=not no_model)
    if sibling is base and not was_split:
        if modelled:
            reason = "The model found nothing to change."
        else:
            reason = f"{_NO_MODEL} There is neither here."
        raise RematchError(f"Nothing was staged. {reason}")
    # Text that was never live, or that a model wrote from tool calls alone, has no human's word
    # behind it.
    vouched = original.content_live is not None if original else not skill.manual
    evidence = [
        app.sessions.record_request(f"improve {name}", home, human=vouched and not modelled)
    ]
    state = app.gate.stage(
        sibling,
        home,
        Origin.IMPROVE.of(source),
        evidence + (case.evidence if vouched else []),
        hold=True,
    )
    if as_json:
        say_json(entry_json(app, state) | {"original": original and original.id, "notes": notes})
    else:
        if not modelled:
            notes = [*notes, _NO_MODEL]
        _report(app, state, original, case, notes)


def _find(app: App, target: str, branch: str) -> tuple[EntryState | None, Entry]:
    """A path stands for the entry that lives there, or for the one that was imported
    from a skill of its name.
    """
    path = Path(target).parent if Path(target).name == SKILL else Path(target)
    if not (path / SKILL).exists():
        if path.is_dir() and path.name != target:
            raise RematchError(
                f"{path} holds no {SKILL}. "
                "Give a skill's folder, or a name from `rematch library ls`."
            )
        state = app.library.find(target)
        return state, app.library.content(state)
    folder = Entry.read(path)
    here = [s for s in app.library.entries() if app.library.path(s).resolve() == path.resolve()]
    imported = [
        s
        for s in app.library.entries(branch, SHARED)
        if s.made_by is Origin.FORGE and s.standing in ACTIVE
    ]
    named = [state for state in imported if state.name == skill_of(folder).name]
    found = here or sorted(named, key=lambda state: state.branch != branch)
    if found:
        return (found[0], app.library.content(found[0]))
    return (None, folder)


def _check(app: App, original: EntryState | None, source: str, branch: str) -> None:
    if original and original.pinned:
        raise RematchError(
            f"{original.name} is pinned. "
            f"To improve it, run `rematch library unpin {original.name}`."
        )
    if original and (original.kind != "skill" or original.standing == "retired"):
        raise RematchError(
            "Only a skill in use can be improved. "
            f"{original.name} is a {original.status} {original.kind}."
        )
    for state in app.library.entries(branch):
        if state.made_from(Origin.IMPROVE, source) and state.standing in ACTIVE:
            raise RematchError(
                f"It already has a sibling, {state.name} ({state.status}). "
                "Improve or retire that one."
            )


def _revise(
    app: App, base: Entry, case: Case, branch: str, *, use_model: bool
) -> tuple[Entry, bool]:
    """The sibling, and whether a model read the evidence."""

    def lint(entry: Entry) -> list[Finding]:
        # What a model adds gets none of the allowance of a skill that the user imported.
        return run_lint(
            app.plugins,
            with_spec(entry, ext={}),
            LintContext(budget_used=app.library.budget_used(branch)),
        )

    if use_model and (asker := asker_for(app, branch)):
        return by_model(app, asker, base, case, lint), True
    return with_own_words(base, case), False


def _report(
    app: App, state: EntryState, original: EntryState | None, case: Case, notes: list[str]
) -> None:
    say(
        f"Evidence: {plural(len(case.corrections), 'correction')}, "
        f"{plural(case.strikes, 'vote')} against it."
    )
    say(describe_standing(state))
    for line in (*notes, *summarise_findings(app.library.report(state).findings)):
        say(f"  {line}")
    if original is None:
        say("Your own skill is untouched. Once this one is kept, remove yours from the host.")
        return
    say(
        f"{original.name} stays until this one is kept. "
        f"`rematch library undo {original.name}` then brings it back."
    )
    if original.live and free_budget(app, state.branch) < 0:
        say(
            "The budget cannot hold both. "
            f"To give it its sessions, run `rematch library disable {original.name}`."
        )
