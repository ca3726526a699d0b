"""Showing one thing that waits, and doing what the user's key says."""

import typer

from rematch_core.api import (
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
    say,
    visible,
)
from rematch_plugins.kit.terminal import day, describe_standing, say_wrapped
from rematch_plugins.library.diffs import entry_diff, pending_diff, say_diff, say_pending
from rematch_plugins.library.keys import SKIP, approve_shown, ask_key, decline
from rematch_plugins.library.review.corrections import (
    Correction,
    adopt,
    dismiss,
    draft,
    exchange_of,
)
from rematch_plugins.library.review.queue import kind_of
from rematch_plugins.reports.backtest import summary

_QUOTES = 2
_CALLS = 2
_QUOTE_LENGTH = 600
_REWORD = "What should the agent do? (Enter goes back)"


def decide_entry(app: App, entry_id: str) -> bool:
    """Returns whether the user decided.

    After an edit, the entry is shown again as it then stands.
    """
    decided = False
    while kind_of(state := app.library.get(entry_id)):
        _show_entry(app, state)
        key = ask_key(_choices(state))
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
    say(f"{state.name} ({state.branch}) is not working: {state.cause}.\n  {visible(description)}")
    _show_quotes(app, state)
    key = ask_key({"p": "pin it anyway", "f": "put it into the main prompt", "d": "drop it"})
    if key == "d":
        say(describe_standing(app.gate.change(state.id, "retire", "user", Reason.NOT_WORKING)))
    elif key != SKIP:
        _run(app, "library pin" if key == "p" else "library fragment", state.id)
        decide_entry(app, state.id)
    return key != SKIP


def decide_correction(app: App, correction: Correction) -> bool:
    exchange = exchange_of(app, correction.said[0])
    own_words = exchange.input.rule or exchange.input.text
    edit = draft(app, exchange, correction.branches[0], own_words)
    _show_correction(app, correction, exchange, edit)
    choices = ({"a": "adopt"} if edit else {}) | {"r": "reword and adopt", "d": "dismiss"}
    while (key := ask_key(choices)) in ("a", "r"):
        words = own_words if key == "a" else typer.prompt(_REWORD, "", show_default=False).strip()
        try:
            states = adopt(app, correction, words, reworded=key == "r") if words else []
        except RematchError as error:
            app.warn(str(error))
            continue
        for state in states:
            say(f"Adopted. {describe_standing(state)}")
            decide_entry(app, state.id)
        if states:
            return True
    if key == "d":
        dismiss(app, correction)
        say("Dismissed.")
    return key == "d"


def _show_correction(
    app: App, correction: Correction, exchange: Exchange, edit: Edit | None
) -> None:
    times = len(correction.said)
    where = ", ".join(branch.rpartition("-")[0] or branch for branch in correction.branches)
    often = f"{times} times, last " if times > 1 else ""
    say(f"In {where}, {often}on {day(exchange.input.at)}:")
    for call in exchange.before[-_CALLS:]:
        say(
            "  The agent: "
            f"{visible(one_line(call.command or ' '.join([call.tool, *call.paths]), 100))}"
        )
    say_wrapped("  You: ", visible(one_line(exchange.input.text, _QUOTE_LENGTH)), "yellow")
    if edit is None:
        say("As it stands this cannot be a rule: it is too long, or a later one says the opposite.")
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
        _show_backtest(app, entry, correction.branches[0])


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
    say(f"{state.name} ({state.branch}, id {state.id}) cannot be offered until this is fixed:")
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
