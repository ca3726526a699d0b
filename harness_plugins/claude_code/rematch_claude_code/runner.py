"""Claude Code as a model runner."""

import json
import os
import re
import time
from dataclasses import replace
from pathlib import Path

from rematch_core.api import ModelCall, ModelReply, RematchError
from rematch_harness_kit.runner import CommandRunner, json_lines

# `--safe-mode` keeps the login, which `--bare` does not.
_SEALED = ("--safe-mode", "--tools", "", "--strict-mcp-config", "--disable-slash-commands", "--no-session-persistence")
_USAGE = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")
_OWN_MODEL = re.compile("claude|opus|sonnet|haiku")
_ELSEWHERE = ("ANTHROPIC_BASE_URL", "CLAUDE_CODE_USE_")


class ClaudeRunner(CommandRunner):
    program = "claude"

    def converse(self, call: ModelCall, scratch: Path) -> ModelReply:
        foreign = call.model and not _OWN_MODEL.search(call.model)
        if foreign and not (self.policy.model.runner or any(name.startswith(_ELSEWHERE) for name in os.environ)):
            raise RematchError(
                f"The session ran on {call.model} through a gateway, and its words would now go to Anthropic. "
                "Set ANTHROPIC_BASE_URL as it was, or name a `model.runner` in the policy."
            )
        (scratch / "system.txt").write_text(call.system, encoding="utf-8")
        arguments = ["-p", *_SEALED, "--output-format", "stream-json", "--verbose", "--max-turns", "3"]
        arguments += ["--system-prompt-file", "system.txt", "--json-schema", json.dumps(call.schema)]
        arguments += [f"--model={call.model}"] if call.model else []
        # Without the first, `@path` in the prompt attaches that file even with no tools.
        env = {"CLAUDE_CODE_DISABLE_ATTACHMENTS": "1", "CLAUDE_CODE_MAX_OUTPUT_TOKENS": str(call.output_tokens)}
        began = time.monotonic()
        done = self.run(arguments, call, scratch, env)
        lines = list(json_lines(done.stdout))
        result = next((line for line in lines if line.get("type") == "result"), {})
        # The model of an old session may have been withdrawn. The host's default is the same provider's.
        if result.get("api_error_status") == 404 and call.model and not (foreign or self.policy.model.name):
            return self.converse(replace(call, model="", seconds=call.seconds - (time.monotonic() - began)), scratch)
        # An API error still has the subtype "success", and the answer can be missing with exit status 0.
        if result.get("is_error") or result.get("structured_output") is None:
            raise self.failure(result.get("result") or result.get("errors") or done.stderr)
        resolved = next((line["model"] for line in lines if line.get("subtype") == "init"), "")
        # `modelUsage` is keyed by the model that was asked for, so only the messages say who answered.
        models = {line["message"]["model"] for line in lines if line.get("type") == "assistant"}
        tokens = sum(result.get("usage", {}).get(name, 0) for name in _USAGE)
        return ModelReply(
            json.dumps(result["structured_output"]), "anthropic", "+".join(sorted(models)), resolved, tokens
        )
