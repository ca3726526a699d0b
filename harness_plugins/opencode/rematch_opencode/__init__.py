"""The OpenCode adapter. Quirks noted here were seen on 1.19.5 unless they name another version."""

NAME = "opencode"
