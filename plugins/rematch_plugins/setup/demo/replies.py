"""Canned replies in place of a model's. They pass the same checks as any model's do."""

import json

from rematch_core.api import Json, ModelCall, ModelReply, Policy
from rematch_plugins.setup.demo import sessions

#: The `model.name` without which the runner is not available, so that no real root uses it.
MODEL = "canned-replies"
SHARED_CLIENT = "use-shared-client"
TEST_FIRST = "test-before-commit"

_IN_SOURCE = {"tool": "edit|write", "path": "^src/"}
_CLIENT_GIST = "Call the API through the shared client."
_TEST_GIST = "Run the tests before committing."
_GISTS = {
    sessions.WHY_NOT_THE_CLIENT: _CLIENT_GIST,
    sessions.FETCH_AGAIN: _CLIENT_GIST,
    sessions.DID_YOU_TEST: _TEST_GIST,
    sessions.UNTESTED_AGAIN: _TEST_GIST,
}
_RULES: dict[str, Json] = {
    _CLIENT_GIST: {
        "name": SHARED_CLIENT,
        "rule": "When calling the API from src/, use the client in api.ts, never a bare fetch.",
        "when": _IN_SOURCE,
        "mistake": _IN_SOURCE | {"content": r"\bfetch\("},
    },
    _TEST_GIST: {
        "name": TEST_FIRST,
        "rule": "After changing src/, run `pnpm test` before you commit.",
        "when": {"command": "^git commit"},
        "omission": {
            "after": _IN_SOURCE,
            "expect": {"command": "^pnpm test"},
            "before": {"command": "^git commit"},
        },
    },
}


class CannedRunner:
    def __init__(self, policy: Policy) -> None:
        self._name = policy.model.name

    def available(self) -> bool:
        return self._name == MODEL

    def ask(self, call: ModelCall) -> ModelReply:
        data = json.loads(call.prompt.partition("\n")[2])
        if "sessions" in data:
            reply = _read(data)
        elif "lessons" in data:
            reply = _write(data)
        else:
            reply = {"same": [], "opposite": []}
        return ModelReply(json.dumps(reply), call.provider, MODEL)


def _read(data: Json) -> Json:
    said: dict[str, list[Json]] = {}
    for session in data["sessions"]:
        for prompt in session:
            if gist := _GISTS.get(prompt["user"]):
                said.setdefault(gist, []).append({"id": prompt["id"], "quote": prompt["user"]})
    lessons = [
        {"gist": gist, "kind": "correction", "durable": True, "said": quotes}
        for gist, quotes in said.items()
    ]
    return {"lessons": lessons}


def _write(data: Json) -> Json:
    edits = [
        {"id": lesson["id"], "action": "add", "entry": _RULES[lesson["gist"]]}
        for lesson in data["lessons"]
    ]
    return {"edits": edits}
