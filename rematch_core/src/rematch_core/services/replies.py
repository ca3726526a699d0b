"""Finding the answer in what a model wrote, where no schema was enforced."""

import json
import re
from contextlib import suppress
from typing import Any, TypeVar

from pydantic import BaseModel

from rematch_core.base.errors import RematchError
from rematch_core.base.files import Json
from rematch_core.base.validation import validate

M = TypeVar("M", bound=BaseModel)

_THOUGHT = r"(?:think|thinking|thought|reasoning|analysis)"
_LANDMARK = re.compile(
    rf"(?P<begin><{_THOUGHT}>|\[THINK\])|(?P<end></{_THOUGHT}>|\[/THINK\])|(?P<object>\{{\s*[\"}}])",
    re.IGNORECASE,
)
_TOKEN = re.compile(r'"(?:\\.|[^"\\])*+"|[{}]|(?P<last_comma>,(?=\s*[}\]]))', re.DOTALL)


def read_reply(text: str, model: type[M], schema: Json) -> M:
    """The last object that fits `schema`: any before it are drafts, or echoes of the question."""
    problems = []
    for value in reversed(_objects(text)):
        try:
            return validate(model, _conform(value, schema), "The model's reply")
        except RematchError as problem:
            problems.append(problem)
        # A faulty final answer must not let a draft through.
        if value.keys() & schema.get("properties", {}).keys():
            raise problems[-1]
    raise problems[0] if problems else RematchError("The model's reply holds no whole JSON object.")


def _objects(text: str) -> list[Json]:
    """The outermost JSON objects that follow the model's thinking."""
    found: list[Json] = []
    thinking = False
    position = 0
    while landmark := _LANDMARK.search(text, position):
        position = landmark.end()
        if landmark["begin"]:
            # Not a tag that a sentence mentions.
            thinking = thinking or not text[: landmark.start()].rpartition("\n")[2].strip()
        elif landmark["end"]:
            # Some chat templates open the block themselves, so only its end is in the reply.
            thinking = False
            if _LANDMARK.search(text, position) or not text[position:].strip():
                found.clear()
        elif not thinking:
            source, end = _braced(text, landmark.start())
            if source:
                position = end
                with suppress(ValueError, RecursionError):
                    found.append(json.loads(source, strict=False))
            elif thought_end := re.compile(rf"</{_THOUGHT}>").search(text, position):
                position = thought_end.start()
            else:
                # Cut off: neither a part of it nor an earlier draft is the answer.
                return []
    return found


def _braced(text: str, start: int) -> tuple[str, int]:
    """The text up to the matching brace, without trailing commas, and where it ends.

    Empty if it never does.
    """
    pieces = []
    depth = 0
    for token in _TOKEN.finditer(text, start):
        if token["last_comma"]:
            pieces.append(text[start : token.start()])
            start = token.end()
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        if depth == 0:
            return "".join([*pieces, text[start : token.end()]]), token.end()
    return "", len(text)


def _conform(value: Any, schema: Json) -> Any:
    """Drop each null that stands for "nothing to say", so that the field has its default."""
    choices = schema.get("anyOf", [schema])
    for choice in choices:
        if isinstance(value, dict) and "properties" in choice:
            fields = choice["properties"]
            return {
                key: _conform(item, fields.get(key, {}))
                for key, item in value.items()
                if item is not None or not _null_is_absence(fields.get(key, {}))
            }
        if isinstance(value, list) and "items" in choice:
            return [_conform(item, choice["items"]) for item in value if item is not None]
        if isinstance(value, str) and value.lower() in choice.get("enum", ()):
            return value.lower()
    if value is None and schema.get("type") == "array":
        return []
    return value


def _null_is_absence(field: Json) -> bool:
    return field.get("type") not in (None, "array")
