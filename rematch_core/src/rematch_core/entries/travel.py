"""The one table of what travels between machines.

What leaves is cut to it, and what arrives must fit it.
"""

from typing import NamedTuple

from rematch_core.entries.state import TRANSITIONS


class Keys(NamedTuple):
    """The keys of a row's data."""

    needed: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()


#: By journal event. Approvals, trials and the local gate's second looks are not here.
TRAVELS: dict[str, Keys] = {
    "staged": Keys(("name", "branch", "origin", "revision"), ("evidence",)),
    "amended": Keys(("revision",), ("evidence", "parent")),
    "edited": Keys(("revision",), ("evidence", "parent")),
    "repeated": Keys(("evidence",)),
    **{action: Keys(("standing",), ("recount",)) for action in TRANSITIONS},
    "pinned": Keys(("pinned",)),
    "moved": Keys(("name", "branch")),
    "renamed": Keys(("name",)),
    "undone": Keys(
        ("undoes",), ("revision", "parent", "name", "branch", "standing", "recount", "pinned")
    ),
    "erased": Keys(),
    "vote": Keys(("voter", "thread", "vote", "at", "model")),
    "forgot": Keys(("names", "branch")),
}
