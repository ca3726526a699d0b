from collections.abc import Iterator
from importlib.util import find_spec

from rematch_core.api import Command, Provider, hookimpl

_HAS_EXTRA = all(map(find_spec, ("onnxruntime", "tokenizers", "huggingface_hub")))


@hookimpl
def rematch_commands() -> Iterator[Command]:
    if _HAS_EXTRA:
        yield Command("embeddings", help="Find related lessons by meaning, with a small local model.")
        yield Command("embeddings download", f"{__package__}.model:download", "Fetch the model.", user_only=True)


@hookimpl
def rematch_providers() -> Iterator[Provider]:
    if _HAS_EXTRA:
        yield Provider("embeddings", "similarity", f"{__package__}.model:similar")
