"""Retrieval's work on each entry, done when it is published and not in a session."""

import hashlib
from collections import Counter

from rematch_core.api import Entry, Json
from rematch_plugins.kit.stems import stems
from rematch_plugins.kit.units import units_of


def index_entry(entry: Entry) -> list[Json]:
    return [
        {
            "key": hashlib.sha256(f"{entry.name}\n{unit.text}".encode()).hexdigest()[:16],
            "source": entry.name if unit.heading else f"{entry.name}/{unit.file}",
            "text": unit.text,
            "stems": Counter(stems(unit.text)),
        }
        for unit in units_of(entry)
    ]
