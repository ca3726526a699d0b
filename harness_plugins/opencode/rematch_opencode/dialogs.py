"""The digest and approval in the terminal interface, as a run of dialogs.

A dismissed run is simply never resumed.
"""

from collections.abc import Generator
from unicodedata import east_asian_width

from rematch_core.api import Item, Json, LiveSession, Runtime, mark_shown

#: Yields each dialog, and is sent the value of the option that the user chose.
Dialogs = Generator[Json, str, None]
#: A large dialog's width, and the columns and rows that its frame takes. It starts a quarter of the
#: way down.
_WIDTH = 88
_FRAME_COLUMNS = 8
_FRAME_ROWS = 8


def paginate(text: str, columns: int, rows: int) -> list[str]:
    """The host's dialogs do not scroll, and what does not fit is not shown."""
    lines = []
    for line in text.expandtabs(4).split("\n"):
        lines.append(_first_row(line, columns))
        while line := line[len(lines[-1]) :]:
            lines.append(_first_row(line, columns))
    return ["\n".join(lines[first : first + rows]) for first in range(0, len(lines), rows)]


def _first_row(line: str, columns: int) -> str:
    for index, character in enumerate(line):
        columns -= 2 if east_asian_width(character) in "WF" else 1
        if columns < 0:
            return line[: line.rfind(" ", 0, index) + 1 or max(index, 1)]
    return line


class Review:
    def __init__(self, runtime: Runtime, session: LiveSession, width: int, height: int) -> None:
        self._runtime = runtime
        self._root = runtime.root
        self._digest = session.digest
        self._columns = max(min(width, _WIDTH) - _FRAME_COLUMNS, 2)
        self._rows = max(height * 3 // 4 - _FRAME_ROWS, 1)

    def run(self) -> Dialogs:
        texts = [self._digest.heading(), self._runtime.problem, *self._digest.unseen()]
        yield from self._pages("\n\n".join(filter(None, texts)))
        while pending := {item.entry: item for item in self._digest.items() if item.revision}:
            labels = {
                key: f"{item.data['name']} ({item.data['pending']})"
                for key, item in pending.items()
            }
            entry = yield _choice("rematch: waiting for your approval", {"": "Close", **labels})
            if not entry:
                return
            yield from self._decide(pending[entry])

    def _decide(self, item: Item) -> Dialogs:
        yield from self._pages(self._digest.full_text(item))
        mark_shown(self._root, item)
        # The first option is the one that a stray Enter takes.
        options = {"": "Decide later", "approve": "Approve", "decline": "Decline, and retire it"}
        choice = yield _choice(f"rematch: approve {item.data['name']}?", options)
        if choice == "approve":
            # The command repeats the content before it says what came of it.
            yield from self._pages(
                self._digest.approve(item.entry, item.revision).rpartition("\n")[2]
            )
        elif choice == "decline":
            yield from self._pages(self._digest.decline(item.entry))

    def _pages(self, text: str) -> Dialogs:
        pages = paginate(text, self._columns, self._rows)
        for number, page in enumerate(pages, 1):
            yield {
                "title": f"rematch ({number}/{len(pages)})" if pages[1:] else "rematch",
                "text": page,
            }


def _choice(title: str, options: dict[str, str]) -> Json:
    return {
        "title": title,
        "options": [{"title": label, "value": value} for value, label in options.items()],
    }
