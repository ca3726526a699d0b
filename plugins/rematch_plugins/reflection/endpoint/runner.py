"""The server at `model.url`, asked in the protocol that suits it."""

from urllib.parse import urlsplit

from rematch_core.api import Capacity, ModelCall, ModelReply, Policy, RematchError
from rematch_plugins.reflection.endpoint.completions import Completions
from rematch_plugins.reflection.endpoint.ollama import Ollama


class EndpointRunner:
    def __init__(self, policy: Policy) -> None:
        self._policy = policy.model
        self._servers: dict[str, Ollama | Completions] = {}

    def available(self) -> bool:
        return bool(self._policy.url and self._policy.name)

    def capacity(self, model: str) -> Capacity:
        # A local server queues a second call, whose time then runs out while it waits.
        return Capacity(self._server(model).context_tokens, calls_at_once=1)

    def ask(self, call: ModelCall) -> ModelReply:
        return self._server(call.model).ask(call)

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
