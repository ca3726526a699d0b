"""A chat completion from the server at `model.url`, and from nowhere else."""

import json
import time
from http.client import HTTPException, HTTPResponse
from urllib.parse import urlsplit
from urllib.request import HTTPHandler, HTTPSHandler, OpenerDirector, Request

from pydantic import BaseModel, Field

from rematch_core.api import ModelCall, ModelReply, Policy, RematchError, one_line, parse_object, redact, validate

_REPLY_LIMIT = 2_000_000


class Message(BaseModel):
    content: str


class Choice(BaseModel):
    message: Message


class Usage(BaseModel):
    prompt_tokens: int = 0
    completion_tokens: int = 0


class Completion(BaseModel):
    model: str = ""
    choices: list[Choice] = Field(min_length=1)
    usage: Usage | None = None


class EndpointRunner:
    def __init__(self, policy: Policy) -> None:
        self._policy = policy.model

    def available(self) -> bool:
        return bool(self._policy.url and self._policy.name)

    def ask(self, call: ModelCall) -> ModelReply:
        body = {
            "model": call.model,
            "messages": [{"role": "system", "content": call.system}, {"role": "user", "content": call.prompt}],
            "response_format": {
                "type": "json_schema",
                "json_schema": {"name": "reply", "strict": True, "schema": call.schema},
            },
            "max_tokens": call.output_tokens,
            "temperature": 0,
        }
        url = _completions_url(self._policy.url or "")
        what = f"The answer from {url}"
        answer = validate(Completion, parse_object(_post(url, json.dumps(body).encode(), call.seconds), what), what)
        usage = answer.usage or Usage()
        # The protocol names no provider: it is whoever is at the address that the user gave.
        tokens = usage.prompt_tokens + usage.completion_tokens
        return ModelReply(answer.choices[0].message.content, call.provider, answer.model, tokens=tokens)


def _completions_url(url: str) -> str:
    base = url.rstrip("/").removesuffix("/chat/completions")
    return f"{base if urlsplit(base).path else base + '/v1'}/chat/completions"


def _post(url: str, body: bytes, seconds: float) -> bytes:
    # With only these handlers, no proxy setting and no redirect can carry the user's words to another host.
    opener = OpenerDirector()
    opener.add_handler(HTTPHandler())
    opener.add_handler(HTTPSHandler())
    deadline = time.monotonic() + seconds
    try:
        with opener.open(Request(url, body, {"Content-Type": "application/json"}), timeout=seconds) as response:
            data = _read(response, deadline)
    except (OSError, HTTPException) as error:
        raise RematchError(f"{url} gave no answer: {getattr(error, 'reason', error)}") from None
    if response.status != 200:
        detail = one_line(redact(data[:4000].decode(errors="replace")), 200)
        raise RematchError(f"{url} answered with status {response.status}. {detail}".strip())
    return data


def _read(response: HTTPResponse, deadline: float) -> bytes:
    """A socket's timeout starts again with every byte, so a server that trickles needs a deadline too."""
    data = b""
    while piece := response.read1(65536):
        data += piece
        if time.monotonic() > deadline:
            raise TimeoutError("timed out")
        if len(data) > _REPLY_LIMIT:
            raise HTTPException(f"it sent over {_REPLY_LIMIT:,} bytes")
    return data
