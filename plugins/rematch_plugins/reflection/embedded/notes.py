"""What the embedded editor noted of an entry, and whether that holds once its line is edited."""

from rematch_core.api import Json, Report
from rematch_plugins.kit.related import are_opposite, signature, split_negation
from rematch_plugins.kit.stems import stems
from rematch_plugins.reflection.embedded.proposals import LONGEST_LINE
from rematch_plugins.reflection.embedded.rules import rule_in
from rematch_plugins.reflection.lineage import meaning_of

#: The key under `ext` in entry.json that says what an entry is about.
NOTES = "embedded"


def notes_of(report: Report) -> Json:
    """An edited line is read again, since it may have become another rule."""
    notes: Json = report.ext.get(NOTES, {})
    line = report.description
    is_as_written = meaning_of(report) != line
    if is_as_written or "avoid" not in notes or "exceptions" in notes:
        return notes
    if rule := rule_in(line):
        return {"use": rule.good, "avoid": rule.bad}
    named = signature(notes.get("use") or notes["avoid"]).split()
    return notes if set(named[:1]) <= set(signature(line).split()) else {}


def still_says(line: str, words: str) -> bool:
    """Whether a line that was made from `words` has only been polished or added to since."""
    if len(words) > LONGEST_LINE:
        return True
    forbids, _ = split_negation(words)
    if split_negation(line)[0] != forbids or are_opposite(line, words):
        return False
    return set(stems(words)) <= set(stems(line))
