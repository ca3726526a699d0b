"""The files that a shell line reads and writes. Some hosts' agents have no other way to read."""

import posixpath
import re
from collections.abc import Callable, Iterator, Sequence

from rematch_core.shell import SimpleCommand, simple_commands
from rematch_core.shell.programs import operands
from rematch_core.shell.writes import written
from rematch_core.traces.records import ToolCall

_VIEWERS = frozenset({"cat", "bat", "nl", "head", "tail", "less"})
_MOST_PATHS = 50
_MAY_CHANGE = re.compile(r">(?!&\d|/dev/null)|\b(?:sed|perl|tee|cp|mv)\b")

#: Neutral tools' names, each with the files that it is used on.
_Uses = Iterator[tuple[str, Sequence[str]]]


def file_calls(call: ToolCall, relative: Callable[[str], str]) -> Iterator[ToolCall]:
    """A `read`, `edit` or `write` call for each plain use of a file in the call's shell line."""
    return (use for _, use in _placed(call, relative, _uses))


def file_changes(
    call: ToolCall, relative: Callable[[str], str], *, outputs: bool
) -> Iterator[tuple[int, ToolCall]]:
    """The `edit` and `write` calls in a shell line, each with its simple command's position.

    With `outputs`, also copies and programs' saved output, which are often only logs.
    """
    if not _MAY_CHANGE.search(call.command):  # saves parsing
        return iter(())
    return _placed(call, relative, _all_changes if outputs else _typed_changes)


def _placed(
    call: ToolCall, relative: Callable[[str], str], uses: Callable[[SimpleCommand], _Uses]
) -> Iterator[tuple[int, ToolCall]]:
    folder = ""
    for place, command in enumerate(simple_commands(call.command) if call.command else ()):
        if command.program == "cd" and len(command.words) == 2:
            folder = posixpath.join(folder, command.words[1])
        for tool, names in uses(command):
            named = (posixpath.join(folder, name) for name in names[:_MOST_PATHS] if name)
            paths = [relative(path) for path in named if "$" not in path and path != "/dev/null"]
            if paths:
                content = command.text.partition("\n")[2] if tool == "write" else ""
                yield place, ToolCall(tool=tool, agent=call.agent, paths=paths, content=content)


def _typed_changes(command: SimpleCommand) -> _Uses:
    if command.program == "perl" and written(command.words, command.text):
        yield "edit", operands(command.words[1:], ("-e", "-pe", "-ne"))
    elif command.program != "tee" or "\n" in command.text:
        yield from ((tool, names) for tool, names in _uses(command) if tool != "read")


def _all_changes(command: SimpleCommand) -> _Uses:
    yield from _typed_changes(command)
    yield "write", command.writes
    if command.program in ("tee", "cp", "mv"):
        yield "write", written(command.words, command.text) or ()


def _uses(command: SimpleCommand) -> _Uses:
    arguments = command.words[1:]
    if command.program in ("cat", "echo", "printf"):
        yield "write", command.writes
    if command.program in _VIEWERS:
        yield "read", operands(arguments, ("-n", "-c") if command.program != "cat" else ())
    elif command.program == "tee":
        yield "write", operands(arguments)
    elif command.program == "sed":
        names = list(filter(None, operands(arguments, ("-e", "-f"))))
        if not {"-e", "-f"} & set(arguments):
            names = names[1:]  # the script
        yield "edit" if written(command.words, command.text) else "read", names
