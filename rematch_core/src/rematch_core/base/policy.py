"""The user's settings, `policy.json`. Every key is optional."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from rematch_core.base.errors import NewerFormat
from rematch_core.base.files import Json, pretty_json, write_atomic
from rematch_core.base.parse import check_depth
from rematch_core.base.root import Root
from rematch_core.base.validation import Strict, validate

FORMAT = 1


class ModelPolicy(Strict):
    #: A harness's name, `endpoint` or `none`. By default, the harness that ran the session.
    runner: str | None = None
    #: The model and provider to ask a named runner for, and the address of an `endpoint`.
    name: str | None = None
    provider: str | None = None
    url: str | None = None
    #: For history whose route cannot be told: the provider, address and kind of login that the user
    #: chose, or None.
    history: dict[str, Annotated[list[str], Field(min_length=3, max_length=3)] | None] = {}
    #: Caps on any 24 hours and on one call, input and output together, and on one call's time.
    daily_tokens: int = Field(default=200_000, ge=0)
    call_tokens: int = Field(default=24_000, ge=6000)
    seconds: float = Field(default=120, gt=0, le=3600)

    @field_validator("url")
    @classmethod
    def _only_a_plain_address(cls, url: str | None) -> str | None:
        parts = urlsplit(url or "")
        if url is not None and (
            parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0
        ):
            raise ValueError(
                "it must be an http or https address, such as http://localhost:11434/v1"
            )
        if "@" in parts.netloc or parts.query or parts.fragment:
            raise ValueError(
                "rematch holds no credential, so the address can have no user name, "
                "password or query"
            )
        return url


class Policy(Strict):
    """The user's settings, validated."""

    format: int = FORMAT
    enabled: bool = True
    disabled_plugins: list[str] = []
    exclude: list[str] = []
    skip_profiles: list[str] = []
    model: ModelPolicy = Field(default_factory=ModelPolicy)
    #: On a `work` machine nothing leaves until `allow_export` is set.
    context: Literal["home", "work"] = "home"
    allow_export: bool = False
    #: Past this size, the oldest traces that hold no correction and back no entry are deleted.
    trace_megabytes: float = Field(default=5000, gt=0)
    #: The provider to use for a kind, such as `{"keep-policy": "strict"}`.
    providers: dict[str, str] = {}
    #: Plugins' own settings, under the plugin's name.
    ext: dict[str, Any] = Field(default_factory=dict)

    @field_validator("exclude")
    @classmethod
    def _only_full_paths(cls, folders: list[str]) -> list[str]:
        for folder in folders:
            if not os.path.isabs(os.path.expanduser(folder)) or "*" in folder:
                raise ValueError(
                    f"{folder!r} must be a folder's full path, or start with ~, "
                    "and have no wildcard"
                )
        return folders

    def excluded_folders(self) -> list[str]:
        """Each excluded folder as written and as resolved, since hosts report either."""
        paths = [Path(folder).expanduser() for folder in self.exclude]
        return sorted({str(form) for path in paths for form in (path, path.resolve())})


def parse_policy(root: Root, settings: Json) -> Policy:
    NewerFormat.check(settings, FORMAT, root.policy)
    return validate(Policy, settings, root.policy)


def write_settings(root: Root, settings: Json) -> None:
    check_depth(settings, "That setting")
    parse_policy(root, settings)
    root.create()
    write_atomic(root.policy.resolve(), pretty_json(settings))
