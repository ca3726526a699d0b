"""Tells a prompt that is sent again from one that is said again."""

import re
from dataclasses import dataclass

from rematch_core.traces.records import Abort, Input, Record, Reply, ToolCall, TurnEnd

_MOMENTS_SECONDS = 60
#: Anything shorter, such as "yes", may well answer two questions in a minute.
_BRIEF = 20
#: A prompt that was stopped and mended still has this share of its words.
_KEPT_SHARE = 0.8
_WORD = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff]|[^\W\u3040-\u30ff\u4e00-\u9fff]+")


@dataclass
class Attempt:
    """An input, and what has come of it so far."""

    input: Input | None = None
    begun: bool = False
    finished: bool = False
    aborted: bool = False

    def note(self, record: Record) -> None:
        if record.agent:
            return
        if isinstance(record, ToolCall | Reply):
            self.begun = True
        elif isinstance(record, TurnEnd):
            self.finished = self.begun
        elif isinstance(record, Abort) and not self.finished:
            self.aborted = True

    def is_resent_by(self, later: Input) -> bool:
        first = self.input
        # What is typed into a dialog answers a new call, and so is said anew.
        if first is None or not (later.starts_turn or later.how == "busy"):
            return False
        if first.text.split() == later.text.split():
            soon = later.at - first.at <= _MOMENTS_SECONDS and len(later.text) > _BRIEF
            return self.aborted or not self.begun or soon
        # A stop before the agent's first word leaves no record in some hosts.
        stopped = self.aborted or (not self.begun and later.starts_turn)
        return stopped and not first.rule and _mends(first.text, later.text)


def _mends(first: str, later: str) -> bool:
    words = set(_WORD.findall(first.casefold()))
    kept = words.intersection(_WORD.findall(later.casefold()))
    return len(first) > _BRIEF and bool(words) and len(kept) >= _KEPT_SHARE * len(words)
