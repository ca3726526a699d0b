"""Finding the hosts on this machine, and what installing would do to each."""

import sys
import sysconfig
from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated

import typer
from typer import Option

from rematch_core.api import (
    App,
    Change,
    Checkup,
    Harness,
    Obstacle,
    Origin,
    RematchError,
    Route,
    Router,
    find_program,
    plural,
    progress_bar,
    run_phases,
    say,
)
from rematch_plugins.kit.options import DryRun, Yes, history_run
from rematch_plugins.kit.terminal import say_wrapped
from rematch_plugins.library.diffs import say_pending
from rematch_plugins.library.keys import Quit, approve_shown, ask_key, decline
from rematch_plugins.reflection.learn import learn_from_history
from rematch_plugins.reflection.outcome import say_outcome, statuses
from rematch_plugins.setup.hosts import (
    checkup_of,
    describe_copies,
    install_into,
    installer_of,
    planner_of,
    say_changes,
)

_INTRODUCTION = (
    "rematch watches your agent's sessions, turns your corrections into small entries, "
    "and offers them to later "
    "sessions. It keeps redacted traces in {root}, and sends no telemetry. "
    "This is what it would change:"
)


@dataclass
class Host:
    name: str
    checkup: Checkup | None
    #: None if the adapter cannot say.
    changes: list[Change] | None = None
    #: Why it cannot be installed.
    obstacle: str = ""
    #: What the user has still to do.
    left: list[str] = field(default_factory=list)

    @property
    def by_hand(self) -> str:
        if not self.checkup:
            return ""
        return self.checkup.by_hand


def find_hosts(app: App, named: list[str]) -> list[Host]:
    for name in named:
        installer_of(app, name)
    known = [harness.name for harness in app.plugins.all(Harness) if harness.installer]
    hosts = []
    programs = []
    for name in dict.fromkeys(named or known):
        with app.warning_on_failure(f"Could not look for {name}"):
            checkup = checkup_of(app, name)
            if checkup:
                programs += [checkup.program]
            if named or app.root.harness(name).exists() or (checkup and checkup.is_present()):
                hosts.append(Host(name, checkup))
    if not hosts:
        raise RematchError(
            f"No host was found: none of {', '.join(programs)} is on the PATH or has any history. "
            "Name one with `rematch init --harness NAME`, or see `rematch demo`."
        )
    for host in hosts:
        try:
            planner = planner_of(app, host.name)
            host.changes = list(planner.plan_install(app.root)) if planner else None
        except (RematchError, OSError) as error:
            host.obstacle = str(error)
    return hosts


def init(
    app: App,
    harnesses: Annotated[
        list[str] | None,
        Option("--harness", metavar="NAME", help="Set up this host, in place of those found."),
    ] = None,
    yes: Yes = False,
    approve_builtins: Annotated[
        bool, Option("--approve-builtins", help="Approve the built-in hooks too.")
    ] = False,
    no_model: Annotated[
        bool, Option("--no-model", help="Call no model, now or later: set `model.runner` to none.")
    ] = False,
    dry_run: DryRun = False,
) -> None:
    """Find your hosts, install into them, offer the built-in hooks, and learn from your history.

    With --yes it asks nothing, and the built-in hooks wait for `rematch review` unless you pass
    --approve-builtins.
    """
    hosts = find_hosts(app, harnesses or [])
    _explain(app, hosts, no_model=no_model, diffs=dry_run)
    if dry_run:
        say("\nNothing was changed.")
        raise typer.Exit(any(host.obstacle for host in hosts))
    if not yes and not sys.stdin.isatty():
        raise RematchError(
            "There is no terminal to ask in, so nothing was changed. Pass --yes to go ahead."
        )
    say()
    wanted = [
        host for host in hosts if not host.obstacle and _agrees(f"Set up {host.name}?", yes=yes)
    ]
    if not wanted:
        say("Nothing was changed.")
        raise typer.Exit(any(host.obstacle for host in hosts))
    # The worker reflects on whatever is stored, so a "no" that lasted only for this run would mean
    # nothing.
    if app.policy.model.runner != "none" and (
        no_model or not _agrees("Call a model, within the cap?", yes=yes)
    ):
        app.save_settings(
            app.settings | {"model": app.settings.get("model", {}) | {"runner": "none"}}
        )
        say("No model will be called. `rematch config unset model.runner` allows it.")
    for host in wanted:
        _install(app, host)
    _offer_builtins(app, ask=not yes, approve=approve_builtins)
    failed = _learn(app, hosts, wanted, yes=yes)
    raise typer.Exit(failed or any(host.obstacle for host in hosts))


def _agrees(question: str, *, yes: bool) -> bool:
    return yes or typer.confirm(question, default=True)


