"""Ruling patterns out for a shell line by its words, at a tenth of the cost of parsing it."""

import re
from collections.abc import Sequence

import re2

from rematch_core.shell.forms import GLOBAL_OPTIONS

#: With one of these, a command that is read from a line is not a run of the line's own words.
_REWRITTEN_LINE = re.compile(
    # A redirection moves to its command's end, and gets a space before it.
    rb"[<>](?![>&]? ?[\w./-]++ *+(?:$|[;|)]|&&))"
    rb"|[<>](?<![ <>][<>])(?<! [\d&][<>])"
    rb"|\\(?<! \\)\n|\$'|`|\$\((?:which|command|type)"
)
#: The same, once quotes are gone: options before a subcommand, and a program's version or suffix.
_REWRITTEN_WORDS = rf"\b({'|'.join(GLOBAL_OPTIONS)}) [-+]|@\S* |(?i:\.exe)"
#: Reading a line keeps some of its quotes and drops others.
_QUOTING = re.compile(r"""["']|\\\\""")


class CommandScreen:
    """Tells which `command` patterns a line has the words for."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self._always = [at for at, pattern in enumerate(patterns) if _QUOTING.search(pattern)]
        self._rewritten = re2.Set.SearchSet()
        self._rewritten.Add(_REWRITTEN_WORDS)
        self._rewritten.Compile()
        self._filter = re2.Filter() if patterns else None
        if self._filter:
            try:
                for pattern in patterns:
                    self._filter.Add(pattern.encode(errors="replace"))
                self._filter.Compile()
            except re2.error:  # together they are too large
                self._filter = None

    def search(self, command: str) -> Sequence[int] | None:
        """The places of the patterns that may match. None if only parsing can tell."""
        line = command.encode(errors="replace")
        if self._filter is None or _REWRITTEN_LINE.search(line):
            return None
        bare = b" ".join(line.translate(None, b"\\\"'").split())
        if self._rewritten.Match(bare):
            return None
        both = line if bare == line else b"%b\n%b " % (line, bare)
        found: list[int] = self._filter.Match(both, potential=True) or []
        return found + self._always
