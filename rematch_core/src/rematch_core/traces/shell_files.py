"""The files that a shell line reads and writes. Some hosts' agents have no other way to read."""

import posixpath
from collections.abc import Callable, Iterator, Sequence

from rematch_core.shell import SimpleCommand, simple_commands
from rematch_core.shell.programs import operands
from rematch_core.shell.writes import written
from rematch_core.traces.records import ToolCall

_VIEWERS = frozenset({"cat", "bat", "nl", "head", "tail", "less"})
_MOST_PATHS = 50


def file_calls(call: ToolCall, relative: Callable[[str], str]) -> Iterator[ToolCall]:
    """A `read`, `edit` or `write` call for each plain use of a file in the call's shell line."""
    folder = ""
    for command in simple_commands(call.command) if call.command else ():
        if command.program == "cd" and len(command.words) == 2:
            folder = posixpath.join(folder, command.words[1])
        for tool, names in _uses(command):
            named = (posixpath.join(folder, name) for name in names[:_MOST_PATHS] if name)
            paths = [relative(path) for path in named if "$" not in path and path != "/dev/null"]
            if paths:
                content = command.text.partition("\n")[2] if tool == "write" else ""
                yield ToolCall(tool=tool, agent=call.agent, paths=paths, content=content)


def _uses(command: SimpleCommand) -> Iterator[tuple[str, Sequence[str]]]:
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
