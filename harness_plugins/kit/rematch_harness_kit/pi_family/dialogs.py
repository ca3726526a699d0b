"""The digest and the approval dialog."""

import textwrap

from rematch_core.api import Item, Json, LiveSession, Root, mark_seen

#: `confirm` would not tell Esc from "no". The choice under the cursor decides nothing, so a stray
#: Enter is harmless.
LATER = "Not now"
APPROVE = "Approve"
DECLINE = "Decline"
MORE = "Show more"
#: What the dialog's frame and the host's footer take of the terminal.
_DIALOG_ROWS = 16
_DIALOG_COLUMNS = 4
#: However tall the terminal, omp shares 15 rows between the text and the three choices. It puts the
#: rest behind PageDown, where a user who chooses "Show more" or "Approve" would not see it.
_OMP_TEXT_ROWS = 12


class Dialogs:
    """Answers are a `notice`, and perhaps a `dialog` whose `state` comes back with the
    user's choice.
    """

    def __init__(
        self,
        session: LiveSession,
        root: Root,
        *,
        harness: str,
        can_ask: bool,
        screen: list[int] | None = None,
    ) -> None:
        self._digest = session.digest
        self._root = root
        self._harness = harness
        self._can_ask = can_ask
        self._screen = screen

    def greet(self) -> Json:
        """The news at the start of a session."""
        return {"notice": self._digest.news(attended=self._can_ask, command="/rematch")}

    def command(self, argument: str) -> Json:
        """`/rematch [NAME]`.

        Only a dialog approves: a model can start a host of its own and hand it a command.
        """
        if not self._can_ask:
            return {"notice": self._digest.show()}
        if not argument:
            return self._review(self._digest.heading(), self._waiting())
        name = argument.split()[-1]
        named = [item for item in self._waiting() if name in (item.entry, item.data["name"])]
        return self._open(
            "" if named else f"Nothing named {name} waits for approval here. Try /rematch.", named
        )

    def choose(self, choice: object, state: Json) -> Json:
        (entry, revision), *rest = state["queue"]
        if choice == MORE:
            return _page("", state | {"page": state["page"] + 1})
        if choice == APPROVE:
            notice = self._digest.approve(entry, revision).rpartition("\n")[2]
        elif choice == DECLINE:
            notice = self._digest.decline(entry)
        elif choice == LATER:
            notice = ""
        else:
            return {}
        return self._open(
            notice, [item for item in self._waiting() if [item.entry, item.revision] in rest]
        )

    def _waiting(self) -> list[Item]:
        return [item for item in self._digest.items() if item.revision]

    def _review(self, heading: str, items: list[Item]) -> Json:
        """The diffs stay out of the notice. omp writes each notice over the last, unseen if that
        has scrolled away.
        """
        for item in items:
            mark_seen(self._root, item.key)
        names = ", ".join(item.data["name"] for item in items)
        lines = [heading, *self._digest.unseen()]
        if items:
            lines.append(f"rematch: waiting for approval: {names}. /rematch asks again.")
        return self._open("\n".join(lines), items)

    def _open(self, notice: str, items: list[Item]) -> Json:
        """The notice, and a dialog about the first item."""
        if not items:
            return {"notice": notice}
        first = items[0]
        text = self._digest.full_text(items[0])
        # an error in place of the content, which must not be approved unseen
        if first.entry not in text:
            return {"notice": text}
        state = {
            "subject": f"{first.data['pending']} of {first.data['name']}",
            "pages": paginate(text, self._harness, *self._screen) if self._screen else [text],
            "page": 0,
            "queue": [[item.entry, item.revision] for item in items],
        }
        return _page(notice, state)


def _page(notice: str, state: Json) -> Json:
    pages = state["pages"]
    number = state["page"] + 1
    question = f"approve {state['subject']}?"
    choices = [LATER, APPROVE, DECLINE]
    if number < len(pages):
        question = f"{state['subject']}, page {number} of {len(pages)}"
        choices = [MORE, LATER, DECLINE]
    text = f"rematch: {question}\n{pages[number - 1]}"
    return {"notice": notice, "dialog": {"text": text, "choices": choices, "state": state}}


def paginate(text: str, harness: str, columns: int, rows: int) -> list[str]:
    """Pages that the dialog shows whole: what does not fit is not in the scrollback either.

    Long lines are broken here, so that the host's own wrapping cannot add rows to a page.
    """
    width = max(8, columns - _DIALOG_COLUMNS)
    height = max(2, rows - _DIALOG_ROWS)
    if harness == "omp":
        height = min(height, _OMP_TEXT_ROWS)
    lines = [row for line in text.split("\n") for row in _wrap(line, width)]
    return ["\n".join(lines[start : start + height]) for start in range(0, len(lines), height)]


def _wrap(line: str, width: int) -> list[str]:
    if not line.isascii():
        width //= 2  # any character outside ASCII may be two cells wide
    rows = textwrap.wrap(line, width, tabsize=4, drop_whitespace=False, break_on_hyphens=False)
    return rows or [""]
