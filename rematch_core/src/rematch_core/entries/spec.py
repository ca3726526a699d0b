"""The shape of `entry.json`."""

from difflib import get_close_matches
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from rematch_core.base.validation import Strict, unknown_key

FORMAT = 1


class MatcherSpec(Strict):
    """A tool call. All keys must hold; values are RE2 patterns."""

    tool: str | None = None
    command: str | None = None
    path: str | None = None
    content: str | None = None
    input: dict[str, str] | None = None
    unless: "MatcherSpec | None" = None


class WhenSpec(MatcherSpec):
    """Which sessions are offered an entry, and which calls show that its situation came up."""

    always: bool | None = None
    repo_has: list[str] | None = None
    harness: str | None = None
    model: str | None = None
    except_model: str | None = None
    os: str | None = None

    @field_validator("repo_has", mode="before")
    @classmethod
    def _one_glob_is_a_list(cls, globs: Any) -> Any:
        return [globs] if isinstance(globs, str) else globs

    @field_validator("repo_has")
    @classmethod
    def _inside_the_repository(cls, globs: list[str] | None) -> list[str] | None:
        for glob in globs or ():
            if not _is_inside(glob):
                raise ValueError(f"{glob!r} must be a glob relative to the repository's top folder")
        return globs


class OmissionSpec(Strict):
    """A call that must not be left out."""

    #: The calls that make it due. Without them, `expect` must come earlier in the session.
    after: MatcherSpec | None = None
    expect: MatcherSpec
    #: The call that it must precede. Without one, it is due at the end of the turn.
    before: MatcherSpec | None = None

    @field_validator("after", "expect", "before")
    @classmethod
    def _describes_calls(cls, matcher: MatcherSpec | None) -> MatcherSpec | None:
        if matcher is not None and not any(plain(matcher).values()):
            raise ValueError(
                "an empty matcher would match every call; "
                "give `tool`, `command`, `path` or `content`"
            )
        return matcher


class WrittenSpec(Strict):
    """The line of one of the repository's instruction files that states the rule already."""

    file: str
    text: str = Field(min_length=1)

    @field_validator("file")
    @classmethod
    def _inside_the_repository(cls, file: str) -> str:
        if not _is_inside(file):
            raise ValueError(f"{file!r} must be a path relative to the repository's top folder")
        return file


def _is_inside(path: str) -> bool:
    path = path.replace("\\", "/")
    is_absolute = path.startswith(("/", "~")) or ":" in path
    return bool(path.strip("./")) and not is_absolute and ".." not in path.split("/")


class EntrySpec(BaseModel):
    model_config = ConfigDict(extra="allow", defer_build=True)

    format: int = FORMAT
    kind: Literal["skill", "hook", "agent"] = "skill"
    when: WhenSpec | None = None
    mistake: MatcherSpec | None = None
    omission: OmissionSpec | None = None
    written: WrittenSpec | None = None
    enforces: str | None = None
    #: `mode`, and the keys that the mode validates.
    hook: dict[str, Any] | None = None
    transfer: bool = False
    fork_path: str | None = None
    ext: dict[str, Any] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _is_coherent(self) -> "EntrySpec":
        if self.format > FORMAT:
            raise ValueError("it was written by a newer rematch; upgrade rematch to read it")
        # Unknown keys are kept, but a near miss is a slip that would silently change what the entry
        # does.
        for key in self.model_extra or ():
            if get_close_matches(key.lower(), type(self).model_fields, cutoff=0.75):
                raise ValueError(unknown_key(key, type(self).model_fields))
        if (self.kind == "hook") != (self.hook is not None):
            raise ValueError(
                'a `hook` key and `"kind": "hook"` go together; a hook is an entry of its own'
            )
        return self


def plain(spec: BaseModel | None) -> dict[str, Any]:
    """A matcher or predicate as the JSON that `Matcher` takes."""
    return spec.model_dump(exclude_none=True) if spec else {}
