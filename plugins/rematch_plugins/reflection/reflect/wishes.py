"""Whether a sentence could state a lesson, judged with no model. Most that recur do not."""

import re
from enum import StrEnum

from rematch_core.api import FLAG_THRESHOLD, Flagger, is_question
from rematch_plugins.kit.stems import stems, word_count
from rematch_plugins.reflection.flagger.score import evidence

_LONGEST = 240
_ROUTINE_WORDS = 4
_BARE_WORDS = 3
#: These name today's task, and are no words of a rule.
_ADDRESS = re.compile(r"https?://|(?<!\S)~?/[\w.-]+/|#\d")
_MENTION = re.compile(r"@[\w./-]+")
#: People use these English words in any language. "Merged" is a report, so forms are not stemmed.
_STEP = re.compile(r"(?<![a-z])(?:commit|push|pr|pull request|merge|release|deploy)(?![a-z])")
_REPORT = re.compile(r"^(?:i|we)(?:'ve| have| just| already)* (?:\w+ed|\w*did|said|keep)\b|merged")
_WORK = re.compile(
    r"(?<![a-z])(?:commits|prs|branch|worktree|review|tests?|lint|ci|docs|readme|changelog)(?![a-z])"
)


class Wish(StrEnum):
    """What suggests that a sentence says how to work."""

    #: It objects, or states a rule.
    CORRECTION = "correction"
    #: It asks for a usual step, and for little else.
    ROUTINE = "routine"
    #: It speaks of the steps round a change.
    PROCESS = "process"
    #: It follows the task. That counts only where the tasks differ.
    ASIDE = "aside"


def wish_in(sentence: str, position: int, flagger: Flagger | None) -> Wish | None:
    """`position` is the sentence's place in its prompt."""
    lower = sentence.casefold()
    if len(sentence) > _LONGEST or _ADDRESS.search(sentence) or _REPORT.search(lower):
        return None
    words = word_count(set(stems(_MENTION.sub(" ", sentence))))
    is_a_step = bool(_STEP.search(lower))
    is_about_work = is_a_step or bool(_WORK.search(lower))
    if is_question(sentence) and words < 3 and not is_about_work:
        return None
    # What is said twice about one file is mostly one task that took two sessions.
    is_general = (words >= 2 or is_about_work) and not _MENTION.search(sentence)
    if is_general and flagger and flagger(sentence, "") >= FLAG_THRESHOLD:
        return Wish.CORRECTION
    if is_a_step and words <= _ROUTINE_WORDS:
        return Wish.ROUTINE
    if is_about_work and words >= 2:
        return Wish.PROCESS
    if position and words >= 3 and not is_question(sentence):
        return Wish.ASIDE
    return None


def says_nothing(words: str) -> bool:
    """Whether a prompt is only a path, or only agrees. It means something else each time."""
    rest = re.findall(r"\w+", _MENTION.sub(" ", words.casefold()).replace("go ahead", "go"))
    return len(rest) <= _BARE_WORDS and all("resume" in evidence(word) for word in rest)
