"""The editor's reply.

It has no score, status or approval field, and one that carries any is invalid.
"""

from typing import Literal

from rematch_core.api import Strict
from rematch_plugins.reflection.drafts import Draft


class Quote(Strict):
    id: int
    words: str


class Reply(Strict):
    action: Literal["add", "amend", "supersede", "repeat", "nothing"]
    target: str | None = None
    quotes: list[Quote] = []
    entry: Draft | None = None
    offending: str | None = None
    corrected: str | None = None
