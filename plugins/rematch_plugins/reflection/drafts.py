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


class Draft(Strict):
    name: str
    description: str
    laws: list[str] = []
    facts: list[str] = []
    lessons: list[str] = []
    details: str = ""
    transfer: bool = False
    repo_has: list[str] = []
    when: Pattern | None = None
    mistake: Pattern | None = None
    unless: Pattern | None = None

    def to_proposal(self, day: str) -> Proposal:
        """`day` dates the facts that have no date yet."""
        when: Json = _keys(self.when) | ({"repo_has": self.repo_has} if self.repo_has else {})
        mistake = _keys(self.mistake)
        unless = _keys(self.unless)
        fields = self.model_dump(
            include={"description", "laws", "lessons", "details", "transfer"}
        ) | {
            "name": slug(name_from(slug(self.name).replace("-", " "), _NAME_WORDS)) or "lesson",
            "facts": [
                fact if re.search(r"\(as_of [\d-]+\)", fact) else f"{fact} (as_of {day})"
                for fact in self.facts
            ],
            "when": when or {"always": True},
            "mistake": mistake | ({"unless": unless} if unless else {}) if mistake else None,
        }
        return validate(Proposal, fields, "The model's entry")


def _keys(pattern: Pattern | None) -> Json:
    return {key: value for key, value in plain(pattern).items() if value}
