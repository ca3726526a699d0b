"""What the user may have meant by a word that is no command."""

from collections.abc import Collection
from difflib import get_close_matches

from rematch_core.declarations import Command

_OPTIONS = {"help": "--help", "version": "--version"}
_MOST = 3
_LIKENESS = 0.7


def suggest(commands: Collection[Command], group: str, word: str) -> list[str]:
    """What to type after `rematch`. `group` is the words before `word`, such as `library`.

    Meaning goes before spelling: `list` is nearer to `lint` than to `library ls`.
    """
    word = word.lower().rstrip(":")
    if word in _OPTIONS:
        return [_OPTIONS[word]]
    within = [command for command in commands if command.name.startswith(f"{group} ".lstrip())]
    words = {word}
    for command in commands:
        if group and word in command.guesses:
            words.add(_last_word(command))
    found = [command for command in within if _last_word(command) in words]
    found = found or [command for command in commands if word in _words_of(command)]
    if not found:
        known = {known for command in within for known in _words_of(command)}
        close = set(get_close_matches(word, known, 1, _LIKENESS))
        found = [command for command in within if close & _words_of(command)]
    orders = {command.name: command.order for command in commands}
    found.sort(key=lambda command: (" " in command.name, orders.get(command.name.split()[0], 0)))
    if found and " " not in found[0].name:
        return [found[0].name]
    return [command.name for command in found[:_MOST]]


def _last_word(command: Command) -> str:
    return command.name.split()[-1]


def _words_of(command: Command) -> set[str]:
    return {_last_word(command), *command.guesses}
