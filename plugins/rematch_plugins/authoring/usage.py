"""Telling from a trace that a skill was opened."""

import re

from rematch_core.api import Input, Record, ToolCall, UserCommand

_FILE = re.compile(r"(?<![\w.-])([\w.-]+)[/\\](?:SKILL\.md|units[/\\])|skill://([\w.-]+)")
#: `/name` in Claude Code and OpenCode, `/skill:name` in Pi and omp, `$name` in Codex.
_TYPED = re.compile(r"(?:^\s*/|<command-name>/?|(?<!\w)\$)(?:[\w-]+:)?([\w-]+)")
_READER = re.compile(r"\b(?:cat|sed|head|tail|less|bat|nl|awk|type|Get-Content)\b")


def opened_skills(record: Record) -> list[str]:
    """The names of the skills that the agent read or loaded, or that the user called up."""
    if isinstance(record, Input | UserCommand):
        return _TYPED.findall(record.text[:2000])
    if not isinstance(record, ToolCall):
        return []
    if record.tool.lower() == "skill":
        return [str(record.input.get("skill") or record.input.get("name")).rpartition(":")[2]]
    text = " ".join(record.paths) if record.tool == "read" else record.command
    named = "SKILL.md" in text or "units" in text or "skill://" in text
    if not named or (record.command and not _READER.search(text)):
        return []
    return [folder or address for folder, address in _FILE.findall(text)]
