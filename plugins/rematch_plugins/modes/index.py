"""Retrieval's work on each entry, done when it is published and not in a session."""

import hashlib
from collections import Counter

from rematch_core.api import Entry, Json, one_line
from rematch_plugins.kit.stems import stems, word_count
from rematch_plugins.kit.units import LONGEST_UNIT, SECTION, Unit, units_of

#: A part's own heading says what it is about, so its words count this many times more.
_HEADING_WEIGHT = 2
#: A file with no more different words than this says one thing, as a law, fact or lesson does.
_SHORT = 15


def index_entry(entry: Entry) -> list[Json]:
    """A unit that only repeats the trigger line is left out: the offer has given it."""
    line = " ".join(entry.description.split())
    units = [unit for unit in units_of(entry) if " ".join(unit.text.split()) not in line]
    return [_indexed(entry, unit) for unit in units]


def _indexed(entry: Entry, unit: Unit) -> Json:
    found = _stems(unit)
    return {
        "key": hashlib.sha256(f"{entry.name}\n{unit.text}".encode()).hexdigest()[:16],
        "source": entry.name if unit.heading else f"{entry.name}/{unit.file}",
        "text": _deliverable(unit),
        "stems": found,
        "long": not unit.heading and word_count(found) > _SHORT,
    }


def _stems(unit: Unit) -> Counter[str]:
    # People type "github" for "GitHub", which is otherwise two words.
    words = Counter(stems(unit.text)) | Counter(stems(unit.text.lower()))
    return words + Counter(_HEADING_WEIGHT * stems(_title(unit)))


def _title(unit: Unit) -> str:
    first = unit.text.partition("\n")[0]
    return first.removeprefix(SECTION).rpartition(" > ")[2] if first.startswith(SECTION) else ""


def _deliverable(unit: Unit) -> str:
    if len(unit.text.encode()) <= LONGEST_UNIT:
        return unit.text
    return (
        f"{one_line(unit.text, 200)}\nThis is too long to give here. "
        f"Read {unit.file} in that skill's folder."
    )
