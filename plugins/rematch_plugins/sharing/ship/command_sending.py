"""Choosing what to ship, passing it through the allow-list, and handing it to a target."""

from collections.abc import Iterator
from dataclasses import replace

from rematch_core.api import (
    SHARED,
    App,
    EntryState,
    RematchError,
    Shipment,
    ShipOrder,
    ShippingTarget,
    load_target,
    plural,
)
from rematch_plugins.kit.options import confirm
from rematch_plugins.sharing.outbound import Outbound
from rematch_plugins.sharing.preview import ask_to_leave, live_candidate, show_leaving
from rematch_plugins.sharing.ship.evidence import REPOSITORIES_TO_SHIP, describe, proven, repositories
from rematch_plugins.sharing.ship.shipped import note_shipped


def send(
    app: App, names: list[str], scope: str, template: ShipOrder, *, repo_named: bool, yes: bool
) -> Iterator[tuple[EntryState, Shipment | RematchError]]:
    """One entry's failure does not stop the others."""
    target = load_target(app.plugins.get(ShippingTarget, scope).target)
    outbound = Outbound(app, staying=not template.push, destination=template.folder)
    app.take_in_edits()
    branches, matched_in = app.projects.find(str(template.folder)).branches, repositories(app)
    states = [app.library.find(name) for name in names] or proven(app, branches, matched_in)
    if not states:
        raise RematchError(
            f"No entry here has matched in {REPOSITORIES_TO_SHIP} or more repositories. Name one: `rematch ship ID`."
        )
    sending = template.push and not template.dry_run
    if sending and not names:
        confirm(f"Push {plural(len(states), 'entry', 'entries')}: {', '.join(s.name for s in states)}?", yes=yes)
    template = replace(template, used_here=sorted({s.harness for b in branches for s in app.sessions.recent(b, 200)}))
    for state in states:
        try:
            entry, revision = live_candidate(outbound, state)
            evidence = outbound.text(describe(app, state, revision, matched_in.get(state.id, 0)), state.name)
            if outbound.at_work and template.dry_run:
                show_leaving(outbound, state, entry)
            # A yes to one push is not recorded: it would let the entry go home too.
            if outbound.at_work and sending and not ask_to_leave(outbound, state, entry, yes=yes):
                continue
            foreign = not repo_named and state.branch not in (SHARED, *branches)
            order = replace(template, id=state.id, revision=revision[:12], evidence=evidence, foreign=foreign)
            shipment = target(entry, order)
            if not order.dry_run:
                note_shipped(app, state, order.folder)
            yield state, shipment
        except RematchError as error:
            yield state, error
