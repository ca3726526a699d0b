import tempfile
import time
import uuid
from pathlib import Path
from typing import Annotated

from typer import Option

from rematch_core.api import (
    ALL_PHASES,
    DAY,
    App,
    End,
    Harness,
    Root,
    Run,
    Runtime,
    Start,
    TurnEnd,
    exclusive,
    plural,
    run_phases,
    say,
    take_request,
)
from rematch_plugins.authoring.enforce import stage_hook
from rematch_plugins.counting.outcomes import Outcomes
from rematch_plugins.kit.options import finish
from rematch_plugins.kit.terminal import say_wrapped
from rematch_plugins.reflection.lessons.store import Lessons
from rematch_plugins.reports.rates import MEANINGS
from rematch_plugins.reports.report.command import write_own_page
from rematch_plugins.setup.demo import replies, sessions
from rematch_plugins.setup.demo.sessions import (
    HARNESS,
    REPOSITORY,
    Edit,
    Step,
    as_event,
    write_transcript,
)

_DAYS_APART = 3
_HISTORY = "history"


def demo(
    app: App,
    html: Annotated[
        Path | None, Option(metavar="FILE", help="Also write the demo's report page.")
    ] = None,
) -> None:
    """Run the real loop on made-up sessions and canned model replies, in a temporary folder.

    It calls no model and touches nothing of yours.
    """
    app.plugins.get(Harness, HARNESS)
    say_wrapped(
        "",
        "This runs offline. The sessions are made up and the model's replies are canned; "
        "the checks, the hook and the counting are real.",
    )
    with (
        tempfile.TemporaryDirectory(prefix="rematch-demo-") as folder,
        App(Root(Path(folder).resolve()), app.warn) as own,
    ):
        model = {"runner": "demo", "name": replies.MODEL}
        own.save_settings({"disabled_plugins": app.policy.disabled_plugins, "model": model})
        _show_lessons(own)
        _show_hook(own)
        _show_verdicts(own)
        if html:
            write_own_page(app, own, html, "demo, on made-up sessions")
            say(f"\nThe report on these sessions is in {html}.")
    say("\nNow try your own history:\n")
    say("  rematch learn --no-model   see what you repeat, and change nothing in your agents")
    say("  rematch init               set up your agents, and learn as you work")


def _show_lessons(app: App) -> None:
    for number, steps in enumerate(sessions.EARLIER):
        days_ago = _DAYS_APART * (len(sessions.EARLIER) - number)
        write_transcript(app.root.path / _HISTORY, steps, time.time() - days_ago * DAY)
    _learn(app)
    say("\n1. Your corrections become rules, even when they are questions.", "bold")
    learned = [(lesson.entry, lesson) for lesson in Lessons(app).listed() if lesson.entry]
    for state, lesson in sorted(learned, key=lambda pair: pair[0].name, reverse=True):
        say()
        for told in lesson.tellings:
            say(f'   you:   "{told.quote}"')
        say_wrapped("   rule:  ", f"{app.library.report(state).description} ({state.name})")


def _show_hook(app: App) -> None:
    hook = stage_hook(app, app.library.find(replies.TEST_FIRST))
    app.gate.approve(hook.id, hook.current.hash)
    app.publish()
    say("\n2. A hook catches the step that was left out, before the commit.", "bold")
    say(f"\n   You approve it once, with `rematch enforce {replies.TEST_FIRST}`. Then:\n")
    for step, denial in zip(sessions.HASTY, _play(app, sessions.HASTY), strict=True):
        if isinstance(step, str):
            say(f'   you:   "{step}"')
        elif isinstance(step, Edit):
            say(f"   agent: writes {step.path}")
        else:
            say(f"   agent: {step.command}")
        if denial:
            say_wrapped("          denied: ", denial, "yellow")


def _play(app: App, steps: list[Step]) -> list[str]:
    """Give a session to the code that the hosts run. Returns each step's denial, or ""."""
    runtime = Runtime(app.root, HARNESS, strict=True)
    runtime.switched_off = False
    session = runtime.session(str(uuid.uuid4()), REPOSITORY)
    with exclusive(app):
        session.handle(Start())
        denials = [session.handle(as_event(step)).deny for step in steps]
        session.handle(TurnEnd(), End())
        # A worker would outlive the temporary folder.
        take_request(app.root)
    return denials


def _show_verdicts(app: App) -> None:
    for steps in sessions.LATER:
        _play(app, steps)
    _learn(app)
    later = plural(len(sessions.LATER), "more session")
    say(f"\n3. After {later}, the verdicts claim only what the counts show.\n", "bold")
    outcomes = Outcomes(app)
    for name in (replies.SHARED_CLIENT, replies.TEST_FIRST):
        state = app.library.find(name)
        outcome = outcomes.of(state)
        tested = plural(outcome.after.opportunities, "session")
        say(f"   {name} is {state.status}: broken in {outcome.after.mistakes} of {tested}")
        say_wrapped("     ", f"{outcome.effect}: {MEANINGS[outcome.effect]}")


def _learn(app: App) -> None:
    history = app.root.path / _HISTORY
    finish(run_phases(app, ALL_PHASES, Run(history=True, paths=[history], harness=HARNESS)))
