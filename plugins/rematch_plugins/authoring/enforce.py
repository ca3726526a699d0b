"""`rematch enforce`: a hook from a lesson, a sentence, or a line of an instruction file."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument

from rematch_core.api import (
    ACTIVE,
    SKILL,
    SPEC,
    App,
    EntryState,
    Evidence,
    Json,
    Origin,
    Reason,
    Refused,
    RematchError,
    one_line,
    parse_object,
    say,
    visible,
)
from rematch_plugins.authoring.audit.lines import Line
from rematch_plugins.authoring.audit.readings import Readings
from rematch_plugins.authoring.audit.sources import Source
from rematch_plugins.kit.options import BranchName, NoModel, Yes, confirm, resolve_branch
from rematch_plugins.kit.terminal import describe_standing
from rematch_plugins.kit.variants import replace_spec
from rematch_plugins.library.diffs import say_pending
from rematch_plugins.library.outdated_hooks import retire_outdated_hooks_of
from rematch_plugins.modes.enforcement import hook_against, hook_entry, predicates_for
from rematch_plugins.reflection.create_from_words import check_words, from_words
from rematch_plugins.reflection.embedded.conditions import confines
from rematch_plugins.reflection.embedded.plain_hooks import hook_for
from rematch_plugins.reflection.hooks import hooks_of
from rematch_plugins.reports.backtest import summary

_PLACE = re.compile(r"(?P<file>.+):(?P<line>\d{1,9})")
_NAME = re.compile(r"[\w./-]+", re.ASCII)
_FILE_LIMIT = 2_000_000


def enforce(
    app: App,
    subject: Annotated[
        str,
        Argument(
            metavar="ID|TEXT|FILE:LINE",
            help="A lesson, a rule in your words, or a line of an instruction file.",
        ),
    ],
    branch: BranchName = None,
    no_model: NoModel = False,
    yes: Yes = False,
) -> None:
    """Turn a rule into a hook, show what it would have done in your history, and ask.

    A sentence or a line first becomes a lesson, as with `rematch create`.
    """
    app.gate.refresh()
    place = _PLACE.fullmatch(subject)
    if place and (Path(place["file"]).is_file() or _NAME.fullmatch(place["file"])):
        file = Path(place["file"]).resolve()
        project = app.projects.find(str(file.parent))
        source = Source(file, _read(file), (), name=project.relative(str(file)))
        line = _line_at(source, int(place["line"]))
        keys: Json = {"written": {"file": source.name, "text": line.text}}
        if shown := Readings(app).get(file, line.text):
            keys |= predicates_for(shown)
        words = _words(source, line)
        where = resolve_branch(app, branch) if branch else project.branch
        lesson = _new_lesson(app, words, where, not (no_model or shown), keys)
    elif _NAME.fullmatch(subject):
        lesson = app.library.find(subject)
    else:
        lesson = _new_lesson(app, subject, resolve_branch(app, branch), not no_model, {})
    hook = stage_hook(app, lesson)
    if not hook.current.sound:
        raise Refused(hook.name, app.library.report(hook).findings)
    if not hook.pending:
        say(f"{lesson.name} is enforced already, by {hook.name}.")
        return
    say_pending(app, hook)
    say("\n".join(["", *map(visible, summary(app, app.library.content(hook), hook.branch)), ""]))
    confirm(f"Approve {hook.name}?", yes=yes)
    say(f"Approved. {describe_standing(app.gate.approve(hook.id, hook.current.hash))}")


def _read(file: Path) -> str:
    if not file.is_file():
        raise RematchError(f"{file} is not a file.")
    if file.stat().st_size > _FILE_LIMIT:
        raise RematchError(f"{file} is over {_FILE_LIMIT:,} bytes, so it is no instruction file.")
    return file.read_text(encoding="utf-8-sig", errors="replace")


def _line_at(source: Source, number: int) -> Line:
    """The line, with those that carry it on."""
    file = source.path
    end = source.text.removesuffix("\n").count("\n") + 1
    if not 1 <= number <= end:
        raise RematchError(f"{file} has no line {number}: it ends at line {end}.")
    for line in source.lines:
        if line.number <= number <= line.last:
            return line
    raise RematchError(f"Line {number} of {file} is empty, or is commented out.")


def _words(source: Source, line: Line) -> str:
    """The lesson is offered in the whole repository, so it must say where the line holds."""
    parts = [f"In {source.scope}:"] if source.scope else []
    if source.path.name == SKILL:
        parts.append(f'In the skill "{source.path.parent.name}":')
    if confines(line.heading):
        parts.append(f'Under "{line.heading}":')
    return " ".join([*parts, line.lead, line.text]).replace("**", "")


def _new_lesson(app: App, text: str, branch: str, use_model: bool, keys: Json) -> EntryState:
    """The lesson that the words give. A new one is not kept unless a hook can enforce it.

    `keys` go into a new one's entry.json: its line, and the predicates that `audit` showed for it.
    """
    words = check_words(text)
    earlier = {state.id: state.status for state in app.library.entries()}
    evidence = app.sessions.record_request(words, branch)
    try:
        state = from_words(
            app, words, evidence, branch, use_model=use_model, hold=False, stay=bool(keys)
        )
    except RematchError:
        app.sessions.erase(evidence.session)
        raise
    if keys and state.id not in earlier:
        entry = app.library.content(state)
        spec = parse_object(entry.files[SPEC], SPEC) | keys
        if "omission" in keys:
            spec.pop("mistake", None)
        entry = replace_spec(entry, spec)
        state = app.gate.amend(state.id, entry, [evidence], actor="user")
    others = {other.id: other.status for other in app.library.entries() if other.id != state.id}
    if others == earlier and _hook_of(app, state) is None:
        app.gate.erase(state.id)
        app.sessions.erase(evidence.session)
        raise RematchError(f"{_cannot_enforce(repr(one_line(words, 200)))} Nothing was stored.")
    return state


def _hook_of(app: App, lesson: EntryState) -> Json | None:
    """By its predicates, or else by what its line plainly names."""
    report = app.library.report(lesson, lesson.last_good)
    hook = hook_against(report.when, report.mistake, report.omission)
    return hook or hook_for(report.description)


def _cannot_enforce(what: str) -> str:
    return (
        f"No hook can enforce {what}: its words do not say plainly which call is wrong, or must "
        "be made. Give `rematch enforce` a sentence with no condition, in single quotes, such as "
        "'never run `git push --force`', 'never edit `dist/`' or "
        "'run `make check` before committing'."
    )


def stage_hook(app: App, lesson: EntryState) -> EntryState:
    if lesson.kind != "skill":
        raise RematchError(f"{lesson.name} is no lesson. See `rematch library show {lesson.name}`.")
    if lesson.standing not in (*ACTIVE, "failed"):
        raise RematchError(f"{lesson.name} is {lesson.status}, so there is nothing to enforce.")
    retire_outdated_hooks_of(app, lesson)
    known = sorted(hooks_of(app, lesson), key=lambda hook: hook.standing not in ACTIVE)
    if known and known[0].standing in ACTIVE:
        return known[0]
    hook = _hook_of(app, lesson)
    if hook is None:
        raise RematchError(_cannot_enforce(lesson.name))
    report = app.library.report(lesson, lesson.last_good)
    entry = hook_entry(lesson.name, report.description, report.when, hook)
    if known and not known[0].approved and known[0].current.hash == entry.revision:
        return app.gate.change(known[0].id, "revive", "user", Reason.CREATED_AGAIN)
    request = app.sessions.record_request(f"enforce {lesson.name}", lesson.branch)
    if not (report.mistake or report.omission):
        _add_predicates(app, lesson, hook, request)
    origin = Origin.ESCALATION.of(lesson.id)
    return app.gate.stage(entry, lesson.branch, origin, [request], hold=True)


def _add_predicates(app: App, lesson: EntryState, hook: Json, request: Evidence) -> None:
    """So that the lesson is counted and reminded by the calls that its hook acts on.

    An approval is for exact content, so a lesson that has or needs one is left as it is.
    """
    if lesson.pinned or lesson.approved or lesson.pending or not lesson.live:
        return
    entry = app.library.content(lesson)
    spec = parse_object(entry.files[SPEC], SPEC) | predicates_for(hook)
    entry = replace_spec(entry, spec)
    # Lint refuses a mistake that is the same as `when`. The hook serves all the same.
    with suppress(Refused):
        app.gate.amend(lesson.id, entry, [request])
