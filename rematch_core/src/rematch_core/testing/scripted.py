"""A scripted model on loopback, for running real hosts. It proves plumbing, never quality."""

import json
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from rematch_core.base.parse import strings_in


@dataclass(frozen=True)
class Use:
    """One tool call, in the host's own tool name and arguments."""

    tool: str
    input: dict[str, Any]


@dataclass(frozen=True)
class Say:
    """One model response. `model` overrides the name that the server answers under."""

    text: str = ""
    uses: tuple[Use, ...] = ()
    model: str = ""


@dataclass(frozen=True)
class ModelRequest:
    path: str
    body: dict[str, Any]
    #: By their names in lower case.
    headers: dict[str, str] = field(default_factory=dict)

    @property
    def text(self) -> str:
        """Every string in the request, for asking whether something reached the model."""
        return "\n".join(strings_in(self.body))


Step = str | Use | Say
#: Turns a response into a content type and a body, in one provider's protocol.
Wire = Callable[[ModelRequest, Say], tuple[str, str]]


@dataclass
class ScriptedModel:
    """Answers requests from a queue, then with "ok".

    `aside` may answer a request without using the queue.
    """

    wires: dict[str, Wire]
    aside: Callable[[ModelRequest], Step | None] = lambda request: None
    requests: list[ModelRequest] = field(default_factory=list)
    steps: deque[Step] = field(default_factory=deque)

    def script(self, *steps: Step) -> None:
        self.steps = deque(steps)

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self._server.server_port}"

    def answer(self, request: ModelRequest) -> tuple[str, str] | None:
        wire = next(
            (
                wire
                for end, wire in self.wires.items()
                if request.path.partition("?")[0].endswith(end)
            ),
            None,
        )
        if wire is None:
            return None
        step = self.aside(request)
        if step is None:
            self.requests.append(request)
            step = self.steps.popleft() if self.steps else "ok"
        if isinstance(step, str):
            return wire(request, Say(step))
        return wire(request, Say(uses=(step,)) if isinstance(step, Use) else step)

    def __enter__(self) -> Self:
        answer = self.answer

        class Handler(BaseHTTPRequestHandler):
            disable_nagle_algorithm = True

            def do_POST(self) -> None:
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                headers = {name.lower(): value for name, value in self.headers.items()}
                reply = answer(ModelRequest(self.path, body, headers))
                with suppress(ConnectionError):  # an aborted host hangs up first
                    if reply is None:
                        self.send_error(404)
                        return
                    self.send_response(200)
                    self.send_header("Content-Type", reply[0])
                    self.end_headers()
                    self.wfile.write(reply[1].encode())

            def log_message(self, format: str, *args: object) -> None:
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()
