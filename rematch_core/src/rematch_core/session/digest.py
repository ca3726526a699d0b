"""The digest inside a session, and the user's answers to it."""

from typing import TYPE_CHECKING

from rematch_core.base.project import SHARED
from rematch_core.base.root import Root
from rematch_core.session.snapshot import Item
from rematch_core.traces.files import portable

if TYPE_CHECKING:
    from rematch_core.session.views import RuntimeView, SessionView


def has_seen(root: Root, key: str) -> bool:
    """Whether the user has been shown the digest item or revision with this key."""
    return (root.seen / portable(key)).exists()


def mark_seen(root: Root, key: str) -> None:
    """Note that the user has been shown what has this key."""
    root.seen.mkdir(exist_ok=True)
    (root.seen / portable(key)).touch()


def mark_shown(root: Root, item: Item) -> None:
    """Note that the user has been shown `item`, and its revision if that was shown whole."""
    mark_seen(root, item.key)
    if item.revision and item.whole:
        mark_seen(root, item.revision)


class Digest:
    def __init__(self, runtime: "RuntimeView", session: "SessionView") -> None:
        self._runtime = runtime
        self._root = runtime.root
        self._session = session

    def items(self) -> list[Item]:
        """This branch's items: all that wait for approval, and other news that the user
        has not seen.
        """
        if not self._session.active:
            return []
        branches = ("", SHARED, *self._session.project.branches)
        mine = [item for item in self._runtime.snapshot.digest if item.branch in branches]
        return [item for item in mine if item.revision or not has_seen(self._root, item.key)]

    def news(self, *, attended: bool) -> str:
        """The text for the start of a session; empty when there is no news.

        Only a person can have seen it.
        """
        items = [item for item in self.items() if not has_seen(self._root, item.key)]
        for item in items if attended else ():
            mark_shown(self._root, item)
        problem = (
            [f"rematch is using its last good settings. {self._runtime.problem}"]
            if self._runtime.problem
            else []
        )
        return "\n\n".join(problem + [item.text for item in items])

    def show(self) -> str:
        """The text for the user's own request."""
        items = self.items()
        for item in () if self._runtime.nested else items:
            mark_shown(self._root, item)
        return "\n\n".join([self.heading(), *(item.text for item in items)])

    def heading(self) -> str:
        offered = ", ".join(entry.name for entry in self._session.entries) or "none"
        return (
            f"rematch entries in this session: {offered}."
            if self._session.active
            else "rematch is off here."
        )

    def full_text(self, item: Item) -> str:
        """All of a pending item, for a dialog."""
        return (
            item.text
            if item.whole
            else self._runtime.run_as_user("library", "show", "--pending", item.entry)[1]
        )

    def approve(self, name: str, revision: str = "") -> str:
        """Approve the `revision` that a dialog showed.

        Without one, what the user has not yet seen whole is shown.
        """
        how = ["--revision", revision] if revision else ["--if-seen"]
        return self._runtime.run_as_user("library", "approve", "--yes", *how, "--", name)[1]

    def decline(self, name: str) -> str:
        return self._runtime.run_as_user("library", "decline", "--", name)[1]
