"""The Codex adapter. Quirks noted here were seen on 0.177.4 unless they name another version."""

NAME = "codex"
