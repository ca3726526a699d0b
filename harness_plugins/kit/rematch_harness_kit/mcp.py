"""The session child as a stdio MCP server.

It lists no tools, so the model never sees it; only hooks call it.
"""

import json
from collections.abc import Callable, Iterable

from rematch_core.api import Json, Root
from rematch_harness_kit.stdio import answer_lines

#: The tool that the adapter gives its host.
TOOL = "event"
#: Hosts block the turn on a hung child unless the hook has a timeout.
TIMEOUT_SECONDS = 2
_SERVER = {"capabilities": {"tools": {}}, "serverInfo": {"name": "rematch", "version": "1"}}
_ANY_RESULT = json.dumps({"protocolVersion": "2025-06-18", **_SERVER, "tools": [], "content": []})

#: For `write_launcher`: one empty result that suits every request.
STAND_IN = f"""while IFS= read -r line; do
    case $line in *'"id":'*)
        id=${{line#*'"id":'}}
        printf '{{"jsonrpc":"2.0","id":%s,"result":%s}}\\n' "${{id%%[,\\}}]*}}" '{_ANY_RESULT}'
    esac
done"""


def mcp_hook(server: str, fields: Iterable[str], timeout: int = TIMEOUT_SECONDS) -> Json:
    """A hook that calls the child. No template passes the whole payload, so each field is named."""
    template = {field: f"${{{field}}}" for field in fields}
    return {
        "type": "mcp_tool",
        "server": server,
        "tool": TOOL,
        "timeout": timeout,
        "input": template,
    }


def serve(root: Root, handle: Callable[[Json], Json]) -> None:
    """Answer until the host closes standard input.

    `handle` gets a hook's fields, and the call's `_meta`.
    """
    answer_lines(
        root,
        lambda message: {"jsonrpc": "2.0", **_reply(message, handle)},
        lambda message: {"jsonrpc": "2.0", "result": {"content": []}},
    )


def _reply(message: Json, handle: Callable[[Json], Json]) -> Json:
    method = message["method"]
    parameters = message.get("params") or {}
    if method == "tools/call":
        output = handle(parameters["arguments"] | {"_meta": parameters.get("_meta") or {}})
        return {
            "result": {"content": [{"type": "text", "text": json.dumps(output)}] if output else []}
        }
    if method == "initialize":
        return {"result": {"protocolVersion": parameters["protocolVersion"], **_SERVER}}
    if method in ("tools/list", "ping"):
        return {"result": {"tools": []} if method == "tools/list" else {}}
    return {"error": {"code": -32601, "message": "Method not found"}}
