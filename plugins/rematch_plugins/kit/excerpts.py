"""Parts of a trace, cut down to what a model needs."""

from rematch_core.api import Json, ToolCall, clip, one_line, own_words, redact

_PASTE_START = 80


def describe_call(call: ToolCall, limit: int) -> str:
    """The tool with its command or paths, on one line."""
    return one_line(
        f"{call.tool}: {redact(call.command) or ' '.join(call.paths)}".rstrip(": "), limit
    )


def typed_words(text: str, limit: int, around: str = "") -> str:
    """What the user wrote themselves, in at most `limit` characters that include `around`."""
    words = " ".join(own_words(text).split())
    if not words:
        return f"[paste] {one_line(text, _PASTE_START)}"
    mark = " [paste]" if len(" ".join(text.split())) - len(words) > _PASTE_START else ""
    found = words.casefold().find(around.casefold()) if around else -1
    if len(words) <= limit or found < 0:
        return clip(words, limit) + mark
    start = max(min(found - (limit - len(around)) // 2, len(words) - limit), 0)
    return f"…{words[start : start + limit]}…{mark}"


def without_empty(data: Json) -> Json:
    """Empty values cost tokens and say nothing."""
    return {key: value for key, value in data.items() if value}
