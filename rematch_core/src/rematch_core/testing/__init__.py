"""The test kit's one import surface.

Load its fixtures with `pytest -p rematch_core.testing.fixtures`.
"""

import pytest

# It must come before the import, for the suite's failures to show their values.
pytest.register_assert_rewrite(
    "rematch_core.testing.capabilities",
    "rematch_core.testing.conformance",
    "rematch_core.testing.lessons",
)

from rematch_core.testing.conformance import AdapterConformance  # noqa: E402
from rematch_core.testing.expectations import shows  # noqa: E402
from rematch_core.testing.host import Chat, Conversation, Host, JsonProcess  # noqa: E402
from rematch_core.testing.sandbox import Sandbox, wait_for  # noqa: E402
from rematch_core.testing.scripted import ModelRequest, Say, ScriptedModel, Use  # noqa: E402
from rematch_core.testing.terminal import Terminal, open_terminal  # noqa: E402

__all__ = [
    "AdapterConformance",
    "Chat",
    "Conversation",
    "Host",
    "JsonProcess",
    "ModelRequest",
    "Sandbox",
    "Say",
    "ScriptedModel",
    "Terminal",
    "Use",
    "open_terminal",
    "shows",
    "wait_for",
]
