"""Prompts that a feature keeps in files beside its code."""

from importlib.resources import files
from typing import TypeVar

from pydantic import BaseModel

from rematch_core.api import Prompt

_Reply = TypeVar("_Reply", bound=BaseModel)


def read_prompt(package: str, name: str, reply: type[_Reply]) -> Prompt[_Reply]:
    """The prompt whose instructions are in the package's `prompts/<name>.md`."""
    file = files(package) / "prompts" / f"{name}.md"
    return Prompt(name, file.read_text(encoding="utf-8"), reply)
