"""What can be told of lines and lessons with no model. Shared words alone tell nothing."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from rematch_core.api import App, Json
from rematch_plugins.authoring.audit.lines import Form
from rematch_plugins.authoring.audit.written import Pair, Written
from rematch_plugins.reflection.embedded.conditions import confines
from rematch_plugins.reflection.embedded.plain_hooks import hook_for
from rematch_plugins.reflection.embedded.statements import is_harmless, statements
from rematch_plugins.reflection.lessons.records import Lesson

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])")
_COURTESY = re.compile(r"^(?:(?:no|again|please|remember|always|i said|i told you(?: to)?)\W+)+")
_LIST_MARK = re.compile(r"^\d+[.)] ")
_LEAST_LETTERS = 8

#: A sentence's letters, or the two sides of "use this, not that".
_Meaning = str | tuple[str, str]


def plain_hook(written: Written) -> Json | None:
    line = written.line
    is_confined = written.source.scope or line.lead or confines(line.heading)
    if line.form is not Form.PROSE or is_confined:
        return None
    return hook_for(line.text)


def plain_pairs(lines: Sequence[Written], lessons: Sequence[Lesson]) -> Iterator[Pair]:
    """Tellings that are a line's own sentence, or that choose between the same two things."""
    meant = defaultdict(list)
    for written in lines:
        if written.line.form is Form.PROSE and not written.line.lead:
            for meaning in _meanings(written.line.text):
                meant[meaning].append(written)
    for lesson in lessons:
        found = defaultdict(list)
        for telling in lesson.tellings:
            for meaning in _meanings(telling.quote):
                for written in meant.get(meaning, ()):
                    found[written, True].append(telling)
                if isinstance(meaning, tuple):
                    for written in meant.get((meaning[1], meaning[0]), ()):
                        if not written.source.scope:
                            found[written, False].append(telling)
        for (written, agrees), tellings in found.items():
            yield Pair(written, lesson, list(dict.fromkeys(tellings)), agrees)


def stored_pairs(app: App, lines: Sequence[Written], lessons: Sequence[Lesson]) -> Iterator[Pair]:
    """Lessons whose entry names the line that states it."""
    for lesson in lessons:
        for state in lesson.entries:
            stated = state.live and app.library.report(state, state.last_good).written
            if not stated or not (letters := _letters(_LIST_MARK.sub("", stated["text"]))):
                continue
            for written in lines:
                is_its_file = written.source.name == stated["file"]
                if is_its_file and letters in _letters(written.line.text):
                    yield Pair(written, lesson, lesson.tellings, agrees=True)


def is_surely_missing(lesson: Lesson, lines: Sequence[Written]) -> bool:
    """It was stated as a rule, and there are no instructions, or none mentions what it names."""
    if not (lesson.is_verbatim or any(telling.durable for telling in lesson.tellings)):
        return False
    if not lines:
        return True
    quotes = [telling.quote for telling in lesson.tellings]
    names = {name for quote in quotes for name in re.findall(r"`([^`\s]+)[^`]*`", quote)}
    for quote in quotes:
        for statement in statements(quote):
            if statement.whole and statement.good and statement.bad:
                names |= {statement.good.split()[0], statement.bad.split()[0]}
    text = " ".join(written.line.text for written in lines).casefold()
    return bool(names) and not any(name.casefold() in text for name in names)


def _meanings(text: str) -> set[_Meaning]:
    found: set[_Meaning] = set()
    for sentence in _SENTENCE_END.split(text.replace("**", "")):
        if is_harmless(sentence) or sentence.rstrip().endswith(("?", "？")):
            continue
        letters = _letters(_COURTESY.sub("", sentence.casefold()))
        if len(letters.encode(errors="replace")) >= _LEAST_LETTERS:
            found.add(letters)
        for statement in statements(sentence):
            if statement.whole and statement.good and statement.bad:
                found.add((statement.good.casefold(), statement.bad.casefold()))
    return found


def _letters(text: str) -> str:
    return re.sub(r"\W", "", text.casefold())
