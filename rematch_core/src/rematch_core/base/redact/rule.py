"""What a rule is, and how its patterns are compiled.

Whole texts are searched only with RE2. `re` sees anchored patterns that cannot backtrack, or a
short window, so time is linear in the input.
"""

import re
from collections.abc import Callable
from functools import cache
from typing import Any, AnyStr, NamedTuple

import re2

WINDOW = 128

Span = tuple[int, int]
#: Given the text and a match's start and end, says where the secret is, if there is one.
Reader = Callable[[bytes, int, int], Span | None]


class Rule(NamedTuple):
    kind: str
    #: Its one group is the secret. With no group, it ends just before a value.
    pattern: str
    read: Reader
    #: A small pattern that occurs wherever `pattern` does. Every process compiles all the hints,
    #: and a pattern only once its hint has been seen.
    hint: str = ""


def options() -> Any:
    chosen = re2.Options()
    # Bytes as they are: smaller automata than UTF-8's. So `é?` must be written `(?:é)?`.
    chosen.encoding = re2.Options.Encoding.LATIN1
    chosen.log_errors = False
    # A limit, not an allocation. With the default, the hints outgrow their cache of states.
    chosen.max_mem = 64 << 20
    return chosen


@cache
def linear(pattern: str) -> Any:
    return re2.compile(pattern.encode(), options())


@cache
def regex(pattern: AnyStr) -> re.Pattern[AnyStr]:
    return re.compile(pattern)
