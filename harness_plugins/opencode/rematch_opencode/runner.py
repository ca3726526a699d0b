"""OpenCode as a model runner."""

import json
import os
from pathlib import Path

from rematch_core.api import Json, ModelCall, ModelReply, parse_object
from rematch_harness_kit.runner import CommandRunner, json_lines
from rematch_opencode.database import opened
from rematch_opencode.jsonc import as_json

_AGENT = "rematch-runner"
_NO_TOOLS = {"*": "deny"}
_SWITCHED_OFF = ("AUTOUPDATE", "AUTOCOMPACT", "CLAUDE_CODE", "EXTERNAL_SKILLS", "PROJECT_CONFIG", "SHARE")


def _configuration(system: Path) -> str:
    """It goes over any that the user keeps in the same variable, which may be where their provider is."""
    variable = "OPENCODE_CONFIG_CONTENT"
    own = parse_object(as_json(os.environ.get(variable) or "{}").encode(), variable)
    agent = {"mode": "primary", "prompt": f"{{file:{system.as_posix()}}}", "permission": _NO_TOOLS}
    # An agent that does not load is replaced by the default one, so that has no tools either.
    sealed = {"agent": {_AGENT: agent}, "permission": _NO_TOOLS, "snapshot": False, "share": "disabled"}
    return json.dumps(own | sealed, ensure_ascii=False)


def _tokens(message: Json) -> int:
    used = message.get("tokens", {})
    return int(
        sum(used.get(name, 0) for name in ("input", "output", "reasoning")) + sum(used.get("cache", {}).values())
    )


class OpenCodeRunner(CommandRunner):
    program = "opencode"

    def converse(self, call: ModelCall, scratch: Path) -> ModelReply:
        system, store, cwd = scratch / "system.txt", scratch / "run.db", scratch / "empty"
        system.write_text(call.system, encoding="utf-8")
        cwd.mkdir()
        # Without a title, the host spends a second request on making one.
        arguments = ["run", "--pure", "--format", "json", "--agent", _AGENT, "--title", "rematch"]
        arguments += ["--model=" + "/".join(filter(None, (call.provider, call.model)))] if call.model else []
        env = {f"OPENCODE_DISABLE_{name}": "1" for name in _SWITCHED_OFF} | {
            "OPENCODE_DB": str(store),
            "OPENCODE_CONFIG_CONTENT": _configuration(system),
            "OPENCODE_EXPERIMENTAL_OUTPUT_TOKEN_MAX": str(call.output_tokens),
        }
        done = self.run(arguments, call, cwd, env)
        lines = list(json_lines(done.stdout))
        errors = [line.get("error") for line in lines if line.get("type") == "error"]
        texts = [line["part"]["text"] for line in lines if line.get("type") == "text"]
        if errors or done.returncode or not texts:
            raise self.failure(errors[0] if errors else done.stderr)
        # The output names no model, and the host keeps no record of the name that the server gave.
        with opened(store) as database:
            messages = [json.loads(data) for (data,) in database.execute("SELECT data FROM message ORDER BY id")]
        answers = [message for message in messages if message["role"] == "assistant"]
        provider, model = ("+".join(sorted({answer[key] for answer in answers})) for key in ("providerID", "modelID"))
        return ModelReply(texts[-1], provider, model, messages[0]["model"]["modelID"], sum(map(_tokens, answers)))
