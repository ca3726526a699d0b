"""Ollama's own protocol.

Its OpenAI-compatible one cannot set the context, and cuts a long prompt in silence.
"""

from typing import Any

from pydantic import BaseModel

from rematch_core.api import CutOff, ModelCall, ModelReply, TooLarge
from rematch_plugins.reflection.endpoint.http import PROBE_SECONDS, fetch


class Version(BaseModel):
    version: str


class Description(BaseModel):
    model_info: dict[str, Any] | None = None


class Message(BaseModel):
    content: str = ""


class Chat(BaseModel):
    model: str = ""
    message: Message
    done_reason: str = ""
    prompt_eval_count: int = 0
    eval_count: int = 0


class Ollama:
    def __init__(self, root: str, model: str, call_tokens: int) -> None:
        """Raises `RematchError` unless `root` is an Ollama server that has the model."""
        self._root = root
        fetch(f"{root}/api/version", None, Version, PROBE_SECONDS)
        info = (
            fetch(f"{root}/api/show", {"model": model}, Description, PROBE_SECONDS).model_info or {}
        )
        self._architecture = info.get("general.architecture")
        trained = info.get(f"{self._architecture}.context_length") or call_tokens
        #: The same for every call, since Ollama loads the model again whenever it changes.
        self.context_tokens: int = min(trained, call_tokens)

    def ask(self, call: ModelCall) -> ModelReply:
        body = {
            "model": call.model,
            "messages": [
                {"role": "system", "content": call.system},
                {"role": "user", "content": call.prompt},
            ],
            "format": call.schema,
            "stream": False,
            # gpt-oss cannot stop thinking. In Ollama 0.24, a model that cannot think refuses a
            # level.
            "think": "low" if self._architecture == "gptoss" else False,
            "truncate": False,
            "shift": False,
            "options": {"num_ctx": self.context_tokens, "num_predict": call.output_tokens},
        }
        chat = fetch(f"{self._root}/api/chat", body, Chat, call.seconds)
        tokens = chat.prompt_eval_count + chat.eval_count
        # Older versions ignore `truncate` and `shift`.
        if tokens >= self.context_tokens:
            raise TooLarge(
                f"The call filled Ollama's context of {self.context_tokens:,} tokens.",
                tokens=tokens,
            )
        if chat.done_reason == "length":
            raise CutOff(
                f"The answer was cut off after {chat.eval_count:,} tokens.", tokens=tokens or None
            )
        return ModelReply(chat.message.content, call.provider, chat.model, tokens=tokens)
