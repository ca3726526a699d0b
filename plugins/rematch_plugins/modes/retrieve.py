"""Mode `retrieve`: the parts of long skills that bear on the prompt."""

import math
import re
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
_SATURATION = 1.2
_LENGTH_WEIGHT = 0.75
#: How well the best long unit must fit, and how much a longer query raises that bar. The
#: performance page has the measurements.
_LEAST_FIT = 0.24
_LENGTH_POWER = 0.8
#: Words of any day's programming. They say little about a prompt's subject, however rare they are
#: in the library.
_EVERYDAY = frozenset(
    stems(
        """add again agent already another approach back best better branch bug build call change
        check ci code commit config continue create current design different directory docs
        document done each else error even every everything explain fail failure feature file
        find first fix folder follow git github give go good great help implement include issue
        keep know last like look main md merge new next ok okay open other plan pr practice
        problem project pull push put read readme really remove repo review right run same
        section see seem session set show something spec start state step still sure take tell
        test thing think though time try update user version way well work write wrong"""
    )
)
_EVERYDAY_WEIGHT = 0.15
#: In Japanese, a borrowed word gives many pairs of characters, and so does grammar.
_KATAKANA = re.compile("[\u30a0-\u30ff]{2}")
_KATAKANA_WEIGHT = 0.5
_HIRAGANA = re.compile("[\u3040-\u309f]")
_HIRAGANA_LENGTH = 0.15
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
            text = event.text
            if len(text) > 2 * _PROMPT_END:
                text = f"{text[:_PROMPT_END]} {text[-_PROMPT_END:]}"
            if event.starts_turn:
                self._prompt = set()
            self._prompt.update(stems(text))
            self._sent = {}
        elif isinstance(event, ToolCall):
            self._files.extend(set(stems(path[-200:])) for path in event.paths[:_RECENT_FILES])
        elif isinstance(event, Request):
            return self._select()
        return None

    def _select(self) -> Effect | None:
        delivered = self._context.delivered
        spent = sum(size for key, size in self._sent.items() if key in delivered)
        room = self._budget - len(_HEADING) - spent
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
        telling: Counter[int] = Counter()
        for stem in self._prompt.union(*self._files):
            postings = self._postings.get(stem, ())
            rarity = _rarity(len(postings), len(self._units))
            for number, weight in postings:
                scores[number] += rarity * weight
                shared[number] += 1
            if stem not in _EVERYDAY:
                telling.update(number for number, _ in postings)
        matching = {n for n in shared if self._is_enough(n, shared[n], telling[n])}
        long = {number for number in matching if self._units[number]["long"]}
        # A long unit shares two stems with almost anything, so they are sent only on a subject that
        # one of them covers.
        queries = filter(None, (self._prompt, *self._files))
        if long and not any(self._fit(query, long) >= _LEAST_FIT for query in queries):
            matching -= long
        best_first = sorted(matching, key=lambda number: (-scores[number], number))
        return [self._units[number] for number in best_first]

    def _is_enough(self, number: int, shared: int, telling: int) -> bool:
        """`telling` of the `shared` stems are not everyday ones. A short rule may have no other."""
        if telling:
            return bool(shared >= self._min_stems)
        return bool(shared >= self._min_stems and 2 * shared > len(self._units[number]["stems"]))

    def _fit(self, query: set[str], candidates: set[int]) -> float:
        """The best score, on a scale that depends little on the query's or the library's size."""
        scores: defaultdict[int, float] = defaultdict(float)
        telling: Counter[int] = Counter()
        units = max(_FEWEST_UNITS, len(self._units))
        for stem in query:
            postings = self._postings.get(stem, ())
            rarity = math.sqrt(_rarity(len(postings), units) / _rarity(1, units))
            if stem in _EVERYDAY:
                rarity *= _EVERYDAY_WEIGHT
            else:
                telling.update(number for number, _ in postings)
            if _KATAKANA.match(stem):
                rarity *= _KATAKANA_WEIGHT
            for number, weight in postings:
                scores[number] += rarity * weight
        fitting = (scores[number] for number in candidates if telling[number] >= self._min_stems)
        return max(fitting, default=0) / math.pow(_length(query), _LENGTH_POWER)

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


def _length(query: set[str]) -> float:
    grammar = set(filter(_HIRAGANA.search, query))
    return max(1, word_count(query - grammar) + _HIRAGANA_LENGTH * len(grammar))
