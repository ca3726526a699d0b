import math
from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from typing import Any

from rematch_core.api import Effect, Event, HookContext, Input, Json, Request, ToolCall
from rematch_plugins.kit.stems import stems, word_count

_HEADING = "From the user's rematch library, because it may apply here:"
#: Characters read from each end of a prompt.
_PROMPT_END = 2000
_RECENT_FILES = 5
#: BM25's usual constants.
_SATURATION, _LENGTH_WEIGHT = 1.2, 0.75
#: How well the best long unit must fit. docs/guide/authoring.md has the measurements.
_LEAST_FIT = 0.45
#: In a smaller library, that a stem is in most units does not show it to be a common word.
_FEWEST_UNITS = 100


class Retrieve:
    def __init__(self, settings: Json, context: HookContext) -> None:
        self._budget = settings["budget"]
        self._min_stems = settings["min_stems"]
        self._context = context
        self._prompt: set[str] = set()
        self._files: deque[set[str]] = deque(maxlen=_RECENT_FILES)
        self._indexed: Sequence[Any] | None = None
        self._units: list[Json] = []
        self._postings: dict[str, list[tuple[int, float]]] = {}
        #: Units sent since the last prompt, and their size: the budget is for the whole turn.
        self._sent: dict[str, int] = {}

    def __call__(self, event: Event) -> Effect | None:
        if event.agent:
            return None
        if isinstance(event, Input):
            text = (
                event.text
                if len(event.text) <= 2 * _PROMPT_END
                else f"{event.text[:_PROMPT_END]} {event.text[-_PROMPT_END:]}"
            )
            self._prompt = set(stems(text)) | (set() if event.starts_turn else self._prompt)
            self._sent = {}
        elif isinstance(event, ToolCall):
            self._files.extend(set(stems(path[-200:])) for path in event.paths[:_RECENT_FILES])
        elif isinstance(event, Request):
            return self._select()
        return None

    def _select(self) -> Effect | None:
        delivered = self._context.delivered
        room = (
            self._budget
            - len(_HEADING)
            - sum(size for key, size in self._sent.items() if key in delivered)
        )
        texts = []
        keys = []
        for unit in self._ranked():
            text = f"\n\n[{unit['source']}] {unit['text']}"
            if unit["key"] not in delivered and (size := len(text.encode())) <= room:
                room -= size
                self._sent[unit["key"]] = size
                texts.append(text)
                keys.append(unit["key"])
        return Effect(tell=_HEADING + "".join(texts), keys=keys) if texts else None

    def _ranked(self) -> list[Json]:
        self._index()
        scores: defaultdict[int, float] = defaultdict(float)
        shared: Counter[int] = Counter()
        for stem in self._prompt.union(*self._files):
            postings = self._postings.get(stem, ())
            rarity = _rarity(len(postings), len(self._units))
            for number, weight in postings:
                scores[number] += rarity * weight
                shared[number] += 1
        matching = {number for number, count in shared.items() if count >= self._min_stems}
        long = {number for number in matching if self._units[number]["long"]}
        # A long unit shares two stems with almost anything, so they are sent only on a subject that
        # one of them covers.
        if long and not any(
            self._fit(query, long) >= _LEAST_FIT for query in (self._prompt, *self._files) if query
        ):
            matching -= long
        return [
            self._units[number]
            for number in sorted(matching, key=lambda number: (-scores[number], number))
        ]

    def _fit(self, query: set[str], candidates: set[int]) -> float:
        """The best score, on a scale that depends little on the length of the query or
        the size of the library.
        """
        scores: defaultdict[int, float] = defaultdict(float)
        units = max(_FEWEST_UNITS, len(self._units))
        for stem in query:
            postings = self._postings.get(stem, ())
            rarity = math.sqrt(_rarity(len(postings), units) / _rarity(1, units))
            for number, weight in postings:
                if number in candidates:
                    scores[number] += rarity * weight
        return max(scores.values(), default=0) / math.sqrt(word_count(query))

    def _index(self) -> None:
        if (prepared := self._context.prepared()) is self._indexed:
            return
        self._indexed = prepared
        self._units = [unit for units in prepared for unit in units]
        lengths = [sum(unit["stems"].values()) for unit in self._units]
        average = sum(lengths) / len(lengths) if any(lengths) else 1
        self._postings = defaultdict(list)
        for number, unit in enumerate(self._units):
            damping = _SATURATION * (
                1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * lengths[number] / average
            )
            for stem, count in unit["stems"].items():
                self._postings[stem].append((number, count / (count + damping)))


def _rarity(holders: int, units: int) -> float:
    return math.log((units + 1) / (holders + 0.5))
