"""Rule `user-words`: a pattern that matches what the user typed.

Patterns are only ever tried on tool calls.
"""

import re
from collections.abc import Iterator

from rematch_core.api import SPEC, Entry, Finding, LintContext
from rematch_plugins.lint.sources import rule
from rematch_plugins.lint.spec_strings import SpecString, spec_strings

_PROMPT_FIELD = re.compile(
    r"(?i)prompt|message|text|(?:user|human)[_-]?(?:prompt|message|input|text|said)?|utterance"
)
_PROMPT_TOOL = re.compile(r"(?i)\W*(?:user|human|prompt|user_?(?:prompt\w*|message|input))\W*")
_CONVERSATION = re.compile(
    r"\b(?:i (?:told|said|asked|meant|want|already)|why (?:did|are|would|do) you|you (?:should|"
    r"forgot|keep|didn'?t)"
    r"|you must|that'?s (?:wrong|not)|(?:can|could|would) you|not what i|how many times|"
    r"stop (?:using|doing)"
    r"|(?:don'?t|do not|never|always|please|no|we) use|please (?:don'?t|do not|stop))\b"
)
#: No program is called this.
_NO_COMMAND = re.compile(
    r"(?:please|don'?t|do not|never|always|actually|remember|instead|wrong)\b|use [a-z]+ (?:not|in)"
)
_SPOKEN = re.compile(
    r"\b(?:use|not|don'?t|never|always|please|instead|you|your|we|should|stop|the|this|that)\b"
)
_SHARED_WORDS = 3


@rule
def check(entry: Entry, context: LintContext) -> Iterator[Finding]:
    # What the user put in quotation marks is text from the work, which a pattern may well look for.
    quotes = [
        " ".join(_words(re.sub(r'`[^`]*`|"[^"]*"|“[^“”]*”', " _ ", quote)))
        for quote in context.quotes
    ]
    strings = [string for string in spec_strings(entry) if string.in_matcher]
    with_tool = {string.keys[:-1] for string in strings if string.keys[-1] == "tool"}
    for string in strings:
        if _names_the_prompt(string, with_tool) or any(
            _is_speech(string, text, quotes) for text in _literals(string)
        ):
            message = (
                f"`{string.name}` matches what the user typed, "
                "but patterns are tried only on tool calls. "
                "Describe the call instead: its tool, command or path."
            )
            yield Finding(message, SPEC, string.line)


def _names_the_prompt(string: SpecString, with_tool: set[tuple[str, ...]]) -> bool:
    if string.keys[-2] != "input":
        return string.keys[-1] == "tool" and bool(_PROMPT_TOOL.fullmatch(string.value))
    # A named tool may have such a field of its own, as `task` has `prompt`.
    own_field = string.keys[:-2] in with_tool and not string.keys[-1].lower().startswith(
        ("user", "human")
    )
    return bool(_PROMPT_FIELD.fullmatch(string.keys[-1])) and not own_field


def _words(text: str) -> list[str]:
    return re.findall(r"[\w'-]+", text.lower().replace("’", "'"))


def _literals(string: SpecString) -> list[str]:
    """The words of each alternative of a pattern."""
    text = re.sub(r"\(\?\w*:?|\\[A-Za-z]|\[[^\[\]]*\]", " ", string.value.replace("'?", "'"))
    return [" ".join(_words(alternative)) for alternative in text.split("|")]


def _is_speech(string: SpecString, text: str, quotes: list[str]) -> bool:
    is_command = string.keys[-1] == "command"
    if _CONVERSATION.search(text) or (
        is_command and _NO_COMMAND.match(text) and "-" not in string.value
    ):
        return True
    if not text.isascii() and text in quotes:
        return True
    words = text.split()
    size = 2 if is_command and len(words) == 2 and _SPOKEN.fullmatch(words[0]) else _SHARED_WORDS
    runs = (" ".join(words[at : at + size]) for at in range(len(words) - size + 1))
    # In a command, words after the program are its arguments: "nvm use 20", "docker stop web".
    spoken = _SPOKEN.match if is_command and len(words) <= _SHARED_WORDS + 1 else _SPOKEN.search
    return bool(spoken(text)) and any(
        _SPOKEN.search(run) and f" {run} " in f" {q} " for run in runs for q in quotes
    )
