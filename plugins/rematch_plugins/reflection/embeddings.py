"""Sentence embeddings from all-MiniLM-L6-v2, run on the CPU.

Nothing is fetched until the user asks.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from rematch_core.api import App, RematchError, say

MODEL = "Xenova/all-MiniLM-L6-v2"
FILES = ("tokenizer.json", "onnx/model_quantized.onnx")
#: The least cosine of two texts on one subject.
RELATED = 0.3
#: The least of two that may say the same thing.
CLOSE = 0.7
_TOKENS = 128
_MOST = 50


def download(app: App) -> None:
    """Fetch the 23 MB model from Hugging Face.

    From then on, related lessons are also found by meaning.
    """
    from huggingface_hub import hf_hub_download

    app.root.create()
    for name in FILES:
        try:
            hf_hub_download(MODEL, name, local_dir=_folder(app))
        except Exception as error:
            raise RematchError(f"Could not download {MODEL}: {error}") from None
    say(f"{MODEL} is in {_folder(app)}. Delete that folder to stop using it.")


def similar(
    app: App, queries: Sequence[str], texts: Sequence[str], *, close: bool
) -> list[list[int]]:
    """For each query, the positions of the texts that are like it, the most alike first."""
    folder = _folder(app)
    if not texts or not all((folder / name).exists() for name in FILES):
        return [[] for _ in queries]
    import numpy

    known = numpy.stack([_embed(folder, text) for text in texts])
    found = []
    for query in queries:
        scores = known @ _embed(folder, query)
        best = numpy.argsort(-scores)[:_MOST]
        found.append([int(at) for at in best if scores[at] >= (CLOSE if close else RELATED)])
    return found


def _folder(app: App) -> Path:
    return app.root.path / "models" / MODEL.partition("/")[2]


@cache
def _load(folder: Path) -> tuple[Any, Any]:
    import onnxruntime
    from tokenizers import Tokenizer

    onnxruntime.disable_telemetry_events()
    tokenizer: Any = Tokenizer.from_file(str(folder / FILES[0]))
    tokenizer.padding = None
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return tokenizer.compile(), onnxruntime.InferenceSession(str(folder / FILES[1]), options)


@cache
def _embed(folder: Path, text: str) -> Any:
    import numpy

    tokenizer, session = _load(folder)
    ids = numpy.array(
        [tokenizer.encode(text.encode(errors="replace").decode()).ids[:_TOKENS]], dtype=numpy.int64
    )
    inputs = {
        "input_ids": ids,
        "attention_mask": numpy.ones_like(ids),
        "token_type_ids": numpy.zeros_like(ids),
    }
    vector = session.run(None, inputs)[0][0].mean(axis=0)
    return vector / numpy.linalg.norm(vector)
