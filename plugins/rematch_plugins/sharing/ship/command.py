"""Choosing what to ship, passing it through the allow-list, and handing it to a target."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from rematch_core.api import (
    SHARED,
    TEAM_LAYOUT,
    App,
    Entry,
    EntryState,
    Origin,
    RematchError,
    Shipment,
    ShipOrder,
    ShippingTarget,
    load_target,
    plural,
    require_user,
    say,
)
from rematch_plugins.kit.options import Yes, confirm
from rematch_plugins.library.outdated_hooks import is_outdated
from rematch_plugins.reflection.hooks import hooks_of
from rematch_plugins.reflection.lessons.records import is_superseded
from rematch_plugins.sharing.outbound import Outbound
from rematch_plugins.sharing.preview import ask_to_leave, live_candidate, show_leaving
from rematch_plugins.sharing.ship.evidence import (
    REPOSITORIES_TO_SHIP,
    describe,
    proven,
    repositories,
)
from rematch_plugins.sharing.ship.shipped import note_shipped

Outcome = tuple[list[EntryState], Shipment | RematchError]


def send(
    app: App, names: list[str], scope: str, template: ShipOrder, *, repo_named: bool, yes: bool
) -> Iterator[Outcome]:
    """An entry that may not leave does not stop the others."""
    declared = app.plugins.get(ShippingTarget, scope)
    target = load_target(declared.target)
    outbound = Outbound(app, staying=not template.push, destination=template.folder)
    app.take_in_edits()
    branches = app.projects.find(str(template.folder)).branches
    matched_in = repositories(app)
    states = [app.library.find(name) for name in names] or proven(app, branches, matched_in)
    if not states:
        raise RematchError(
            f"No entry here has matched in {REPOSITORIES_TO_SHIP} or more repositories. "
            "Name one: `rematch ship ID`."
        )
    if declared.together:
        states += [hook for state in states for hook in _current_hooks(app, state)]
    states = list({state.id: state for state in states}.values())
    sending = template.push and not template.dry_run
    if sending and not names:
        confirm(
            f"Push {plural(len(states), 'entry', 'entries')}: {', '.join(s.name for s in states)}?",
            yes=yes,
        )
    template = replace(
        template,
        used_here=sorted({s.harness for b in branches for s in app.sessions.recent(b, 200)}),
    )
    ready: dict[str, tuple[Entry, ShipOrder]] = {}
    for state in states:
        try:
            entry, revision = live_candidate(outbound, state)
            evidence = outbound.text(
                describe(app, state, revision, matched_in.get(state.id, 0)), state.name
            )
            if outbound.at_work and template.dry_run:
                show_leaving(outbound, state, entry)
            # A yes to one push is not recorded: it would let the entry go home too.
            if outbound.at_work and sending and not ask_to_leave(outbound, state, entry, yes=yes):
                continue
        except RematchError as error:
            yield [state], error
            continue
        order = replace(
            template,
            id=state.id,
            revision=revision[:12],
            evidence=evidence,
            foreign=not repo_named and state.branch not in (SHARED, *branches),
            copy_of=state.source if state.made_by is Origin.TEAM else "",
            replaces=_replaced_by(app, state),
        )
        ready[state.id] = (entry, order)
    states = [state for state in states if state.id in ready]
    if not declared.together:
        for state in states:
            yield _hand_over(app, [state], template, partial(target, *ready[state.id]))
    elif states:
        yield _hand_over(app, states, template, partial(target, list(ready.values())))


def _current_hooks(app: App, rule: EntryState) -> list[EntryState]:
    """The worker may not yet have retired the hook of a rule that was edited in its folder."""
    return [hook for hook in hooks_of(app, rule) if hook.live and not is_outdated(app, hook, rule)]


def _replaced_by(app: App, state: EntryState) -> list[str]:
    """The rules that gave way to it, or to one of those."""
    retired = [one for one in app.library.entries() if one.kind == "skill" and is_superseded(one)]
    ids = [state.id]
    names = []
    for successor in ids:
        for one in retired:
            if one.successor == successor and one.id not in ids:
                ids.append(one.id)
                if one.made_by is Origin.TEAM:
                    names.append(one.source)
    return [*ids[1:], *names]


def _hand_over(
    app: App, states: list[EntryState], order: ShipOrder, target: Callable[[], Shipment]
) -> Outcome:
    try:
        shipment = target()
    except RematchError as error:
        return states, error
    if not order.dry_run:
        for state in states:
            note_shipped(app, state, order.folder, shipment.destination)
    return states, shipment


def ship(
    app: App,
    names: Annotated[
        list[str] | None, Argument(metavar="[ID]...", help="The entries to ship.")
    ] = None,
    scope: Annotated[
        str, Option(metavar="NAME", help="`team`, `fork`, or a plugin's target.")
    ] = "team",
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show what would be shipped, and change nothing.")
    ] = False,
    push: Annotated[bool, Option("--push", help="Push the branch.")] = False,
    pr: Annotated[bool, Option("--pr", help="Push it, and open a pull request with gh.")] = False,
    repo: Annotated[
        Path | None, Option(metavar="DIR", help="The repository, if not this folder's.")
    ] = None,
    remote: Annotated[str, Option(metavar="NAME", help="The remote, if not origin.")] = "",
    base: Annotated[
        str, Option(metavar="BRANCH", help="The branch to start from, if not the remote's default.")
    ] = "",
    harnesses: Annotated[
        list[str] | None, Option("--harness", metavar="NAME", help="A host of the team's.")
    ] = None,
    as_me: Annotated[
        bool, Option("--as-me", help="Commit under your git identity, not anonymously.")
    ] = False,
    settings: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="A setting of the scope.")
    ] = None,
    yes: Yes = False,
) -> None:
    """Make a git branch with the entries, their hooks and their counters.

    Your checkout, index and stash are not touched.

    With no ID, it takes the entries here that have matched in two or more repositories.
    """
    if push or pr:
        require_user(app, "ship --push")
    for name in harnesses or ():
        app.plugins.choose("team-layout", name)
    template = ShipOrder(
        id="",
        revision="",
        evidence="",
        folder=(repo or Path()).absolute(),
        dry_run=dry_run,
        push=push or pr,
        pr=pr,
        remote=remote,
        base=base,
        as_me=as_me,
        layouts={
            provider.name: TEAM_LAYOUT.load(provider)
            for provider in app.plugins.providers(TEAM_LAYOUT)
        },
        harnesses=harnesses or (),
        settings={
            key: value for key, _, value in (setting.partition("=") for setting in settings or ())
        },
    )
    failed = False
    outcomes = send(app, names or [], scope, template, repo_named=repo is not None, yes=yes)
    for states, outcome in outcomes:
        if isinstance(outcome, RematchError):
            app.warn(str(outcome))
            failed = True
        else:
            verb = "is on" if len(states) == 1 else "are on"
            if dry_run and outcome.files:
                verb = "would go to"
            say(f"{', '.join(state.name for state in states)} {verb} {outcome.destination}")
            for line in (*outcome.files, *outcome.notes):
                say(f"  {line}".rstrip())
    if failed:
        raise Exit(1)
