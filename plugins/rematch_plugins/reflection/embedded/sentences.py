"""Which sentences of a prompt belong to its rule.

No word that could bear on the rule is left out.
"""

import re

from rematch_core.api import is_question, sentences
from rematch_plugins.reflection.embedded.conditions import EXCEPTION, turns_or_limits
from rematch_plugins.reflection.embedded.statements import (
    QUALIFIER,
    is_harmless,
    is_lasting,
    statements,
)

_SENTENCE_END = re.compile(r"(?<=[.!?？。！])\s+|\s*\n\s*")
_COMPLAINT = re.compile(
    r"(?:no\W+)?(?:why|what|how come|did(?:n't)? (?:you|i))\b.*[?？]", re.IGNORECASE
)
_NEXT_STEP = (
    r"(?:(?:and|now|then|next|please|so|can you|could you),? )*"
    r"(?:go ahead|go on|carry on|continue|try again|retry|redo|rerun|fix|add|install|update|finish|"
    r"do it)\b"
)
_TASK = re.compile(_NEXT_STEP, re.IGNORECASE)
_NOW = re.compile(
    r"(?:and |so )?(?:now|next|go ahead)\b(?!.*\b(?:except|unless|but|only|always|never)\b)",
    re.IGNORECASE,
)
_TASK_IN_SENTENCE = re.compile(rf"(?:, | and | then ){_NEXT_STEP}", re.IGNORECASE)
_EXCEPTION = re.compile(rf"\W*{EXCEPTION}", re.IGNORECASE)
_ITEM = re.compile(r"[-*+•] ")


def whole_sentences(prompt: str) -> list[str]:
    """Each with an exception that follows it, and with a list's opening that turns or limits it."""
    found: list[str] = []
    lead = ""
    for sentence in sentences(prompt):
        if found and _EXCEPTION.match(sentence):
            found[-1] += f" {sentence}"
        elif sentence.endswith(":") and turns_or_limits(sentence):
            lead = sentence
            found.append(sentence)
        elif lead and (item := _ITEM.match(sentence)):
            found.append(f"{lead} {sentence[item.end() :]}")
        else:
            found.append(sentence)
    return found


def rule_words(prompt: str) -> str:
    """An ordinary prompt without the complaint before its rule and the task after it.

    Empty if a sentence could be either part of the rule or a task: to drop it and to keep it could
    both be wrong.
    """
    parts = [sentence for sentence in _SENTENCE_END.split(prompt.strip()) if sentence]
    while parts and _COMPLAINT.fullmatch(parts[0]) and not QUALIFIER.search(parts[0]):
        del parts[0]
    while parts and _is_task(parts[-1]):
        del parts[-1]
    words = " ".join(parts)
    if _TASK_IN_SENTENCE.search(words) and not is_lasting(words):
        return ""
    if any(statement.whole for statement in statements(words)) or all(map(_bears_on_a_rule, parts)):
        return words
    return ""


def _is_task(sentence: str) -> bool:
    return bool(_TASK.match(sentence) and (_NOW.match(sentence) or not QUALIFIER.search(sentence)))


def _bears_on_a_rule(sentence: str) -> bool:
    if _TASK.match(sentence) or is_question(sentence):
        return False
    return any(statements(sentence)) or bool(QUALIFIER.search(sentence)) or is_harmless(sentence)
