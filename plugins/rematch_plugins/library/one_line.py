"""A stored one-line rule may stand twice: as its description, and again under "Laws"."""

from rematch_core.api import SKILL, Entry


def said_once(entry: Entry) -> str:
    """The text of the entry's SKILL.md, less a list that only repeats its description."""
    text = entry.text(SKILL)
    if not entry.is_one_line:
        return text
    body = entry.document().body
    lines = [line for line in body.splitlines() if line.strip()]
    kept = [line for line in lines if not line.lstrip().startswith(("- ", "## "))]
    if kept == lines:
        return text
    return text.removesuffix(body) + "".join(f"\n{line}\n" for line in kept)
