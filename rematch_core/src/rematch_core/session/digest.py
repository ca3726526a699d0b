"""The digest inside a session, and the user's answers to it."""

from typing import TYPE_CHECKING

from rematch_core.base.output import one_line, plural
from rematch_core.base.project import SHARED
from rematch_core.base.root import Root
from rematch_core.session.snapshot import Item
from rematch_core.traces.files import portable

if TYPE_CHECKING:
    from rematch_core.session.views import RuntimeView, SessionView

#: A start takes at most ten rows of a narrow terminal, with a host's own words before each line.
_NEWS_ROWS = 6
_COLUMNS = 60
_NAMED = 3
#: Of more that wait, a session's command shows only the names.
_SHOWN_WHOLE = 3
_IN_A_TERMINAL = "`rematch review` in a terminal"


def has_seen(root: Root, key: str) -> bool:
    """Whether the user has been shown the digest item or revision with this key."""
    return (root.seen / portable(key)).exists()


def mark_seen(root: Root, key: str) -> None:
    """Note that the user has been shown what has this key."""
    root.seen.mkdir(exist_ok=True)
    (root.seen / portable(key)).touch()


def mark_shown(root: Root, item: Item, session: str = "") -> None:
    """Note that the user has been shown `item`, and its revision if that was shown whole.

    `session` is the key of the one that showed it, if any did.
    """
    mark_seen(root, item.key)
    if session and item.session == session:
        mark_seen(root, item.key_in_session)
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
        mine: dict[str, Item] = {}
        for item in self._runtime.snapshot.digest:
            if item.branch in branches and (item.revision or not has_seen(self._root, item.key)):
                mine.setdefault(item.key, item)
        return list(mine.values())

    def news(self, *, attended: bool, command: str = "") -> str:
        """At most ten lines for the start of a session; empty when there is no news.

        `command` is the one that shows more in this host. Only a person can have seen the lines.
        """
        items = self.items()
        lines = []
        if problem := self._runtime.problem:
            lines.append(one_line(f"rematch is using its last good settings. {problem}", 240))
        news = [item for item in items if not item.revision]
        shown = []
        for item in news:
            line = one_line(item.text, _NEWS_ROWS * _COLUMNS)
            if sum(map(_rows, [*lines, line])) <= _NEWS_ROWS:
                lines.append(line)
                shown.append(item)
        if left := len(news) - len(shown):
            where = f"`{command}`" if command else "`rematch digest`"
            lines.append(f"rematch: {plural(left, 'more line')} of news: see {where}.")
        waiting = [item for item in items if item.revision]
        if not all(has_seen(self._root, item.key) for item in waiting):
            lines.append(_waiting_line(waiting, f"`{command}`" if command else _IN_A_TERMINAL))
        if attended:
            for item in shown:
                mark_shown(self._root, item, self._session.key)
            for item in waiting:
                mark_seen(self._root, item.key)
        return "\n".join(lines)

    def unseen(self) -> list[str]:
        """All the news that the user has yet to see. It then counts as seen."""
        news = [item for item in self.items() if not item.revision]
        if not self._runtime.nested:
            for item in news:
                mark_shown(self._root, item, self._session.key)
        return [item.text for item in news]

    def show(self, how: str = f"Decide with {_IN_A_TERMINAL}.") -> str:
        """The text for the user's own request. `how` says how to approve in this host."""
        texts = ["\n".join([self.heading(), *self.unseen()])]
        waiting = [item for item in self.items() if item.revision]
        if len(waiting) > _SHOWN_WHOLE:
            texts.append(f"Waiting for your approval: {', '.join(map(_name, waiting))}.")
        else:
            texts += [item.text for item in waiting]
            if not self._runtime.nested:
                for item in waiting:
                    mark_shown(self._root, item)
        if waiting:
            texts.append(how)
        return "\n\n".join(texts)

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


def _rows(line: str) -> int:
    return -(-len(line) // _COLUMNS)


def _name(item: Item) -> str:
    return str((item.data or {}).get("name", item.entry))


def _waiting_line(waiting: list[Item], where: str) -> str:
    names = ", ".join(one_line(_name(item), 24) for item in waiting[:_NAMED])
    if len(waiting) > _NAMED:
        names += f" and {len(waiting) - _NAMED:,} more"
    return f"rematch: waiting for your approval: {names}. See {where}."