def _explain(app: App, hosts: list[Host], *, no_model: bool, diffs: bool) -> None:
    say_wrapped("", _INTRODUCTION.format(root=app.root.path))
    copies = describe_copies(app)
    for host in hosts:
        say(f"\n{host.name}", "bold")
        if host.obstacle:
            say(f"  It cannot be set up: {host.obstacle}", "red")
            continue
        say_changes(host.changes or (), diffs=diffs)
        if not host.changes:
            if host.changes is None:
                say("  Install its adapter")
            else:
                say("  rematch is installed here already")
        elif copies:
            say(f"  {copies}")
        if host.by_hand and host.changes != []:
            say_wrapped("  By hand: ", host.by_hand)
    say("\nSpending", "bold")
    policy = app.policy.model
    through = f"the runner {policy.runner}" if policy.runner else "the host and login that ran it"
    if no_model or policy.runner == "none":
        say("  Nothing: with `model.runner` set to none, no model is called.")
        return
    say_wrapped(
        "  ",
        "After a session, your follow-up prompts and excerpts of it go to a model, "
        f"through {through}. That is capped "
        f"at {policy.daily_tokens:,} tokens a day, history included. "
        "`rematch config set model.daily_tokens N` moves "
        "the cap. With no model, only explicit rules are learned.",
    )
    router = Router(app)
    named = router.named()
    if named:
        routes = [named]
    else:
        routes = [Route(host.name) for host in hosts if router.runner(host.name)]
    for route in routes:
        say_wrapped("  As things are set now: ", f"{router.describe(route)}.")


def _settle_routes(app: App, *, yes: bool) -> None:
    """Name each model that is about to read history, and who pays for it."""
    router = Router(app)
    sessions = [session for session in app.sessions.recent() if session.prompts]
    if not yes:
        router.ask_about_history(sessions, typer.confirm)
    counts: Counter[str] = Counter()
    for stored, count in Counter(filter(None, map(router.of, sessions))).items():
        found = router.model_for(stored)
        if isinstance(found, Route):
            counts[f"to {router.describe(found)}."] += count
        elif found.reason is not Obstacle.SWITCHED_OFF:
            counts[f"to no model. {found.text}"] += count
    for where, count in counts.items():
        say_wrapped("  ", f"{plural(count, 'session')}: {where}")


def _install(app: App, host: Host) -> None:
    try:
        install_into(app, host.name)
    except (RematchError, OSError) as error:
        host.obstacle = str(error)
        app.warn(f"{host.name} was not set up: {error}")
        return
    say(f"Installed in {host.name}.", "green")
    if host.checkup and (version := host.checkup.version()).state == "problem":
        host.left.append(f"{version.text} Run: {version.fix}")
    if host.by_hand and host.changes != []:
        host.left.append(f"{host.name}: {host.by_hand}")


def _offer_builtins(app: App, *, ask: bool, approve: bool) -> None:
    waiting = [
        state
        for state in app.library.entries()
        if state.pending and state.made_by is Origin.BUILT_IN
    ]
    if waiting and (ask or approve):
        say(
            f"\nrematch comes with {plural(len(waiting), 'hook')}. None runs until you approve it.",
            "bold",
        )
    with suppress(Quit):
        if ask or approve:
            for state in waiting:
                say()
                say_pending(app, state)
                key = "a" if approve else ask_key({"a": "approve", "d": "decline"})
                if action := {"a": approve_shown, "d": decline}.get(key):
                    action(app, state)


def _learn(app: App, hosts: list[Host], wanted: list[Host], *, yes: bool) -> bool:
    """Returns whether a step failed. The history of a host that the user left out is not read."""
    say()
    if not _agrees("Learn from your history now?", yes=yes):
        _say_next(app, hosts)
        return False
    before = statuses(app)
    run = history_run(app, None, None, None)
    for host in wanted:
        run.harness = host.name
        run.progress = partial(_named_bar, host.name)
        run_phases(app, ["import"], run)
    run.harness = None
    run.progress = progress_bar
    _settle_routes(app, yes=yes)
    learn_from_history(app, run, ask=not yes)
    _say_next(app, hosts)
    say()
    say_outcome(app, run, before)
    return bool(run.failed)


def _named_bar(name: str, title: str, total: int) -> AbstractContextManager[Callable[[int], None]]:
    return progress_bar(f"{title} {name}", total)


def _say_next(app: App, hosts: list[Host]) -> None:
    if not app.installed_harnesses():
        say("Nothing was installed.")
        return
    left = [line for host in hosts for line in host.left]
    if not app.policy.enabled:
        left.append("rematch is switched off. Run `rematch on` to start.")
    if not find_program("rematch"):
        left.append(
            f"Add {sysconfig.get_path('scripts')} to your PATH, "
            "so that `rematch` is found by its name."
        )
    say("\nLeft to do", "bold")
    for line in left:
        say_wrapped("  ", line, "yellow")
    waiting = sum(bool(state.pending) for state in app.library.entries())
    approvals = ""
    if waiting:
        approvals = f"decide on {plural(waiting, 'waiting entry', 'waiting entries')}, and "
    say(f"  Run `rematch review` to {approvals}adopt corrections.")
    say(
        "  Use your agent as usual. After a session, `rematch doctor` shows that its events arrive."
    )
