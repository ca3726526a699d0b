"""The user's settings, `policy.json`. Every key is optional."""

import os
from pathlib import Path
from typing import Any

from pydantic import Field, field_validator

from rematch_core.errors import NewerFormat
from rematch_core.files import Json, pretty_json, write_atomic
from rematch_core.root import Root
from rematch_core.validation import Strict, validate

FORMAT = 1


class ModelPolicy(Strict):
    #: A harness's name, `endpoint` or `none`. By default, the harness that ran the session.
    runner: str | None = None


class Policy(Strict):
    format: int = FORMAT
    enabled: bool = True
    disabled_plugins: list[str] = []
    exclude: list[str] = []
    skip_profiles: list[str] = []
    model: ModelPolicy = Field(default_factory=ModelPolicy)
    #: The provider to use for a kind, such as `{"keep-policy": "strict"}`.
    providers: dict[str, str] = {}
    #: Plugins' own settings, under the plugin's name.
    ext: dict[str, Any] = Field(default_factory=dict)

    @field_validator("exclude")
    @classmethod
    def _only_full_paths(cls, folders: list[str]) -> list[str]:
        for folder in folders:
            if not os.path.isabs(os.path.expanduser(folder)) or "*" in folder:
                raise ValueError(f"{folder!r} must be a folder's full path, or start with ~, and have no wildcard")
        return folders

    def excluded_folders(self) -> list[str]:
        """Each excluded folder as written and as resolved, since hosts report either."""
        paths = [Path(folder).expanduser() for folder in self.exclude]
        return sorted({str(form) for path in paths for form in (path, path.resolve())})


def parse_policy(root: Root, settings: Json) -> Policy:
    if isinstance(settings.get("format"), int) and settings["format"] > FORMAT:
        raise NewerFormat(root.policy)
    return validate(Policy, settings, root.policy)


def write_settings(root: Root, settings: Json) -> None:
    parse_policy(root, settings)
    root.create()
    write_atomic(root.policy.resolve(), pretty_json(settings))
