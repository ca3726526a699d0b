"""Showing one thing that waits, and doing what the user's key says."""

import typer

from rematch_core.api import (
    ACTIVE,
    FRAGMENT,
    OWN_HARNESS,
    App,
    Command,
    Edit,
    Entry,
    EntryState,
    Exchange,
    Reason,
    RematchError,
    load_target,
    one_line,
    repository_name,
    say,
    visible,
)
from rematch_plugins.kit.terminal import day, describe_standing, say_wrapped
from rematch_plugins.library.diffs import entry_diff, pending_diff, say_diff, say_pending
from rematch_plugins.library.keys import SKIP, approve_shown, ask_key, decline
from rematch_plugins.library.review.corrections import (
    adopt,
    dismiss,
    draft,
    exchange_of,
)
from rematch_plugins.library.review.queue import kind_of
from rematch_plugins.reflection.lessons.records import Kind, Lesson
from rematch_plugins.reflection.lessons.screen import how_often
from rematch_plugins.reflection.lessons.store import Lessons
from rematch_plugins.reports.backtest import summary

_QUOTES = 2
_CALLS = 2
_QUOTE_LENGTH = 600
_REWORD = "What should the agent do? (Enter goes back)"


class Back(Exception):
    """The user wants the previous item again."""


def _ask(choices: dict[str, str]) -> str:
    key = ask_key(choices | {"b": "back"})
    if key == "b":
        raise Back
    return key


def reconsider(app: App, entry_id: str) -> bool:
    """For an entry that the user has decided on and has come back to."""
    say(describe_standing(app.library.get(entry_id)))
    if _ask({"u": "undo that"}) == "u":
        _run(app, "library undo", entry_id)
        decide_entry(app, entry_id)
    return True


def decide_entry(app: App, entry_id: str) -> bool:
    """Returns whether the user decided.

    After an edit, the entry is shown again as it then stands.
    """
    decided = False
    while kind_of(state := app.library.get(entry_id)):
        _show_entry(app, state)
        key = _ask(_choices(state))
        if key == SKIP:
            return decided
        try:
            if key == "e":
                _run(app, "library edit", state.id, _file_to_edit(app, state))
            elif key == "u":
                _run(app, "library undo", state.id)
            elif key == "d":
                decline(app, state)
            else:
                approve_shown(app, state)
        except (RematchError, OSError) as error:
            app.warn(str(error))
        decided = kind_of(app.library.get(entry_id)) is None
        if not decided:
            say()
    return decided


def decide_failing(app: App, state: EntryState) -> bool:
    description = app.library.report(state, state.last_good).description
    say(
        f"{state.name} ({repository_name(state.branch)}) is not working: you have had to repeat it."
    )
    say(f"  {visible(description)}")
    _show_quotes(app, state)
    key = _ask({"p": "pin it anyway", "f": "put it into the main prompt", "d": "drop it"})
    if key == "d":
        say(describe_standing(app.gate.change(state.id, "retire", "user", Reason.NOT_WORKING)))
    elif key != SKIP:
        _run(app, "library pin" if key == "p" else "library fragment", state.id)
        decide_entry(app, state.id)
    return key != SKIP


def decide_lesson(app: App, lesson: Lesson) -> bool:
    stored = Lessons(app).get(lesson.id)
    if stored and stored.entry and stored.entry.standing in ACTIVE:
        return _reconsider_adopted(app, stored)
    exchange = exchange_of(app, lesson.typical)
    edit = draft(app, exchange, lesson.branches[0], lesson.gist)
    _show_lesson(app, lesson, exchange, edit)
    choices = {"a": "adopt"} if edit else {}
    choices |= {"r": "reword and adopt", "d": "dismiss"}
    while (key := _ask(choices)) in ("a", "r"):
        words = lesson.gist if key == "a" else typer.prompt(_REWORD, "", show_default=False).strip()
        try:
            states = adopt(app, lesson, words, reworded=key == "r") if words else []
        except RematchError as error:
            app.warn(str(error))
            continue
        for state in states:
            say(f"Adopted. {describe_standing(state)}")
            decide_entry(app, state.id)
        if states:
            return True
    if key == "d":
        dismiss(app, lesson)
        say("Dismissed.")
    return key == "d"


