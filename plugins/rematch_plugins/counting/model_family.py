"""Model families."""

import re

from rematch_core.api import model_family

_CLAUDE_TIER = re.compile(r"opus|sonnet|haiku")


def family(model: str) -> str:
    """A name such as `claude-opus`, `gpt` or `qwen`; empty if unknown.

    It is the core's `model_family`, but for Claude's tiers, which count apart, and OpenAI's
    o-series, which counts as `gpt`.
    """
    name = model.lower().rpartition("/")[2]
    if "claude" in name and (tier := _CLAUDE_TIER.search(name)):
        return f"claude-{tier[0]}"
    first = model_family(model)
    return "gpt" if first == "o" else first


def family_pattern(name: str) -> str:
    """A pattern for `when.model` that finds the models of a family."""
    if name.startswith("claude-"):
        return f"(?i)claude.*{name.removeprefix('claude-')}"
    # Bedrock puts its region and vendor before a dot.
    if name == "gpt":
        return r"(?i)(^|[/.])(gpt|o\d)[^/]*$"
    return f"(?i)(^|[/.]){name}([^a-z/][^/]*)?$"
