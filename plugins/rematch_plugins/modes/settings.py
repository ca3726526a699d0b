"""The keys under `hook` for each mode.

`describe` gives the pass condition that the user approves.
"""

import json

from pydantic import Field, field_validator

from rematch_core.api import MatcherSpec, Strict, plain


def _shown(matcher: MatcherSpec) -> str:
    return json.dumps(plain(matcher), ensure_ascii=False)


def _says_something(matcher: MatcherSpec) -> MatcherSpec:
    if not any(plain(matcher).values()):
        raise ValueError(
            "an empty matcher would match every call; give `tool`, `command`, `path` or `content`"
        )
    return matcher


class Block(Strict):
    match: MatcherSpec
    message: str = Field(min_length=1, max_length=2000)

    _check = field_validator("match")(_says_something)

    def describe(self) -> str:
        return f"a call passes unless it matches {_shown(self.match)}."


class Stuck(Strict):
    repeats: int = Field(default=3, ge=1, le=100)
    message: str | None = Field(default=None, max_length=2000)

    def describe(self) -> str:
        return f"a call passes unless it is identical to the {self.repeats} before it."


class Truncate(Strict):
    turns: int = Field(default=6, ge=1)
    keep: int = Field(default=1200, ge=0)

    def describe(self) -> str:
        return (
            f"an output is sent whole until it is over {self.turns} user turns old, "
            f"then as {self.keep} characters."
        )


class Retrieve(Strict):
    #: Claude Code drops added context of over 10,000 characters.
    budget: int = Field(default=6000, ge=200, le=9000)
    min_stems: int = Field(default=2, ge=1)

    def describe(self) -> str:
        return (
            f"nothing is denied. Units that share {self.min_stems} word stems with the prompt and "
            "the files just "
            f"touched are added to the request, up to {self.budget} bytes."
        )


class Require(Strict):
    after: MatcherSpec
    expect: MatcherSpec
    message: str = Field(min_length=1, max_length=2000)

    _check = field_validator("after", "expect")(_says_something)

    def describe(self) -> str:
        after = _shown(self.after)
        expect = _shown(self.expect)
        return (
            f"a turn passes if each call that matches {after} is followed by one that "
            f"matches {expect}."
        )
