"""pytest fixtures for rematch's plugins, built-in or not."""

import os
from collections.abc import Iterator
from pathlib import Path

import pytest

from rematch_core.testing.sandbox import Sandbox
from rematch_core.testing.scripted import ScriptedModel
from rematch_core.testing.wires import WIRES


@pytest.fixture
def sandbox(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[Sandbox]:
    """A `Sandbox`.

    The test's own process gets its environment too, so in-process code is kept inside as well.
    """
    box = Sandbox(tmp_path)
    for name in [name for name in os.environ if not name.startswith("PYTEST_")]:
        monkeypatch.delenv(name)
    for name, value in box.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(box.home)
    yield box
    box.close()


@pytest.fixture
def model() -> Iterator[ScriptedModel]:
    with ScriptedModel(dict(WIRES)) as scripted:
        yield scripted
