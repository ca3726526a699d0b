"""The real embedding model. `REMATCH_TEST_EMBEDDINGS=1` allows its download from Hugging Face."""

import os

import pytest

from rematch_plugins.kit.related import related

pytestmark = pytest.mark.skipif(
    not os.environ.get("REMATCH_TEST_EMBEDDINGS"), reason="run by `nox -s embeddings`"
)
#: The sandbox clears the environment, and the download needs these.
HUB = {
    name: value
    for name, value in os.environ.items()
    if name.startswith(("HF_HUB_", "HF_ENDPOINT", "SSL_CERT_"))
}

LESSONS = [
    "Buttons are never red.",
    "Run the tests before every commit.",
    "Squash database migrations weekly.",
]


def test_a_paraphrase_with_no_word_in_common_is_found_once_the_model_is_downloaded(sandbox):
    queries = ["Merge SQL schema changes together each Friday.", "Bake sourdough bread overnight."]
    with sandbox.app() as app:
        assert related(app, queries, LESSONS) == [[], []]
    sandbox.env |= HUB
    sandbox.run("embeddings", "download")
    with sandbox.app() as app:
        assert related(app, queries, LESSONS) == [[2], []]
        assert related(app, queries, LESSONS, close=True) == [[], []]
    assert sandbox.warnings == []
