"""The hosts' one-shot JSON mode as a model runner."""

from pathlib import Path

from rematch_core.api import ModelCall, ModelReply
from rematch_harness_kit.fields import text_of
from rematch_harness_kit.runner import CommandRunner, json_lines

_SEALED = ("-p", "--mode", "json", "--no-tools", "--no-extensions", "--no-skills", "--no-session")


class FamilyRunner(CommandRunner):
    def options(self, call: ModelCall, system: Path) -> list[str]:
        """The host's own options for a bare call. `system` is the system prompt, in an otherwise empty folder."""
        raise NotImplementedError

    def converse(self, call: ModelCall, scratch: Path) -> ModelReply:
        (system := scratch / "system.txt").write_text(call.system, encoding="utf-8")
        model = ["--model", "/".join(filter(None, [call.provider, call.model]))] if call.model else []
        done = self.run([*_SEALED, *model, *self.options(call, system)], call, scratch)
        messages = [line["message"] for line in json_lines(done.stdout) if line.get("type") == "message_end"]
        replies = [message for message in messages if message["role"] == "assistant"]
        last = replies[-1] if replies else {}
        # Pi exits with 0 after a provider's error.
        if last.get("stopReason") != "stop":
            raise self.failure(last.get("errorMessage") or last.get("stopReason") or done.stderr)
        answering = last.get("responseModel") or last.get("upstreamModel") or last["model"]
        # `--model` matches fuzzily. That is a guess and no alias, so only the host's default counts as resolved.
        resolved = "" if call.model else replies[0]["model"]
        tokens = sum(reply.get("usage", {}).get("totalTokens", 0) for reply in replies)
        return ModelReply(text_of(last["content"]), last["provider"], answering, resolved, tokens)
