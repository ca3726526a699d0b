"""Changing a skill's text in the light of the evidence: by a model's small edits, or with the
user's own words.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

from markdown_it import MarkdownIt
from pydantic import Field

from rematch_core.api import (
    SKILL,
    App,
    Asker,
    Entry,
    Evidence,
    Finding,
    Json,
    RematchError,
    Strict,
    check_quote,
    clip,
    render_document,
)
from rematch_plugins.authoring.improve.evidence import Case
from rematch_plugins.kit.excerpts import describe_call, without_empty
from rematch_plugins.kit.prompts import read_prompt
from rematch_plugins.kit.stems import stems
from rematch_plugins.kit.units import INDEX, LONGEST_UNIT
from rematch_plugins.reflection.retry import draft_one


class Replacement(Strict):
    file: str
    old: str = Field(min_length=1)
    new: str


class Lesson(Strict):
    text: str = Field(min_length=1, max_length=400)
    id: int
    words: str


class Reply(Strict):
    description: str | None = Field(default=None, max_length=1024)
    replacements: list[Replacement] = []
    lessons: list[Lesson] = []


VERSION = "improve-1"
PROMPT = read_prompt(__package__, VERSION, Reply)
_UNITS_SHOWN = 3
_LESSONS = 3
_LESSON_LENGTH = 200


def with_own_words(entry: Entry, case: Case) -> Entry:
    """Only short corrections that are known to last are fit to stand in a skill as they
    were typed.
    """
    said = [
        " ".join(c.text.split())
        for c in case.corrections
        if c.lasting and 0 < len(c.text) <= _LESSON_LENGTH
    ]
    new = [text for text in dict.fromkeys(said) if text not in entry.text(SKILL)]
    return _rewritten(
        entry, {}, entry.description, [f'The user had to say: "{text}"' for text in new[:_LESSONS]]
    )


def by_model(
    app: App, asker: Asker, entry: Entry, case: Case, lint: Callable[[Entry], list[Finding]]
) -> Entry:
    """A revision may keep the findings that `entry` has, and add none."""

    def may_send(evidence: Evidence) -> bool:
        session = app.sessions.get(evidence.session)
        return bool(session and asker.models.may_send(session, asker.route))

    corrections = [correction for correction in case.corrections if may_send(correction.evidence)]
    data: Json = {
        "description": entry.description,
        "files": _shown(entry, " ".join(correction.text for correction in corrections)),
        "corrections": [
            {"id": n, "user": clip(c.text, 800), "tied": c.tied}
            for n, c in enumerate(corrections, 1)
        ],
        "mistakes": [
            describe_call(call, 200) for evidence, call in case.calls if may_send(evidence)
        ],
    }
    before = Counter(finding.rule for finding in lint(entry))

    def ask(_refused: Entry | None, findings: Sequence[str]) -> Entry:
        question = without_empty(data | {"findings": list(findings[:10])})
        return asker.ask(PROMPT, question, partial(_apply, entry, data))

    def new_findings(revised: Entry) -> list[str]:
        findings = lint(revised)
        added = Counter(finding.rule for finding in findings) - before
        return [str(finding) for finding in findings if finding.rule in added]

    revised, findings = draft_one(ask, new_findings)
    if findings:
        raise RematchError(f"The model's revision was refused twice: {findings[0]}")
    return revised


def _shown(entry: Entry, subject: str) -> dict[str, str]:
    wanted = set(stems(subject))
    units = [
        path for path in entry.units if path != INDEX and len(entry.files[path]) <= LONGEST_UNIT
    ]
    units.sort(key=lambda path: -len(wanted.intersection(stems(entry.text(path)))))
    return {SKILL: entry.document().body} | {
        path: entry.text(path) for path in units[:_UNITS_SHOWN]
    }


def _apply(entry: Entry, data: Json, reply: Reply) -> Entry:
    texts = dict(data["files"])
    said = {item["id"]: item["user"] for item in data["corrections"]}
    for change in reply.replacements:
        if texts.get(change.file, "").count(change.old) != 1:
            raise RematchError(
                "The model's reply would replace text that does not stand once in "
                "what it was shown."
            )
        texts[change.file] = texts[change.file].replace(change.old, change.new)
    for lesson in reply.lessons:
        check_quote(lesson.words, said.get(lesson.id, ""))
    changed = {path: text for path, text in texts.items() if text != data["files"][path]}
    description = " ".join((reply.description or "").split()) or entry.description
    return _rewritten(
        entry, changed, description, [" ".join(lesson.text.split()) for lesson in reply.lessons]
    )


def _rewritten(
    entry: Entry, texts: dict[str, str], description: str, lessons: Sequence[str]
) -> Entry:
    if not texts and not lessons and description == entry.description:
        return entry
    body = _with_lessons(texts.get(SKILL, entry.document().body), lessons)
    texts = texts | {SKILL: render_document({"name": entry.name, "description": description}, body)}
    return Entry(
        entry.name,
        {**entry.files, **{path: text.encode(errors="replace") for path, text in texts.items()}},
    )


def _with_lessons(body: str, lessons: Sequence[str]) -> str:
    if not lessons:
        return body
    items = "".join(f"- {lesson}\n" for lesson in lessons)
    if heading := re.search(r"^## Lessons\n+", body, re.MULTILINE):
        return body[: heading.end()] + items + body[heading.end() :]
    appended = f"{body.rstrip()}\n\n## Lessons\n{items}"
    # A fence that never closes would swallow them.
    if MarkdownIt().parse(appended)[-1].type != "fence":
        return appended
    return f"## Lessons\n{items}\n{body}"
