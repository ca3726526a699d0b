"""Scores how likely a follow-up prompt is to correct the agent."""

import math
from functools import lru_cache

from rematch_plugins.reflection.flagger.cues import families
from rematch_plugins.reflection.flagger.prose import HEAD, fold, prose_of, split

THRESHOLD = 0.5
RULE_SCORE = 0.75  # the least that an explicit rule, or the reason for a rejection, scores
PREV_TAIL = 160
LONG_PROMPT = 60  # tokens; more words hold more cues by chance
_TEXTS_KEPT = 1024  # forks, templates and short answers bring the same words again and again

BIAS = -1.45
ABORT_WEIGHT = 1.2  # too little by itself: people also stop the agent to give it the next task
ASKED_AFTER_ABORT_WEIGHT = 0.5
WEIGHTS = {
    "rule": 2.0,
    "rejection": 2.4,
    "restatement": 1.65,
    "blame": 2.0,
    "challenge": 1.95,
    "undo": 1.55,
    "contrast": 1.5,
    "distaste": 1.75,
    "norm": 1.3,
    "revision": 0.8,
    "negation": 0.45,
    "limit": 0.5,
    "opinion": 0.5,
    "objection": 0.25,
    "approval": -0.85,
    "failure": -1.25,
    "task": -0.9,
    "long": -0.95,
    "agent_asked": -0.1,
    "agent_acting": 1.0,
    "agent_apologised": 0.45,
    "declined_offer": -2.0,
}
_CORRECTIVE = frozenset(
    {"rule", "rejection", "restatement", "blame", "challenge", "undo", "contrast", "distaste"}
)


def score(text: str, prev: str = "", *, interrupted: bool = False, rejected: bool = False) -> float:
    """Return 0 to 1; a prompt that reaches THRESHOLD is flagged.

    `prev` is the end of the previous assistant message. `interrupted` says that the user has just
    aborted the agent, and `rejected` that `text` is the reason that they gave for rejecting a tool
    call.
    """
    if text[:HEAD].lstrip().casefold().startswith("remember:"):
        return 1.0
    found = evidence(text, prev)
    total = BIAS + sum(weight for name, weight in WEIGHTS.items() if name in found)
    if interrupted and _redirects(found):
        # A message that was cut short is only a sign of an abort, so the two do not add up.
        counted = WEIGHTS["agent_acting"] if "agent_acting" in found else 0
        total += ABORT_WEIGHT - counted
        if text[-HEAD:].rstrip().endswith(("?", "\uff1f")):
            total += ASKED_AFTER_ABORT_WEIGHT
    likelihood = 1 / (1 + math.exp(-total))
    # "Go on, but ..." after an abort gives its reason, just as a rejection does.
    gives_reason = rejected or (interrupted and "resume" in found)
    if "rule" in found or (gives_reason and _redirects(found)):
        return RULE_SCORE + (1 - RULE_SCORE) * likelihood
    return likelihood


def evidence(text: str, prev: str = "") -> set[str]:
    """Name the cue families in the prompt, and what the previous message adds to them."""
    own, words = _cues(text)
    found = {*own, *_context(prev[-PREV_TAIL:].rstrip())}
    if "agent_asked" in found and found & _CORRECTIVE == {"rejection"} and words <= 4:
        found.add("declined_offer")
    return found


@lru_cache(_TEXTS_KEPT)
def _cues(text: str) -> tuple[set[str], int]:
    """The prompt's own cue families, and its number of words."""
    tokens = split(fold(prose_of(text)))
    found = families(tokens)
    words = [token for token in tokens if token not in ".,?"]
    if not words or (len(words) <= 2 and found & {"filler", "approval"}):
        found.add("resume")
    if len(words) > LONG_PROMPT:
        found.add("long")
    return found, len(words)


@lru_cache(_TEXTS_KEPT)
def _context(ending: str) -> set[str]:
    tokens = split(fold(ending))
    if "?" in tokens[-25:]:
        return {"agent_asked"}
    found = set()
    if "apology" in families(tokens):
        found.add("agent_apologised")
    last_line = split(fold(ending.rpartition("\n")[2]))
    # A message that ends by announcing an action was cut short, even where the host recorded no
    # abort.
    if ending.endswith((":", "\uff1a")) or "acting" in families(last_line):
        found.add("agent_acting")
    return found


def _redirects(found: set[str]) -> bool:
    """Whether it is more than a plain request to go on."""
    return "resume" not in found or bool(found & (_CORRECTIVE | {"objection"}))
