"""Corrections, grouped by how often the user has had to make them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from rematch_core.api import App, Input, Redirect, Schema
from rematch_plugins.kit.related import related, signature
from rematch_plugins.kit.stems import stems

#: A longer prompt is mostly a task or a paste, and only this much of it is kept here.
LONG_PROMPT = 400

#: A copy of each redirect's opening words, so that grouping need not read every trace again.
_WORDINGS = Schema(
    "wordings", [["CREATE TABLE wordings (record TEXT PRIMARY KEY, session TEXT, text TEXT)"]]
)


def wordings(app: App, redirects: Sequence[Redirect]) -> dict[str, str]:
    """The first `LONG_PROMPT` characters of each redirect, by its record."""
    app.store.ensure(_WORDINGS)
    texts: dict[str, str] = dict(app.store.execute("SELECT record, text FROM wordings").fetchall())
    missing = defaultdict(list)
    for redirect in redirects:
        if redirect.record not in texts:
            missing[redirect.session].append(redirect.record)
    for key, records in missing.items():
        # Under the write lock, so that words that are being forgotten just now are not stored
        # again.
        with app.store.transaction():
            typed = {
                record.id: record.text
                for record in app.traces.read(key)
                if isinstance(record, Input)
            }
            for record in records:
                texts[record] = (
                    typed.get(record, "")[:LONG_PROMPT].encode(errors="replace").decode()
                )
                if texts[record]:
                    app.store.put("wordings", record=record, session=key, text=texts[record])
    return texts


def repeated(
    app: App, redirects: Sequence[Redirect], texts: Mapping[str, str]
) -> list[list[Redirect]]:
    """Groups of two or more that have one lesson or nearly one wording, the largest
    first, each newest first.
    """
    by_key = defaultdict(list)
    for redirect in redirects:
        text = texts[redirect.record]
        # "No" and "undo that" are said often, and each time about something else.
        if redirect.lesson or (len(text) < LONG_PROMPT and len(set(stems(text))) > 1):
            by_key[redirect.lesson or signature(text)].append(redirect)
    groups = sorted(by_key.values(), key=lambda group: (not group[0].lesson, -len(group)))
    leads = [texts[group[0].record] for group in groups]
    # A group joins only one whose own lead is like it, so that a chain of small differences does
    # not become one group.
    for position, neighbours in enumerate(related(app, leads, leads, close=True)):
        for other in neighbours:
            ours = groups[other]
            theirs = groups[position]
            if (
                other < position
                and ours
                and not _differ(ours, theirs, leads[other], leads[position])
            ):
                ours += theirs
                theirs.clear()
                break
    found = [sorted(group, key=lambda redirect: -redirect.at) for group in groups if len(group) > 1]
    return sorted(found, key=len, reverse=True)


def _differ(ours: list[Redirect], theirs: list[Redirect], our_text: str, their_text: str) -> bool:
    """Whether an editor has told them apart, or two words have changed sides, as in "A, not B"."""
    if theirs[0].lesson and any(r.lesson and r.branch == theirs[0].branch for r in ours):
        return True
    first = signature(our_text).split()
    second = signature(their_text).split()
    first, second = (
        [word for word in first if word in second],
        [word for word in second if word in first],
    )
    if sorted(first) != sorted(second):
        return False
    moved = [at for at, word in enumerate(first) if word != second[at]]
    return len(moved) == 2 and moved[1] - moved[0] > 1