def _reconsider_adopted(app: App, lesson: Lesson) -> bool:
    adopted = [state for state in lesson.entries if state.standing in ACTIVE]
    for state in adopted:
        say(describe_standing(state))
    if _ask({"d": "drop it after all"}) == "d":
        for state in adopted:
            decline(app, state)
    return True


def _show_lesson(app: App, lesson: Lesson, exchange: Exchange, edit: Edit | None) -> None:
    where = ", ".join(map(repository_name, lesson.branches))
    say(f"In {where}, {how_often(lesson)}, last on {day(lesson.tellings[-1].at)}:")
    for call in exchange.before[-_CALLS:]:
        did = call.command or " ".join([call.tool, *call.paths])
        say(f"  The agent: {visible(one_line(did, 100))}")
    say_wrapped("  You: ", visible(one_line(exchange.input.text, _QUOTE_LENGTH)), "yellow")
    if lesson.gist != one_line(exchange.input.text, _QUOTE_LENGTH):
        say_wrapped("  As a rule: ", visible(lesson.gist), "bold")
    if lesson.kind is Kind.ROUTINE:
        say(
            "If this is how you approve work, dismiss it: as a rule, the agent would do it unasked."
        )
    if edit is None:
        say("As it stands this is no rule: it is a question, too long, or since contradicted.")
    elif edit.proposal is None:
        say(f"Adopting it adds evidence: {describe_standing(app.library.get(edit.target))}")
    elif edit.proposal.when.always and not (edit.proposal.mistake or edit.target):
        say(f"Adopting it tells every later session in {where} exactly these words.")
    else:
        entry = edit.proposal.to_entry(edit.ext)
        say(
            "Adopting it stages "
            f"this{f', in place of {app.library.get(edit.target).name}' if edit.target else ''}:"
        )
        say_diff(entry_diff(Entry(entry.name, {}), entry))
        _show_backtest(app, entry, lesson.branches[0])


def _choices(state: EntryState) -> dict[str, str]:
    choices = {}
    if state.current.sound and state.current.findings:
        choices["w"] = "waive and approve"
    elif state.current.sound:
        choices["a"] = "approve"
    choices["e"] = "edit"
    # Declining retires the whole entry, which is too much when only its amendment is unwanted.
    if state.approvals or state.fallback:
        choices["u"] = "undo the change"
    choices["d"] = "decline"
    return choices


def _show_entry(app: App, state: EntryState) -> None:
    if state.current.sound:
        say_pending(app, state)
        _show_quotes(app, state)
        _show_backtest(app, app.library.content(state), state.branch)
        return
    say_diff(pending_diff(app, state))
    say(
        f"{state.name} ({repository_name(state.branch)}, id {state.id}) "
        "cannot be offered until this is fixed:"
    )
    for finding in app.library.report(state).findings:
        say(f"  {visible(str(finding))}", "red")


def _show_quotes(app: App, state: EntryState) -> None:
    own = f"{OWN_HARNESS}/"
    typed = [item for item in state.evidence if item.human and not item.session.startswith(own)]
    for item in typed[-_QUOTES:]:
        if quote := app.traces.quote(item.session, item.record):
            say(f"You said, on {day(item.at)}: {visible(one_line(quote, 200))}")


def _show_backtest(app: App, entry: Entry, branch: str) -> None:
    try:
        lines = summary(app, entry, branch)
    except RematchError as error:
        say(f"No backtest: {error}")
    else:
        say("Backtest of " + "\n  ".join(map(visible, lines)))


def _file_to_edit(app: App, state: EntryState) -> str | None:
    """The file with the first finding, else the one that waits, else the entry's main file."""
    content = app.library.content(state)
    flagged = [finding.file for finding in app.library.report(state).findings]
    waiting = list(content.scripts)
    if "prompt" in state.pending:
        waiting.append(FRAGMENT)
    return next((path for path in flagged + waiting if path in content.files), None)


def _run(app: App, command: str, *arguments: object) -> None:
    """Other plugins' commands do the work, so a key does exactly what the command would."""
    load_target(app.plugins.get(Command, command).target)(app, *arguments)
