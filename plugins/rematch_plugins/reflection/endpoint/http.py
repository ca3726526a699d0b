"""One JSON request to the server at `model.url`, and to nowhere else."""

import json
import time
from http.client import HTTPException, HTTPResponse
from typing import TypeVar
from urllib.error import URLError
from urllib.request import HTTPHandler, HTTPSHandler, OpenerDirector, Request

from pydantic import BaseModel

from rematch_core.api import (
    Cause,
    Json,
    Outage,
    RematchError,
    no_answer,
    one_line,
    parse_object,
    redact,
    validate,
)

M = TypeVar("M", bound=BaseModel)

#: For a question about the server, which runs no model.
PROBE_SECONDS = 10
_REPLY_LIMIT = 2_000_000


def fetch(url: str, body: Json | None, shape: type[M], seconds: float) -> M:
    """A POST, or with no body a GET."""
    status, data = _send(url, body, seconds)
    detail = one_line(redact(data[:4000].decode(errors="replace")), 300)
    if status != 200:
        raise no_answer(f"{url} answered with status {status}. {detail}".strip(), status=status)
    what = f"The answer from {url}"
    try:
        answer = parse_object(data, what)
    except RematchError as error:
        raise Outage(str(error), Cause.SETUP) from None
    # A gateway that has already sent its headers reports its provider's failure in the body.
    if answer.get("error"):
        raise no_answer(f"{url} gave no answer: {detail}")
    return validate(shape, answer, what)


def _send(url: str, body: Json | None, seconds: float) -> tuple[int, bytes]:
    # With only these handlers, no proxy setting and no redirect can carry the user's words to
    # another host.
    opener = OpenerDirector()
    opener.add_handler(HTTPHandler())
    opener.add_handler(HTTPSHandler())
    data = None if body is None else json.dumps(body).encode()
    deadline = time.monotonic() + seconds
    try:
        with opener.open(
            Request(url, data, {"Content-Type": "application/json"}), timeout=seconds
        ) as response:
            return response.status, _read(response, deadline)
    except URLError as error:
        # The request was never sent.
        raise Outage(f"{url} gave no answer: {error.reason}", Cause.UNREACHABLE, tokens=0) from None
    except TimeoutError:
        remedy = "If the model is only slow, raise `model.seconds`."
        raise Outage(
            f"{url} timed out after {seconds:g} seconds. {remedy}", Cause.UNREACHABLE
        ) from None
    except (OSError, HTTPException) as error:
        raise Outage(f"{url} gave no answer: {error}", Cause.UNREACHABLE) from None


def _read(response: HTTPResponse, deadline: float) -> bytes:
    """A socket's timeout starts again with every byte, so a server that trickles needs
    a deadline too.
    """
    data = b""
    while piece := response.read1(65536):
        data += piece
        if time.monotonic() > deadline:
            raise TimeoutError
        if len(data) > _REPLY_LIMIT:
            raise HTTPException(f"it sent over {_REPLY_LIMIT:,} bytes")
    return data
