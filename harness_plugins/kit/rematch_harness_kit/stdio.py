"""The session child's loop: one JSON object a line in, at most one out."""

import json
import signal
import sys
from collections.abc import Callable

from rematch_core.api import Json, Root


def answer_lines(
    root: Root, answer: Callable[[Json], Json], failed: Callable[[Json], Json]
) -> None:
    """Run until the host closes standard input.

    A message with an `id` always gets a reply with that `id`.
    """
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # A plugin's stray print must not reach the host.
    replies = sys.stdout.buffer
    sys.stdout = sys.stderr
    for line in sys.stdin.buffer:
        try:
            message = dict(json.loads(line.decode(errors="replace")))
        except (ValueError, TypeError, RecursionError):
            root.log("the host sent a line that is not a JSON object")
            continue
        try:
            reply = answer(message)
        except Exception as error:
            root.log_crash("live event", error)
            reply = failed(message)
        if "id" in message:
            replies.write(json.dumps({"id": message["id"], **reply}).encode() + b"\n")
            replies.flush()
