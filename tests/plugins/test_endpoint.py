import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from rematch_core.api import ModelCall, Policy, RematchError
from rematch_plugins.endpoint.runner import EndpointRunner

CALL = ModelCall("Answer in JSON.", "Data: 你好", {"type": "object"}, model="tiny", seconds=0.5)


def ask(url):
    return EndpointRunner(Policy.model_validate({"model": {"url": url, "name": "tiny"}})).ask(CALL)


@contextmanager
def serving(status, pieces, headers=(), pause=0):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(status)
            for header in headers:
                self.send_header(*header)
            self.end_headers()
            with suppress(ConnectionError):
                for piece in pieces:
                    self.wfile.write(piece)
                    time.sleep(pause)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"


@pytest.mark.parametrize("path", ["", "/", "/v1", "/v1/", "/v1/chat/completions"])
def test_the_address_may_be_written_in_any_usual_way(model, path):
    model.script("{}")
    reply = ask(model.url + path)
    assert (reply.text, reply.model, reply.tokens) == ("{}", "tiny", 110)
    request = model.requests[0]
    assert (request.path, "tools" in request.body) == ("/v1/chat/completions", False)
    assert request.body["messages"][1]["content"] == CALL.prompt


def test_a_proxy_in_the_environment_is_not_used(model, monkeypatch):
    with serving(500, []) as proxy:
        monkeypatch.setenv("http_proxy", proxy)
        monkeypatch.setenv("no_proxy", "")
        assert ask(model.url).text == "ok"


@pytest.mark.parametrize("status", [302, 307])
def test_a_redirect_is_not_followed(model, status):
    elsewhere = [("Location", f"{model.url}/v1/chat/completions")]
    with serving(status, [], elsewhere) as url, pytest.raises(RematchError, match=f"status {status}"):
        ask(url)
    assert not model.requests


@pytest.mark.parametrize(
    ("status", "pieces", "pause", "cause"),
    [
        (404, [b'{"error": "model tiny not found"}'], 0, "model tiny not found"),
        (200, [b"<html>"], 0, "not valid JSON"),
        (200, [b'{"choices": []}'], 0, "choices"),
        (200, [b" "] * 100, 0.05, "timed out"),
        (200, [b" " * 3_000_000], 0, "over 2,000,000 bytes"),
    ],
)
def test_a_bad_answer_is_an_error_that_names_the_cause(status, pieces, pause, cause):
    with serving(status, pieces, pause=pause) as url, pytest.raises(RematchError, match=cause):
        ask(url)


@pytest.mark.parametrize(
    "url", ["localhost:11434", "file:///notes", "http://me:pw@localhost", "http://localhost?key=1"]
)
def test_the_policy_refuses_other_schemes_and_credentials(sandbox, url):
    assert "model.url" in sandbox.run("config", "set", "model.url", url, status=1).stderr
