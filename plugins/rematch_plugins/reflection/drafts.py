"""An entry as a model writes it.

It has no score, status or approval field, and one that carries any is invalid.
"""

import re

from rematch_core.api import Json, Proposal, Strict, name_from, plain, slug, validate

_NAME_WORDS = 12


class Pattern(Strict):
    """A matcher without nesting or free keys, which not every provider's schemas can express."""

    tool: str | None = None
    command: str | None = None
    path: str | None = None
    content: str | None = None


class Omission(Strict):
    after: Pattern | None = None
    expect: Pattern | None = None
    before: Pattern | None = None


class Predicates(Strict):
    when: Pattern | None = None
    mistake: Pattern | None = None
    unless: Pattern | None = None
    omission: Omission | None = None

    def proposal(self, name: str, fields: Json, repo_has: list[str] | None = None) -> Proposal:
        when = _keys(self.when)
        if repo_has:
            when["repo_has"] = repo_has
        fields = fields | {"name": _checked(name), "when": when or {"always": True}}
        if mistake := _keys(self.mistake):
            unless = _keys(self.unless)
            fields["mistake"] = mistake | {"unless": unless} if unless else mistake
        omission = {key: _keys(pattern) for key, pattern in self.omission or () if _keys(pattern)}
        if "expect" in omission:
            fields["omission"] = omission
        return validate(Proposal, fields, "The model's entry")


class Draft(Predicates):
    name: str
    description: str
    laws: list[str] = []
    facts: list[str] = []
    lessons: list[str] = []
    details: str = ""
    transfer: bool = False
    repo_has: list[str] = []

    def to_proposal(self, day: str) -> Proposal:
        """`day` dates the facts that have no date yet."""
        fields = self.model_dump(include={"description", "laws", "lessons", "details", "transfer"})
        fields["facts"] = [_dated(fact, day) for fact in self.facts]
        return self.proposal(self.name, fields, self.repo_has)


def _checked(name: str) -> str:
    return slug(name_from(slug(name).replace("-", " "), _NAME_WORDS)) or "lesson"


def _dated(fact: str, day: str) -> str:
    return fact if re.search(r"\(as_of [\d-]+\)", fact) else f"{fact} (as_of {day})"


def _keys(pattern: Pattern | None) -> Json:
    return {key: value for key, value in plain(pattern).items() if value}
