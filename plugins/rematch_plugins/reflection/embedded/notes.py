"""What the embedded editor noted of an entry, and whether that holds once its line is edited."""

from functools import lru_cache

from rematch_core.api import EntryState, Json, Origin, Report
from rematch_plugins.kit.related import are_opposite, signature, split_negation
from rematch_plugins.kit.stems import stems
from rematch_plugins.reflection.embedded.proposals import LONGEST_LINE
from rematch_plugins.reflection.embedded.rules import rule_in
from rematch_plugins.reflection.everywhere import without_everywhere
from rematch_plugins.reflection.lineage import digest_of, meaning_of

#: The key under `ext` in entry.json that says what an entry is about.
NOTES = "embedded"
#: Every pass reads the whole library's lines.
_LINES_KEPT = 4096


def notes_of(state: EntryState, report: Report) -> Json:
    """A line is read again if it has been edited, or came without notes from elsewhere."""
    notes: Json = report.ext.get(NOTES, {})
    line = report.description
    if not notes and state.made_by is Origin.EMBEDDED:
        return _read(line) or {"text": digest_of(line)}
    if not notes and state.made_by is Origin.TEAM and state.live:
        return _read(line)
    is_as_written = meaning_of(report) != line
    if is_as_written or "avoid" not in notes or "exceptions" in notes:
        return notes
    if read := _read(line):
        return read
    named = signature(notes.get("use") or notes["avoid"]).split()
    return notes if set(named[:1]) <= set(signature(line).split()) else {}


def plainly(line: str) -> str:
    """One wording for all that state the same rule. Any other line stays as it is."""
    read = _read(line)
    return f"use {read['use']}, never {read['avoid']}" if read.get("use") else line


def halves(line: str) -> list[str]:
    """The two orders in "use A, not B". Any other line has none."""
    read = _read(line)
    return [f"use {read['use']}", f"never use {read['avoid']}"] if read.get("use") else []


@lru_cache(_LINES_KEPT)
def _read(line: str) -> Json:
    rule = rule_in(without_everywhere(line))
    return {"use": rule.good, "avoid": rule.bad} if rule else {}


def still_says(line: str, words: str) -> bool:
    """Whether a line that was made from `words` has only been polished or added to since."""
    if len(words) > LONGEST_LINE:
        return True
    forbids, _ = split_negation(words)
    if split_negation(line)[0] != forbids or are_opposite(line, words):
        return False
    return set(stems(words)) <= set(stems(line))
