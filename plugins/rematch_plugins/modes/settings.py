"""The keys under `hook` for each mode.

`describe` gives the pass condition that the user approves.
"""

import json

from pydantic import Field, field_validator

from rematch_core.api import MatcherSpec, OmissionSpec, Strict, plain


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
        return (
            f"a call passes unless it is identical to the {self.repeats} before it, "
            "and those all had the same result."
        )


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
            f"the files just touched are added to the request, up to {self.budget} bytes."
        )


class Require(OmissionSpec):
    message: str = Field(min_length=1, max_length=2000)

    def describe(self) -> str:
        wanted = f"a call that matches {_shown(self.expect)}"
        if self.after:
            wanted += f" has followed the latest that matches {_shown(self.after)}"
        else:
            wanted += " came earlier in the session"
        if self.before:
            return f"a call that matches {_shown(self.before)} is denied once, unless {wanted}."
        return f"a turn passes if {wanted}."


class Remind(Strict):
    def describe(self) -> str:
        return (
            "nothing is denied. A lesson's line is put beside the first call that it concerns, "
            "and beside a call that breaks it. A step that a lesson asks for, and that was left "
            "out, is asked for once at the end of the turn."
        )


class Review(Strict):
    lessons: int = Field(default=5, ge=1, le=8)
    said: int = Field(default=2, ge=1)

    def describe(self) -> str:
        return (
            "nothing is denied. When a turn has written files, the agent is asked once to check "
            f"them against up to {self.lessons} lessons that concern them, and that you have said "
            f"in {self.said} sessions or more."
        )
