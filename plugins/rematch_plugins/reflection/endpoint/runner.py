"""The server at `model.url`, asked in the protocol that suits it."""

from dataclasses import replace
from urllib.parse import urlsplit

from rematch_core.api import Capacity, ModelCall, ModelReply, Policy, RematchError
from rematch_plugins.reflection.endpoint.completions import Completions
from rematch_plugins.reflection.endpoint.ollama import Ollama

_CALLS_AT_ONCE = 4


class EndpointRunner:
    def __init__(self, policy: Policy) -> None:
        self._policy = policy.model
        self._servers: dict[str, Ollama | Completions] = {}
        self._under_way: set[object] = set()

    def available(self) -> bool:
        return bool(self._policy.url and self._policy.name)

    def capacity(self, model: str) -> Capacity:
        server = self._server(model)
        # Ollama and llama.cpp, which state their context, answer one call at a time.
        return Capacity(server.context_tokens, 1 if server.context_tokens else _CALLS_AT_ONCE)

    def ask(self, call: ModelCall) -> ModelReply:
        token = object()
        self._under_way.add(token)
        # Another server may queue calls too, so each gets time for those ahead of it.
        patient = replace(call, seconds=call.seconds * len(self._under_way))
        try:
            return self._server(call.model).ask(patient)
        finally:
            self._under_way.discard(token)

    def _server(self, model: str) -> Ollama | Completions:
        if model not in self._servers:
            base = _base(self._policy.url or "")
            try:
                self._servers[model] = Ollama(
                    base.removesuffix("/v1"), model, self._policy.call_tokens
                )
            except RematchError:
                self._servers[model] = Completions(base)
        return self._servers[model]


def _base(url: str) -> str:
    base = url.rstrip("/").removesuffix("/chat/completions")
    return base if urlsplit(base).path else f"{base}/v1"
