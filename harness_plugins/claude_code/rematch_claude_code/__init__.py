"""The Claude Code adapter.

Quirks noted here were seen on 2.1.358 unless they name another version.
"""

NAME = "claude-code"
