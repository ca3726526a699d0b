"""`rematch init`: from nothing to the first lessons, in three questions."""

import sys
import sysconfig
from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager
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
    Reason,
    RematchError,
    Route,
    Router,
    Run,
    exclusive,
    find_program,
    plural,
    progress_bar,
    run_phases,
    run_setup,
    say,
)
from rematch_plugins.kit.options import DryRun, Yes, history_run
from rematch_plugins.kit.terminal import say_wrapped
from rematch_plugins.kit.waiting import can_run, waits_for_approval
from rematch_plugins.modes import builtins
from rematch_plugins.reflection.estimate import state_cost
from rematch_plugins.reflection.learn import read_history
from rematch_plugins.reflection.outcome import say_outcome, statuses
from rematch_plugins.reflection.reflect.calls import AGREED
from rematch_plugins.reflection.reflect.hear import hear_sessions
from rematch_plugins.setup.hosts import (
    checkup_of,
    describe_copies,
    install_into,
    installable,
    installer_of,
    planner_of,
    say_changes,
)

_INTRODUCTION = (
    "rematch turns your corrections into rules, and gives them to your agent's later sessions. "
    "It reads your history, keeps a redacted copy in {root}, and sends no telemetry. "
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
    known = installable(app)
    hosts = []
    programs = []
    for name in dict.fromkeys(named or known):
        with app.warning_on_failure(f"Could not look for {name}"):
            checkup = checkup_of(app, name)
            if checkup:
                programs.append(checkup.program)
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
    """Set up your hosts, and learn from your history.

    It asks three questions: about the hosts, the built-in hooks and a model. With --yes it asks
    nothing, and the built-in hooks wait for `rematch review` unless you pass --approve-builtins.
    """
    hosts = find_hosts(app, harnesses or [])
    _explain(app, hosts, diffs=dry_run)
    wanted = [host for host in hosts if not host.obstacle]
    if dry_run:
        _explain_spending(app, wanted, no_model=no_model)
        say("\nNothing was changed.")
        raise typer.Exit(wanted != hosts)
    if not yes and not sys.stdin.isatty():
        raise RematchError(
            "There is no terminal to ask in, so nothing was changed. Pass --yes to go ahead."
        )
    say()
    names = ", ".join(host.name for host in wanted)
    if not wanted or not (yes or typer.confirm(f"Set up {names}?", default=True)):
        say("Nothing was changed. `rematch init --harness NAME` sets up one host alone.")
        raise typer.Exit(wanted != hosts)
    run_setup(app)
    _offer_builtins(app, wanted, ask=not yes, approve=approve_builtins)
    before = statuses(app)
    run = _import_history(app, wanted)
    # Once a host is set up, its sessions can start the worker. So the model is settled first.
    _settle_model(app, run, wanted, no_model=no_model, yes=yes)
    say()
    for host in wanted:
        _install(app, host)
    read_history(app, run)
    _say_next(app, hosts)
    say()
    say_outcome(app, run, before)
    raise typer.Exit(bool(run.failed) or any(host.obstacle for host in hosts))


def _explain(app: App, hosts: list[Host], *, diffs: bool) -> None:
    say_wrapped("", _INTRODUCTION.format(root=app.root.path))
    copies = describe_copies(app)
    for host in hosts:
        say(f"\n{host.name}", "bold")
        if host.obstacle:
            say(f"  It cannot be set up: {host.obstacle}", "red")
            continue
        say_changes(host.changes or (), diffs=diffs)
        if host.changes is None:
            say("  Install its adapter")
        elif not host.changes:
            say("  rematch is installed here already")
        elif copies:
            say(f"  {copies}")
        if host.by_hand and host.changes != []:
            say_wrapped("  By hand: ", host.by_hand)


def _explain_spending(app: App, hosts: list[Host], *, no_model: bool) -> None:
    say()
    policy = app.policy.model
    if no_model or policy.runner == "none":
        say("No model is called, so only rules that you state plainly are learned.")
        return
    through = f"the runner {policy.runner}" if policy.runner else "the host and login that ran it"
    say_wrapped(
        "",
        "A model finds the corrections that are not plain rules, which is most of them. "
        f"After a session, your prompts and excerpts of it go to one through {through}, "
        f"for at most {policy.daily_tokens:,} tokens a day.",
    )
    router = Router(app)
    if named := router.named():
        routes = [named]
    else:
        routes = [Route(host.name) for host in hosts if router.runner(host.name)]
    for route in routes:
        say_wrapped("  As things are set now: ", f"{router.describe(route)}.")


def _settle_model(app: App, run: Run, hosts: list[Host], *, no_model: bool, yes: bool) -> None:
    """One answer covers the history now, and later sessions."""
    _explain_spending(app, hosts, no_model=no_model)
    if app.policy.model.runner == "none":
        return
    if not no_model:
        _settle_routes(app, yes=yes)
        with exclusive(app):
            hear_sessions(app, run)
        most = state_cost(app, run, past_cap=not yes)
        if yes:
            return
        what = "your history now, and new sessions" if most else "your sessions"
        if typer.confirm(f"Let a model read {what}?", default=True):
            if most:
                run.options[AGREED] = most
            return
    # The worker reads whatever is stored, so a "no" for this run alone would mean nothing.
    model = app.settings.get("model", {}) | {"runner": "none"}
    app.save_settings(app.settings | {"model": model})
    say("`rematch config unset model.runner` allows a model later.")


def _settle_routes(app: App, *, yes: bool) -> None:
    """Say which history no model can read, and why."""
    router = Router(app)
    sessions = [one for one in app.sessions.recent() if one.prompts or one.commands]
    if yes:
        router.agree_to_history(sessions)
    else:
        router.ask_about_history(sessions, typer.confirm)
    counts: Counter[str] = Counter()
    for stored, count in Counter(filter(None, map(router.of, sessions))).items():
        found = router.model_for(stored)
        if not isinstance(found, Route):
            counts[found.text] += count
    for why, count in counts.items():
        say_wrapped("  ", f"No model can read {plural(count, 'session')} yet. {why}")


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


def _offer_builtins(app: App, hosts: list[Host], *, ask: bool, approve: bool) -> None:
    """A sentence describes a hook only as it comes, so an edited one waits for `review`."""
    harnesses = [app.plugins.get(Harness, host.name) for host in hosts]
    waiting = {
        name: state
        for name, state in builtins.staged(app).items()
        if state.pending
        and state.current.hash == builtins.content(name).revision
        and can_run(app, state, harnesses)
    }
    if not waiting or not (ask or approve):
        return
    say(f"\nrematch comes with {plural(len(waiting), 'hook')} for your hosts:")
    width = max(map(len, waiting))
    for name, purpose in builtins.PURPOSES.items():
        if name in waiting:
            say_wrapped(f"  {name.ljust(width)}  ", purpose)
    if approve or typer.confirm("Turn them on?", default=True):
        for state in waiting.values():
            app.gate.approve(state.id, state.current.hash)
        say("They are on. `rematch library disable NAME` turns one off.")
    else:
        for state in waiting.values():
            app.gate.change(state.id, "retire", "user", Reason.DECLINED)
        say("They stay off. `rematch builtins reinstall` offers them again.")


def _import_history(app: App, hosts: list[Host]) -> Run:
    """The history of a host that the user left out is not read."""
    run = history_run(app, None, None, None)
    for host in hosts:
        run.harness = host.name
        run.progress = partial(_named_bar, host.name)
        run_phases(app, ["import"], run)
    run.harness = None
    run.progress = progress_bar
    return run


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
    if waiting := sum(waits_for_approval(app, state) for state in app.library.entries()):
        entries = plural(waiting, "waiting entry", "waiting entries")
        left.append(f"Run `rematch review` to decide on {entries}.")
    if left:
        say("\nLeft to do", "bold")
    for line in left:
        say_wrapped("  ", line, "yellow")
    say("\nUse your agent as usual. To state a rule outright, type `remember: RULE` there.")
