"""Model families."""

import re

_CLAUDE_TIER = re.compile(r"opus|sonnet|haiku")


def family(model: str) -> str:
    """A model's name without its vendor, version and size, such as `claude-opus`, `gpt` or `qwen`;
    empty if unknown.
    """
    name = model.lower().rpartition("/")[2]
    if tier := "claude" in name and _CLAUDE_TIER.search(name):
        return f"claude-{tier[0]}"
    first = re.match(r"o(?=\d)|[a-z]+", name)
    return {"o": "gpt"}.get(first[0], first[0]) if first else ""


def family_pattern(name: str) -> str:
    """A pattern for `when.model` that finds the models of a family."""
    if name.startswith("claude-"):
        return f"(?i)claude.*{name.removeprefix('claude-')}"
    return r"(?i)(^|/)(gpt|o\d)[^/]*$" if name == "gpt" else f"(?i)(^|/){name}([^a-z/][^/]*)?$"
