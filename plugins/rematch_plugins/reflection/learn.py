"""`rematch learn`: the whole loop over the user's history."""

import sys
from functools import partial

import typer

from rematch_core.api import (
    App,
    Router,
    Run,
    exclusive,
    one_line,
    require_user,
    run_phases,
    say,
    say_json,
)
from rematch_plugins.kit.options import (
    AsJson,
    HarnessName,
    HistoryPaths,
    NoModel,
    SkipProfiles,
    Yes,
    finish,
    history_run,
)
from rematch_plugins.reflection.estimate import Consent, agree_on_cost
from rematch_plugins.reflection.lessons.store import Lessons
from rematch_plugins.reflection.outcome import outcome_json, say_outcome, statuses
from rematch_plugins.reflection.reflect.backlog import ON_NEWS
from rematch_plugins.reflection.reflect.hear import hear_sessions

_FIRST_LESSONS = 6


def learn(
    app: App,
    paths: HistoryPaths = None,
    no_model: NoModel = False,
    harness: HarnessName = None,
    skip_profiles: SkipProfiles = None,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Find what you keep telling your agent, in the hosts' history or the given files.

    In a terminal it says what a model would cost, and asks. With a yes it finishes the history
    now, past the daily cap. After Ctrl-C, run it again and it goes on where it stopped.
    """
    run = history_run(app, paths, harness, skip_profiles)
    run.use_model = not no_model
    if yes and run.use_model:
        require_user(app, "learn --yes", app.installed_harnesses())
    before = statuses(app)
    run_phases(app, ["import"], run)
    if run.use_model and (yes or not as_json):
        _settle_cost(app, run, _consent(yes=yes), quiet=as_json)
    read_history(app, run, quiet=as_json)
    if as_json:
        say_json(outcome_json(app, run, before))
    else:
        say_outcome(app, run, before)
    finish(run)


def _consent(*, yes: bool) -> Consent:
    if yes:
        return Consent.GIVEN
    return Consent.TO_ASK if sys.stdin.isatty() else Consent.ABSENT


def _settle_cost(app: App, run: Run, consent: Consent, *, quiet: bool) -> None:
    with_prompts = [one for one in app.sessions.recent() if one.prompts or one.commands]
    if consent is Consent.TO_ASK:
        Router(app).ask_about_history(with_prompts, typer.confirm)
    elif consent is Consent.GIVEN:
        Router(app).agree_to_history(with_prompts)
    with exclusive(app):
        hear_sessions(app, run)
    agree_on_cost(app, run, consent, quiet=quiet)


def read_history(app: App, run: Run, *, quiet: bool = False) -> None:
    """The phases after import, once the cost is settled."""
    if not quiet:
        run.options[ON_NEWS] = partial(_say_first_lessons, app, set())
    run_phases(app, ["reflect", "count", "maintain"], run)


def _say_first_lessons(app: App, shown: set[str]) -> None:
    if len(shown) >= _FIRST_LESSONS:
        return
    for lesson in Lessons(app).maybe_ripe():
        is_news = lesson.id not in shown and lesson.is_ripe and not lesson.entries
        if is_news and lesson.is_typed and len(shown) < _FIRST_LESSONS:
            shown.add(lesson.id)
            say(f"  Found: {one_line(lesson.gist, 110)}")
