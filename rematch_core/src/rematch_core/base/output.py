"""Printing.

Text from sessions and entries is shown as text: it can move no cursor and carries no markup.
"""

import json
import os
import re
import sys
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

_UNSAFE = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\U000e0000-\U000e007f]"
)
#: These take no room. One variation selector after a symbol is how emoji are written; more can
#: carry a message.
_UNSEEN = (
    r"[\n\xad\u034f\u061c\u115f\u1160\u180e\u200b-\u200f\u2060-\u206f\u3164\ufe00-\ufe0e\ufeff\uffa0\ufff9-\ufffb"
    r"\U0001d173-\U0001d17a\U000e0080-\U000e0fff]|(?<![\u2100-\u2bff\U0001f000-\U0001faff])\ufe0f"
)


def _spelt(found: re.Match[str]) -> str:
    return found[0].encode("unicode_escape").decode()


def printable(text: str) -> str:
    """`text` with control characters spelt out."""
    return _UNSAFE.sub(_spelt, text)


def visible(line: str) -> str:
    """For one line of something to approve: line ends and characters that take no room
    are spelt out too.
    """
    return re.sub(_UNSEEN, _spelt, printable(line))


def one_line(text: str, limit: int) -> str:
    """`text` on one line of at most `limit` characters."""
    flat = " ".join(text[: limit * 20].split())
    return flat if len(flat) <= limit else flat[: limit - 1].rstrip() + "…"


def plural(count: int, noun: str, many: str = "") -> str:
    """A count with its noun, such as `1 entry` or `2,000 entries`."""
    return f"{count:,} {noun if count == 1 else many or noun + 's'}"


def say(text: str = "", colour: str = "") -> None:
    """`colour` is a name such as "red", or "bold".

    It is used only in a terminal, and not under `NO_COLOR`.
    """
    if (
        colour
        and sys.stdout.isatty()
        and not os.environ.get("NO_COLOR")
        and os.environ.get("TERM") != "dumb"
    ):
        from typer import secho

        if colour == "bold":
            secho(printable(text), bold=True)
        else:
            secho(printable(text), fg=colour)
    else:
        print(printable(text))


def warn(text: str) -> None:
    print(printable(f"rematch: {text}"), file=sys.stderr)


def say_json(value: object) -> None:
    """Print the answer to `--json`."""
    print(json.dumps(value, indent=2))


def say_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns, with control characters spelt out."""
    lines = [
        list(header),
        *([printable(str(cell)).replace("\n", "\\n") for cell in row] for row in rows),
    ]
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print(
            "  ".join(
                cell + " " * (width - _width(cell))
                for cell, width in zip(line, widths, strict=True)
            ).rstrip()
        )


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text)


@contextmanager
def progress_bar(title: str, total: int) -> Iterator[Callable[[int], None]]:
    """A bar on standard error, when that is a terminal."""
    if not total or not sys.stderr.isatty():
        yield lambda amount: None
        return
    from rich.console import Console
    from rich.progress import (
        BarColumn,
        Progress,
        TaskProgressColumn,
        TextColumn,
        TimeRemainingColumn,
    )

    name = TextColumn("{task.description:<21}", markup=False)
    columns = (
        name,
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(elapsed_when_finished=True),
    )
    console = Console(stderr=True, highlight=False)
    # On a screen, a line printed meanwhile has to go above the bar. A pipe keeps its own lines.
    with Progress(*columns, console=console, redirect_stdout=sys.stdout.isatty()) as progress:
        task = progress.add_task(visible(title), total=total)
        yield lambda amount: progress.advance(task, amount)
