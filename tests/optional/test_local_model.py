"""The endpoint runner against a real llama.cpp server.

Its weak model shows transport and refusals, never quality.

`REMATCH_TEST_LLAMA_SERVER` names the `llama-server` program, and `REMATCH_TEST_GGUF` a file from
`make_gguf.py`. Run with `-s` to see what became of the model's proposals.
"""

import os
import socket
import subprocess
from contextlib import suppress
from http.client import HTTPConnection
from pathlib import Path

import pytest

from rematch_core.api import Input, TurnEnd
from rematch_core.testing.sandbox import wait_for
from support.reflection import configure, dialogue, model_status, reflect, skills

SERVER = os.environ.get("REMATCH_TEST_LLAMA_SERVER")
GGUF = os.environ.get("REMATCH_TEST_GGUF")
pytestmark = pytest.mark.skipif(
    not (SERVER and GGUF), reason="a real local model is run by `nox -s local_model`"
)


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def is_ready():
        connection = HTTPConnection("127.0.0.1", port, timeout=5)
        with suppress(OSError):
            connection.request("GET", "/health")
            return connection.getresponse().status == 200
        return False

    options = (
        f"--host 127.0.0.1 --port {port} --threads 1 --ctx-size 6144 --parallel 1 --log-disable"
    ).split()
    with subprocess.Popen(
        [SERVER, "-m", GGUF, *options], env={"HOME": str(tmp_path_factory.mktemp("home"))}
    ) as server:
        try:
            wait_for(is_ready, "the model server", 120)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def use(sandbox, url):
    configure(
        sandbox, runner="endpoint", url=url, name=Path(GGUF).stem, call_tokens=6000, seconds=1800
    )


def report(sandbox):
    status = model_status(sandbox)
    print(
        "\n",
        [(call["purpose"], call["tokens"], call["outcome"]) for call in status["calls"]],
        status["last_error"],
    )
    with sandbox.app() as app:
        for state in app.library.entries():
            print(
                state.origin, state.status, state.current.findings, app.library.content(state).files
            )
    return status


@pytest.mark.parametrize(
    "text", ["no, use pnpm here, not npm", "thanks, now add a changelog entry"]
)
def test_a_session_is_read_or_stays_pending_and_every_call_is_charged(sandbox, shop, url, text):
    use(sandbox, url)
    sandbox.store_session(shop, dialogue(text))
    reflect(sandbox)
    status = report(sandbox)
    outcomes = [call["outcome"] for call in status["calls"]]
    assert outcomes
    assert set(outcomes) <= {"ok", "invalid reply"}
    assert all(call["tokens"] > 500 for call in status["calls"])
    assert status["sessions"]["waiting"] == ("invalid reply" in outcomes)
    assert not ("invalid reply" in outcomes and skills(sandbox))


def test_a_remembered_rule_survives_whatever_the_editor_answers(sandbox, shop, url):
    use(sandbox, url)
    sandbox.store_session(
        shop, [Input(text="remember: squash migrations before a release"), TurnEnd()]
    )
    reflect(sandbox)
    assert report(sandbox)["calls"][-1]["purpose"].startswith("edit")
    assert [state.status for state in skills(sandbox).values()] == ["provisional"]


def test_a_server_that_has_loaded_another_model_fails_closed(sandbox, shop, url):
    use(sandbox, url)
    configure(sandbox, name="some-other-model")
    sandbox.store_session(shop, dialogue("no, use pnpm here, not npm"))
    reflect(sandbox)
    assert [call["outcome"] for call in report(sandbox)["calls"]] == ["wrong model"]
    assert not skills(sandbox)
