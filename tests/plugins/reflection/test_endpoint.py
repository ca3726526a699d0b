import json
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from rematch_core.api import (
    Asker,
    CutOff,
    ModelCall,
    Models,
    Outage,
    Policy,
    Prompt,
    RematchError,
    Strict,
    TooLarge,
)
from rematch_plugins.reflection.endpoint.runner import EndpointRunner
from support.reflection import configure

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

    with running(Handler) as url:
        yield url


@contextmanager
def running(handler):
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def answering(paths):
    """Each path has an answer, or a function from the request to a status and an answer."""
    bodies = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
            bodies.append(body)
            answer = paths.get(self.path, lambda body: (404, {}))
            status, answer = answer(body) if callable(answer) else (200, answer)
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

        def do_GET(self):
            self.do_POST()

    with running(Handler) as url:
        yield url, bodies


def completion(content="{}", finish="stop", **more):
    return {
        "model": "tiny",
        "choices": [{"message": {"content": content}, "finish_reason": finish}],
        **more,
    }


def ollama(**chat):
    return {
        "/api/version": {"version": "0.24.0"},
        "/api/show": {
            "model_info": {"general.architecture": "llama", "llama.context_length": 8192}
        },
        "/api/chat": {"model": "tiny", "message": {"content": "{}"}, **chat},
    }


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
    with (
        serving(status, [], elsewhere) as url,
        pytest.raises(RematchError, match=f"status {status}"),
    ):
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


def test_a_call_that_spent_its_output_on_thinking_reports_all_of_it():
    usage = {"prompt_tokens": 100, "completion_tokens": 0, "total_tokens": 4100}
    paths = {"/v1/chat/completions": completion(None, "length", usage=usage)}
    with answering(paths) as (url, _), pytest.raises(CutOff) as caught:
        ask(url)
    assert caught.value.tokens == 4100


def test_low_effort_is_asked_for_unless_the_server_refuses_it():
    def answer(body):
        if "reasoning_effort" in body:
            return 400, {"error": {"message": '"tiny" does not support thinking'}}
        return 200, completion()

    with answering({"/v1/chat/completions": answer}) as (url, bodies):
        assert ask(url).text == "{}"
    assert [body.get("reasoning_effort") for body in bodies[-2:]] == ["low", None]


@pytest.mark.parametrize("status", [401, 404, 429, 500, 503])
def test_a_server_that_serves_nobody_is_an_outage(status):
    with serving(status, []) as url, pytest.raises(Outage):
        ask(url)


def test_a_server_that_is_not_running_is_an_outage_that_costs_nothing():
    with serving(200, []) as url:
        pass
    with pytest.raises(Outage) as caught:
        ask(url)
    assert caught.value.tokens == 0


def test_ollama_is_given_its_context_and_told_not_to_cut():
    with answering(ollama()) as (url, bodies):
        assert ask(f"{url}/v1").text == "{}"
    assert bodies[-1]["options"]["num_ctx"] == 8192
    assert [bodies[-1][key] for key in ("truncate", "shift", "think")] == [False] * 3


def test_an_ollama_that_cut_the_prompt_all_the_same_is_not_believed():
    with (
        answering(ollama(prompt_eval_count=8192, eval_count=5)) as (url, _),
        pytest.raises(TooLarge),
    ):
        ask(url)


def test_a_prompt_that_was_cut_behind_a_proxy_is_noticed():
    cut = completion(system_fingerprint="fp_ollama", usage={"prompt_tokens": 4096})
    with answering({"/v1/chat/completions": cut}) as (url, _):
        runner = EndpointRunner(Policy.model_validate({"model": {"url": url, "name": "tiny"}}))
        with pytest.raises(Outage, match="cut the prompt"):
            runner.ask(ModelCall("", "word " * 5000, {}, model="tiny"))


@pytest.mark.parametrize(
    "paths", [ollama(), {"/props": {"default_generation_settings": {"n_ctx": 8192}}}]
)
def test_a_request_is_sized_to_the_servers_context(sandbox, paths):
    with answering(paths) as (url, bodies):
        configure(sandbox, runner="endpoint", url=url, name="tiny")
        with sandbox.app() as app:
            models = Models(app)
            asker = Asker(models, models.named_route())
            assert asker.limits.input_tokens + asker.limits.output_tokens == 8192
            with pytest.raises(TooLarge, match="takes 8,192"):
                asker.ask(Prompt("long-1", "", Strict), {"text": "word " * 5000}, str)
    assert not any("messages" in body for body in bodies)
