import importlib
import sys

from rematch_plugins.reflection import embeddings, plugin


def test_it_declares_nothing_without_its_extra(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "onnxruntime", None)
        importlib.reload(plugin)
        declared = list(vars(plugin.embeddings))
    importlib.reload(plugin)
    assert declared == []


def test_it_finds_and_fetches_nothing_until_the_user_downloads_the_model(sandbox):
    with sandbox.app() as app:
        assert embeddings.similar(app, ["use pnpm"], ["use pnpm"], close=False) == [[]]
    assert not list(sandbox.home.rglob("*.onnx"))
