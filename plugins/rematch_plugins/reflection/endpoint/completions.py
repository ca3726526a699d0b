"""OpenAI's chat completions, as llama.cpp, vLLM, LM Studio and gateways serve them."""

import re
from contextlib import suppress

from pydantic import BaseModel, Field

from rematch_core.api import (
    Cause,
    CutOff,
    Json,
    ModelCall,
    ModelReply,
    NoAnswer,
    Outage,
    RematchError,
    estimate_tokens,
)
from rematch_plugins.reflection.endpoint.http import PROBE_SECONDS, fetch

#: Options that a server may refuse, by the words with which it does.
_OPTIONAL = {
    "reasoning_effort": re.compile(r"(?i)reasoning|thinking"),
    "response_format": re.compile(r"(?i)response_format|json_schema"),
    "max_tokens": re.compile(r"max_completion_tokens"),
}


class Part(BaseModel):
    type: str
    text: str = ""


class Message(BaseModel):
    content: str | list[Part] | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "".join(part.text for part in self.content if part.type == "text")
        return self.content or ""


class Choice(BaseModel):
    message: Message
    finish_reason: str | None = None


class Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None

    @property
    def tokens(self) -> int:
        """Some servers count thinking or cached tokens only in the total."""
        return max(
            (self.prompt_tokens or 0) + (self.completion_tokens or 0), self.total_tokens or 0
        )


class Completion(BaseModel):
    model: str = ""
    choices: list[Choice] = Field(min_length=1)
    usage: Usage | None = None
    system_fingerprint: str | None = None


class Slot(BaseModel):
    n_ctx: int


class Properties(BaseModel):
    """What llama.cpp says of itself."""

    default_generation_settings: Slot


class Completions:
    def __init__(self, base: str) -> None:
        self._url = f"{base}/chat/completions"
        self._refused: set[str] = set()
        self.context_tokens: int | None = None
        with suppress(RematchError):
            properties = fetch(f"{base.removesuffix('/v1')}/props", None, Properties, PROBE_SECONDS)
            self.context_tokens = properties.default_generation_settings.n_ctx or None

    def ask(self, call: ModelCall) -> ModelReply:
        completion = self._complete(call)
        usage = completion.usage or Usage()
        if completion.system_fingerprint == "fp_ollama" and _looks_cut(call, usage):
            raise Outage(
                f"The Ollama behind {self._url} cut the prompt to {usage.prompt_tokens:,} tokens. "
                "Set `model.url` to Ollama's own address, or start it with a larger "
                "OLLAMA_CONTEXT_LENGTH.",
                Cause.SETUP,
                tokens=usage.tokens,
            )
        choice = completion.choices[0]
        if choice.finish_reason == "length":
            message = (
                f"The model used its {call.output_tokens:,} tokens of output before its "
                "answer was whole."
            )
            raise CutOff(message, tokens=usage.tokens or None)
        # The protocol names no provider: it is whoever is at the address that the user gave.
        return ModelReply(choice.message.text, call.provider, completion.model, tokens=usage.tokens)

    def _complete(self, call: ModelCall) -> Completion:
        while True:
            body = self._body(call)
            try:
                return fetch(self._url, body, Completion, call.seconds)
            except NoAnswer as failure:
                refused = {
                    key
                    for key, words in _OPTIONAL.items()
                    if key in body and words.search(str(failure))
                }
                if isinstance(failure, Outage) or not refused:
                    raise
                self._refused |= refused

    def _body(self, call: ModelCall) -> Json:
        # The temperature is the server's: thinking models loop at 0, or refuse it.
        body: Json = {
            "model": call.model,
            "messages": [
                {"role": "system", "content": call.system},
                {"role": "user", "content": call.prompt},
            ],
            "response_format": {
                "type": "json_schema",
                "json_schema": {"name": "reply", "strict": True, "schema": call.schema},
            },
            "reasoning_effort": "low",
            "max_tokens": call.output_tokens,
        }
        if "max_tokens" in self._refused:
            body["max_completion_tokens"] = call.output_tokens
        return {key: value for key, value in body.items() if key not in self._refused}


def _looks_cut(call: ModelCall, usage: Usage) -> bool:
    """Ollama counts only what it kept: far less than was sent, or its context, which is
    a multiple of 2,048.
    """
    read = usage.prompt_tokens or 0
    sent = estimate_tokens(call.system, call.prompt)
    return 0 < read < sent / 3 or (0 < read < sent and read % 2048 in (0, 2047))
