"""The core of rematch. Plugins import `rematch_core.api` and nothing else from here."""

import os
import sys

# The bundled adapters come last on the path, so one that is installed by itself takes over. A .pth
# file would not do: macOS can mark it hidden, and Python then skips it.
_BUNDLED = os.path.join(os.path.dirname(os.path.dirname(__file__)), "rematch-bundled")
if os.path.isdir(_BUNDLED):
    sys.path.append(_BUNDLED)
