"""Provider protocols for the scripted model."""

import json
import uuid
from collections.abc import Iterable
from typing import Any

from rematch_core.testing.scripted import ModelRequest, Say, Wire


def new_id(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex[:20]}"


def event_stream(events: Iterable[dict[str, Any]]) -> tuple[str, str]:
    return "text/event-stream", "".join(
        f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events
    )


def anthropic_messages(request: ModelRequest, say: Say) -> tuple[str, str]:
    usage = {"input_tokens": 100, "output_tokens": 10}
    blocks: list[tuple[dict[str, Any], dict[str, Any]]] = []
    if say.text:
        blocks.append(({"type": "text", "text": ""}, {"type": "text_delta", "text": say.text}))
    for use in say.uses:
        opening = {"type": "tool_use", "id": new_id("toolu"), "name": use.tool, "input": {}}
        blocks.append(
            (opening, {"type": "input_json_delta", "partial_json": json.dumps(use.input)})
        )
    model = say.model or request.body["model"]
    message: dict[str, Any] = {
        "id": new_id("msg"),
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": [],
    }
    events: list[dict[str, Any]] = [
        {"type": "message_start", "message": message | {"usage": usage}}
    ]
    for index, (opening, delta) in enumerate(blocks):
        events += [
            {"type": "content_block_start", "index": index, "content_block": opening},
            {"type": "content_block_delta", "index": index, "delta": delta},
            {"type": "content_block_stop", "index": index},
        ]
    stop = {"stop_reason": "tool_use" if say.uses else "end_turn"}
    return event_stream(
        [
            *events,
            {"type": "message_delta", "delta": stop, "usage": usage},
            {"type": "message_stop"},
        ]
    )


def openai_chat(request: ModelRequest, say: Say) -> tuple[str, str]:
    message: dict[str, Any] = {"role": "assistant", "content": say.text}
    if say.uses:
        functions = [{"name": use.tool, "arguments": json.dumps(use.input)} for use in say.uses]
        message["tool_calls"] = [
            {"index": index, "id": new_id("call"), "type": "function", "function": function}
            for index, function in enumerate(functions)
        ]
    head = {"id": new_id("chatcmpl"), "created": 0, "model": say.model or request.body["model"]}
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
    finish = {"index": 0, "finish_reason": "tool_calls" if say.uses else "stop"}
    if not request.body.get("stream"):
        whole = {
            "object": "chat.completion",
            "choices": [finish | {"message": message}],
            "usage": usage,
        }
        return "application/json", json.dumps(head | whole)
    chunks: list[dict[str, Any]] = [
        {"choices": [{"index": 0, "delta": message}]},
        {"choices": [finish | {"delta": {}}], "usage": usage},
    ]
    lines = [json.dumps({**head, "object": "chat.completion.chunk", **chunk}) for chunk in chunks]
    return "text/event-stream", "".join(f"data: {line}\n\n" for line in [*lines, "[DONE]"])


#: Keyed by the end of the request's path.
WIRES: dict[str, Wire] = {"/v1/messages": anthropic_messages, "/chat/completions": openai_chat}
