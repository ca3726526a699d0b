"""The tool outputs of an outgoing request, without sending the whole conversation
through the pipe each time.
"""

from typing import Any

from rematch_core.api import Json, Output, Request
from rematch_harness_kit.fields import text_of

#: For each message: its role and, for a tool's result, something that changes when its content
#: does.
Outline = list[list[Any]]


class Outputs:
    """The texts of a request's tool outputs, kept so that each is sent only once."""

    def __init__(self) -> None:
        self._texts: dict[str, str] = {}

    def missing(self, outline: Outline, bodies: Json) -> list[int]:
        """Take in the `bodies` that were asked for, by position, and return the
        positions still needed.
        """
        self._texts |= {
            outline[int(position)][1]: text_of(content) for position, content in bodies.items()
        }
        return [
            n
            for n, (role, key) in enumerate(outline)
            if role == "toolResult" and key not in self._texts
        ]

    def request(self, outline: Outline, agent: str) -> tuple[Request, list[int]]:
        """The request, and the position among the messages of each of its outputs."""
        outputs = []
        positions = []
        turn = 0
        for position, (role, key) in enumerate(outline):
            turn += role == "user"
            if role == "toolResult":
                outputs.append(Output(self._texts[key], turn))
                positions.append(position)
        self._texts = {
            outline[position][1]: output.text
            for position, output in zip(positions, outputs, strict=True)
        }
        return Request(agent, outputs, turn), positions
