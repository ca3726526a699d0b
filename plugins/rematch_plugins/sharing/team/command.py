"""`rematch team`: this repository's rules, and approving them together."""

import os

from rematch_core.api import (
    SPEC,
    App,
    Origin,
    RematchError,
    one_line,
    plural,
    say,
    say_json,
    say_table,
)
from rematch_plugins.kit.options import AsJson, Yes, confirm
from rematch_plugins.library.diffs import say_pending
from rematch_plugins.sharing.team.follow import Followed, Follower, why_not
from rematch_plugins.sharing.team.rules import FOLDER, describe_lost_patterns

_SHOWN = 70


def show(app: App, as_json: AsJson = False) -> None:
    """List the rules that this repository holds for its team, and what each is on this machine."""
    follower = _follow(app)
    found = list(follower.followed.values())
    if as_json:
        say_json(
            [
                {
                    "name": one.rule.name,
                    "kind": "hook" if one.rule.is_hook else "skill",
                    "text": one.rule.text,
                    "entry": one.state.id if one.state else None,
                    "status": _status(one),
                }
                for one in found
            ]
        )
    elif found:
        rows = [[one.rule.name, _status(one), one_line(_gist(one), _SHOWN)] for one in found]
        say_table(["RULE", "HERE", "SAYS"], rows)
        if any(one.state and one.state.pending for one in found):
            say("\nRead and approve what waits with `rematch team approve`.")
    else:
        say(f"This repository has no rules in {FOLDER}/. `rematch ship NAME` adds one of yours.")


def approve(app: App, yes: Yes = False) -> None:
    """Show all of this repository's rules that wait for you, then ask once.

    One with lint findings is left for `rematch library approve`, which waives them.
    """
    states = [one.state for one in _follow(app).followed.values() if one.state]
    waiting = {state.id: state for state in states if state.pending}.values()
    clean = [state for state in waiting if not state.current.findings]
    for state in clean:
        say_pending(app, state)
        say()
    if clean:
        confirm(f"Approve {plural(len(clean), 'rule')}?", yes=yes)
        for state in clean:
            app.gate.approve(state.id, state.current.hash)
        say(f"Approved {', '.join(state.name for state in clean)}.")
    for state in waiting:
        if state.current.findings:
            say(f"{state.name} has lint findings. See `rematch library approve {state.id}`.")
    if not waiting:
        say("None of this repository's rules waits for you.")


def _follow(app: App) -> Follower:
    project = app.projects.find(os.getcwd())
    if reason := why_not(app, project):
        raise RematchError(reason)
    app.gate.refresh()
    follower = Follower(app, project)
    follower.follow()
    problems = follower.rules.problems | {
        one.rule.folder: one.problem for one in follower.followed.values() if one.problem
    }
    for folder, problem in problems.items():
        app.warn(one_line(f"{folder} is left out. {problem}", 300))
    for name in follower.rules.lost_patterns:
        app.warn(describe_lost_patterns(name))
    for hook in follower.rules.outdated:
        if hook.enforces not in follower.rules.lost_patterns:
            app.warn(
                f"{hook.name} is off, since the line of {hook.enforces} was edited. "
                f"If it still fits, copy the line to the `message` in {hook.folder}/{SPEC}."
            )
    return follower


def _status(one: Followed) -> str:
    if one.state is None or one.problem:
        return "left out"
    if one.state.pending:
        return "pending"
    if one.state.made_by is Origin.TEAM:
        return one.state.status
    return f"{one.state.status} (yours)"


def _gist(one: Followed) -> str:
    hook = one.rule.predicates.get("hook")
    if hook is None:
        return one.rule.text
    return f"{hook.get('mode')} hook: {hook.get('message', '')}".removesuffix(": ")
