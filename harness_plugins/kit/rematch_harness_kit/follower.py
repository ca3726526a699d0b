"""For a host whose hooks say less than its transcript: reading that as it grows."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from rematch_core.api import Abort, History, Input, Record, Reply, Source, Start, TurnEnd


class Follower:
    """A host may write late, so nothing that must be right at once can rest on this."""

    def __init__(self, history: History, transcript: Path) -> None:
        self._history = history
        self._source = Source(transcript)
        self._stamp = ""
        self._compactions = 0
        #: The main agent's latest.
        self.reply = ""
        self.turn_end = TurnEnd()
        self.news()  # what is there already is no news

    def news(self) -> list[Record]:
        """What such hosts fire no hook for: aborts, words typed mid-turn, and compactions.

        The reader counts the last in its `state["compactions"]`.
        """
        found: list[Record] = []
        with suppress(OSError):
            stamp = self._history.stamp(self._source.path)
            if stamp != self._stamp:
                found = self._read()
                self._stamp = stamp
        compactions = self._source.cursor.get("state", {}).get("compactions", 0)
        if compactions > self._compactions:
            found.append(Start(source="compact"))
        self._compactions = compactions
        return found

    def _read(self) -> list[Record]:
        found: list[Record] = []
        for _, record in self._history.read(self._source):
            if record.agent:
                continue
            if isinstance(record, Reply):
                self.reply = record.text
            elif isinstance(record, TurnEnd):
                self.turn_end = record
            elif isinstance(record, Abort):
                found.append(replace(record, id=""))
            elif isinstance(record, Input) and not record.starts_turn:
                found.append(replace(record, id="", human=None))
        return found
