"""An edit on disk that changes a rule's line, and leaves the predicates of the old line."""

from rematch_core.base.files import Json, pretty_json, write_atomic
from rematch_core.base.parse import parse_object
from rematch_core.declarations import load_target
from rematch_core.entries.entry import SPEC, Entry
from rematch_core.entries.state import EntryState
from rematch_core.parts import Parts
from rematch_core.store.library import Report


def refit_folder(parts: Parts, state: EntryState, entry: Entry, report: Report) -> bool:
    """Give the folder predicates that fit its new line. Returns whether it changed.

    They are then taken in as part of the user's edit, so one undo reverses both.
    """
    earlier = state.last_good if state.current.findings else state.current.hash
    if report.findings or entry.spec.kind != "skill" or not earlier:
        return False
    before = parts.library.report(state, earlier)
    predicates = _predicates(report)
    if before.description == report.description or _predicates(before) != predicates:
        return False
    fitted = predicates
    if parts.plugins.providers("refit"):
        with parts.warning_on_failure(f"The predicates of {state.name} may not fit its new line"):
            refit = load_target(parts.chosen("refit").target)
            fitted = refit(predicates, before.description, report.description)
    if fitted == predicates:
        return False
    old = entry.files.get(SPEC, b"{}")
    rest = {key: value for key, value in parse_object(old, SPEC).items() if key not in predicates}
    new = pretty_json(rest | fitted).encode()
    write_atomic(parts.library.path(state) / SPEC, new, 0o644)
    return new != old


def _predicates(report: Report) -> Json:
    found = {"when": report.when, "mistake": report.mistake, "omission": report.omission}
    return {key: value for key, value in found.items() if value}
