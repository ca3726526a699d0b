import tempfile
from pathlib import Path
from typing import Annotated

from typer import Option

from rematch_core.api import (
    ALL_PHASES,
    App,
    Harness,
    Root,
    Run,
    Runtime,
    plural,
    run_phases,
    say,
    tally,
)
from rematch_plugins.counting.outcomes import Outcomes
from rematch_plugins.kit.options import finish
from rematch_plugins.reflection.outcome import say_outcome
from rematch_plugins.reports.report.command import write_own_page

_SESSIONS = Path(__file__).with_name("demo_sessions")
#: The host that the sessions were recorded in, on a scripted model.
_HARNESS = "claude-code"
_REPOSITORY = "/demo/shop"


def demo(
    app: App,
    html: Annotated[
        Path | None, Option(metavar="FILE", help="Also write the demo's report page.")
    ] = None,
) -> None:
    """Run the real loop on bundled sessions, in a temporary root.

    It calls no model and touches nothing of yours.
    """
    app.plugins.get(Harness, _HARNESS)
    with (
        tempfile.TemporaryDirectory(prefix="rematch-demo-") as folder,
        App(Root(Path(folder).resolve()), app.warn) as own,
    ):
        own.save_settings({"disabled_plugins": app.policy.disabled_plugins})
        say("1. rematch reads three sessions in which the user corrected the agent.\n")
        say_outcome(own, _learn(own, _SESSIONS / "before"), {})

        session = Runtime(own.root, _HARNESS).session("demo", _REPOSITORY)
        say("\n2. The next session in shop, and in no other repository, is told:\n")
        say(
            "\n".join(
                f"  {line}"
                for line in session.briefing().replace(str(own.root.path), "...").splitlines()
            )
        )

        later = own.root.path / "later"
        later.mkdir()
        for recorded in (_SESSIONS / "after").iterdir():
            text = recorded.read_text(encoding="utf-8")
            # The recordings show what was offered, and an entry gets a new id in every root.
            for entry in session.entries:
                text = text.replace(f"REVISION/{entry.name}", entry.folder)
            (later / recorded.name).write_text(text, encoding="utf-8")
        run = _learn(own, later)
        say(
            f"\n3. {plural(run.tally['sessions'], 'more session')} in shop add packages, "
            "and the counters decide:\n"
        )
        for state in own.library.entries():
            counters = ", ".join(
                f"{count} {name}" for name, count in tally(own.votes.of(state)).items()
            )
            effect = Outcomes(own).of(state).effect
            say(f"  {state.name} is {state.status}: {counters}; effect: {effect}")
        if html:
            write_own_page(app, own, html, "demo, on scripted sessions")
            say(f"\n4. The report on these sessions is in {html}.")
    say("\nThese sessions were scripted, to show the mechanism. Now try your own:\n")
    say(
        "  rematch learn --no-model   find the corrections in your history, "
        "and change nothing in your agents"
    )
    say("  rematch init               set up your agents, to learn and apply them as you work")


def _learn(app: App, history: Path) -> Run:
    run = run_phases(
        app, ALL_PHASES, Run(history=True, paths=[history], harness=_HARNESS, use_model=False)
    )
    finish(run)
    return run
