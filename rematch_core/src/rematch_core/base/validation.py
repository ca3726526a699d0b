"""Turning pydantic's errors into messages that name the key and the fix."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from rematch_core.base.errors import RematchError

M = TypeVar("M", bound=BaseModel)


def unknown_key(key: str, known: Iterable[str]) -> str:
    """A message about a key that is not `known`, which suggests the closest one."""
    known = list(known)
    close = get_close_matches(key, known, n=1)
    return f"unknown key {key!r}; " + (
        f"did you mean {close[0]!r}?" if close else f"the keys are {', '.join(known)}"
    )


class Strict(BaseModel):
    """A model that refuses unknown keys, and suggests the key that was meant."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        if isinstance(data, dict):
            for key in data:
                if key not in cls.model_fields:
                    raise ValueError(unknown_key(str(key), cls.model_fields))
        return data


def validate(model: type[M], data: object, name: object) -> M:
    """Check `data` against `model`. The `RematchError` starts with `name`."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        problems = [
            ": ".join(
                filter(
                    None,
                    [
                        ".".join(map(str, problem["loc"])),
                        problem["msg"].removeprefix("Value error, "),
                    ],
                )
            )
            for problem in error.errors()
        ]
        raise RematchError(f"{name}: {'; '.join(problems)}") from None
