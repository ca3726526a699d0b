"""Whether two names, as different providers spell them, are one model's."""

import re
from typing import NamedTuple

from rematch_core.base.errors import RematchError
from rematch_core.contracts.harness import ModelCall, ModelReply

_BEDROCK_VENDORS = (
    "anthropic|amazon|meta|mistral|cohere|ai21|openai|qwen|google|moonshot(?:ai)?|minimax|zai"
)
#: Bedrock's region and vendor. DeepSeek's names there have the vendor as their first word.
_PREFIX = re.compile(rf"^(?:[a-z-]+\.)?(?:(?:{_BEDROCK_VENDORS})\.|(?=deepseek\.))")
#: A context size, a file type, a default tag, or OpenRouter's way of serving.
_SUFFIX = re.compile(
    r"(?:\[\w+\]|\.gguf|[:@-]latest|@default|:(?:free|nitro|floor|online|extended|exacto|beta|"
    r"thinking))+$"
)
#: Bedrock's and Vertex's revision. Elsewhere a bare `-v2` or `-v3` names another model.
_REVISION = re.compile(r"-v?\d+:\d+(?::\w+)?$|-v1$|(?<=\d{8})-v\d+$|-v\d+(?=@)")
_SNAPSHOT = re.compile(r"[-@](20\d\d-?\d\d-?\d\d|[01]\d{2,3})$")
_VERSION_FIRST = re.compile(r"^claude-(\d+(?:-\d+)?)-([a-z]+)")


class _Name(NamedTuple):
    model: str
    snapshot: str


def same_model(asked: str, answered: str) -> bool:
    """A snapshot date that only one of the names has makes no difference."""
    first = _parse(asked)
    second = _parse(answered)
    if first.snapshot and second.snapshot and first.snapshot != second.snapshot:
        return False
    return bool(first.model) and first.model == second.model


def model_family(model: str) -> str:
    """The first word of a model's own name, such as `claude` or `qwen`.

    A host that was pointed at a gateway still records its maker as the provider. Only this
    shows it.
    """
    return re.split(r"[^a-z]", _parse(model).model)[0]


def check_identity(call: ModelCall, reply: ModelReply) -> None:
    names = [name for name in (call.model, reply.resolved) if name] or [reply.model]
    # A host joins the names with `+` if it took several requests.
    answered = [reply.model] if reply.model in names else reply.model.split("+")
    if not all(any(same_model(name, model) for name in names) for model in answered):
        wanted = names[-1] or "a named model"
        actual = reply.model or "a model that gave no name"
        raise RematchError(
            f"{wanted} was asked for, but {actual} answered. See `model.name` in the policy."
        )
    if call.provider and reply.provider.lower() != call.provider.lower():
        raise RematchError(
            f"The provider {call.provider} was asked for, but "
            f"{reply.provider or 'another'} answered."
        )


def _parse(model: str) -> _Name:
    name = re.split(r"[/\\]", model.strip().lower())[-1]
    for decoration in (_PREFIX, _SUFFIX, _REVISION):
        name = decoration.sub("", name)
    snapshot = ""
    if date := _SNAPSHOT.search(name):
        name = name[: date.start()]
        snapshot = date[1].replace("-", "")
    # OpenRouter answers claude-sonnet-4.6 under claude-4.6-sonnet.
    name = _VERSION_FIRST.sub(r"claude-\2-\1", name.replace(".", "-"))
    return _Name(name.removesuffix("-0"), snapshot)
