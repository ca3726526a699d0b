"""Fitting text to the terminal. Anywhere else, a line is left whole."""

import shutil
import sys
import textwrap

from rematch_core.api import one_line, say

_WIDEST_PARAGRAPH, _SHORTEST_CLIP = 120, 20


def _columns() -> int:
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize


def say_wrapped(lead: str, text: str, colour: str = "") -> None:
    """A paragraph that hangs from `lead`."""
    width = min(_columns(), _WIDEST_PARAGRAPH) if sys.stdout.isatty() else sys.maxsize
    wrapper = textwrap.TextWrapper(width, lead, " " * len(lead), break_long_words=False, break_on_hyphens=False)
    say(wrapper.fill(text), colour)


def clipped(text: str, beside: int, limit: int) -> str:
    """`text` on one line, in the room that `beside` other characters leave."""
    return one_line(text, min(limit, max(_columns() - beside, _SHORTEST_CLIP)))
