"""Telling what a person typed from what else is submitted as the user. The transcript cannot."""

import time
from collections import deque
from dataclasses import replace

from rematch_core.api import Input, Json
from rematch_harness_kit.fields import digest_of
from rematch_harness_kit.pi_family.vocabulary import (
    is_prompt,
    prompt_input,
    prompt_text,
    skill_prompt,
)

_REMEMBERED = 64


class Prompts:
    """Pairs `input` events, which know the source, with the messages that follow, which
    have the stored text.
    """

    def __init__(self, *, unattended: bool) -> None:
        self._unattended = unattended
        self._inputs: deque[Json] = deque(maxlen=_REMEMBERED)
        self._seen: deque[tuple[object, str]] = deque(maxlen=_REMEMBERED)
        self._since = time.time()

    def expect(self, event: Json) -> None:
        self._inputs.append(event | {"text": event["text"].strip()})

    def unanswered(self, messages: list[Json]) -> list[Input]:
        """omp prepares a request before it announces the prompt.

        One left over from an earlier run is no news.
        """
        return [
            r
            for message in messages
            if message.get("timestamp", 0) / 1000 >= self._since
            for r in self.of(message)
        ]

    def of(self, message: Json) -> list[Input]:
        text = prompt_text(message) if is_prompt(message) else skill_prompt(message)
        identity = (message.get("timestamp"), text)
        if not text or identity in self._seen:
            return []
        self._seen.append(identity)
        source = self._take(text)
        typed = source.get("text", "")
        template = typed.startswith("/") and text not in typed and not text.startswith("/")
        foreign = self._unattended or source.get("source") == "extension"
        busy = message.get("steering") or source.get("streamingBehavior")
        prompt = replace(
            prompt_input(text, busy=busy), human=False if foreign or template else None
        )
        if template and not foreign:
            # The transcript holds only the template's text, so this is the one record of what was
            # typed.
            return [
                prompt,
                Input(id=digest_of(*identity), text=typed, how="command", counted=False),
            ]
        return [prompt]

    def _take(self, text: str) -> Json:
        """The input with this text, else the latest: the host or an extension may have
        expanded it.
        """
        if not self._inputs:
            return {}  # outside its terminal interface, omp has no `input` event
        source = next((item for item in self._inputs if item["text"] == text), self._inputs[-1])
        self._inputs.remove(source)
        # In omp, a command is an `input` too, and most lead to no message.
        commands = [item for item in self._inputs if item["text"][:1] in "/!"]
        for stale in [item for item in commands if not item.get("streamingBehavior")]:
            self._inputs.remove(stale)
        return source
