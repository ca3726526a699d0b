"""Parts of a trace, cut down to what a model needs."""

from rematch_core.api import Exchange, Json, ToolCall, clip, one_line, redact


def describe_call(call: ToolCall, limit: int) -> str:
    return one_line(
        f"{call.tool}: {redact(call.command) or ' '.join(call.paths)}".rstrip(": "), limit
    )


def describe_input(exchange: Exchange, limit: int) -> Json:
    """What the user typed, after what it answers. `limit` bounds the user's text."""
    if exchange.input.how == "rejection":
        how = "reason for rejecting the last call"
    else:
        how = "after stopping the agent"
    typed = ""
    if exchange.interrupted:
        typed = how
    elif exchange.input.how == "busy":
        typed = "while the agent worked"
    return without_empty(
        {
            "agent_said": exchange.prev[-limit // 4 :],
            "typed": typed,
            "user": clip(exchange.input.text, limit),
        }
    )


def without_empty(data: Json) -> Json:
    return {key: value for key, value in data.items() if value}
