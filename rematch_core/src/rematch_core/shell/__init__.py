"""Reading a shell line as the simple commands that it runs, wrapped and nested ones included."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import dropwhile, takewhile
from operator import itemgetter

from rematch_core.shell.calls import KEYWORDS, Call, Word, calls_in
from rematch_core.shell.script import MAX_BYTES, MAX_DEPTH, Budget, Script, regex

_SHELLS = frozenset({"sh", "bash", "zsh", "dash", "ksh", "ash"})
# A wrapper's options that take a value.
_WRAPPERS = {
    "sudo": "-u -g -h -p -C -D -R -T -U -r -t --user --group --host --prompt --chdir",
    "doas": "-u -C",
    "env": "-u -C --unset --chdir",
    "time": "-f -o --format --output",
    "nice": "-n --adjustment",
    "ionice": "-c -n",
    "timeout": "-s -k --signal --kill-after",
    "exec": "-a",
    "xargs": "-a -d -E -I -L -n -P -s --arg-file --delimiter --max-args --max-procs --max-chars",
    "stdbuf": "-i -o -e --input --output --error",
    **dict.fromkeys(("nohup", "command", "builtin", "setsid"), ""),
}


@dataclass(frozen=True, slots=True)
class SimpleCommand:
    """One program with its arguments."""

    #: The program and its arguments: quotes removed, expansions as written, no leading `VAR=x`.
    words: tuple[str, ...]
    #: What patterns are tried on: `spelled`, the redirections, and any here-document after a
    #: newline.
    text: str
    #: The targets of its output redirections, and of those of an enclosing group or loop.
    writes: tuple[str, ...]
    line: int
    #: `words`, with the arguments as they were written.
    spelled: tuple[str, ...] = field(default=(), compare=False)

    @property
    def program(self) -> str:
        """The base name of the first word, or "" for a bare redirection."""
        return self.words[0].rpartition("/")[2] if self.words else ""


def _wrapped(program: str, words: list[Word]) -> list[Word]:
    """Return the command that follows a wrapper's options."""
    valued = _WRAPPERS[program].split()
    at = 1
    while at < len(words) and (word := words[at].value).startswith("-"):
        at += 1
        if word == "--":
            break
        if program == "command" and word.strip("-p"):  # -v and -V only look a name up.
            return []
        first = next(
            (index for index, letter in enumerate(word[:16]) if f"-{letter}" in valued), None
        )
        at += word in valued or (word[1:2] != "-" and first == len(word) - 1)
    rest = words[at + (program == "timeout") :]
    return list(
        dropwhile(lambda word: word.written in KEYWORDS or regex(r"\w++=").match(word.value), rest)
    )


def _executed(words: list[Word]) -> Iterator[list[Word]]:
    """Yield the commands of find's -exec actions."""
    rest = iter(words)
    for word in rest:
        if word.value in ("-exec", "-execdir", "-ok", "-okdir"):
            yield list(takewhile(lambda word: word.value not in (";", "+"), rest))


def _shell_script(arguments: tuple[str, ...], stdin: str | None) -> str | None:
    """Return the text that a shell with these arguments runs, unless that is in a file."""
    flags = ""
    rest = iter(arguments)
    for argument in rest:
        if not argument.startswith(("-", "+")):
            if "c" in flags:
                return argument
            return stdin if "s" in flags else None
        short = "" if argument.startswith("--") else argument
        flags += short
        if short.endswith(("o", "O")) or argument in ("--rcfile", "--init-file"):
            next(rest, None)
    return None if "c" in flags else stdin


def _forms(
    call: Call, words: list[Word], line: int, depth: int, budget: Budget
) -> Iterator[SimpleCommand | str]:
    """Yield a command as written, then what it stands for: other commands, and scripts
    still to be read.
    """
    if budget.commands <= 0 or budget.copied <= 0 or not (words or call.redirects):
        return
    written, values = zip(*words, strict=True) if words else ((), ())
    spelled = (*values[:1], *written[1:])
    text = " ".join((*spelled, *call.redirects))
    budget.commands -= 1 + len(words) // 64
    budget.copied -= len(text)
    # Each repeat may use half of what is left, so later commands are still read.
    if call.body is not None:
        text = f"{text}\n{call.body[: budget.copied // 2]}"
        budget.copied -= len(text)
    yield (command := SimpleCommand(values, text, call.writes, line, spelled))
    program = command.program
    if not program or depth >= MAX_DEPTH:
        return
    if program != values[0]:
        yield from _forms(call, [Word(program, program), *words[1:]], line, depth, budget)
    elif program in _SHELLS:
        yield _shell_script(values[1:], call.stdin) or ""
    elif program == "eval":
        yield " ".join(values[1:])
    elif program == "find" or program in _WRAPPERS:
        commands = _executed(words) if program == "find" else [_wrapped(program, words)]
        for inner in commands:
            if inner:
                yield from _forms(call, inner, line, depth + 1, budget)


@lru_cache(maxsize=8)
def simple_commands(source: str) -> tuple[SimpleCommand, ...]:
    """Return every simple command in source order, each followed by those that it wraps
    or hands to a shell.
    """
    budget = Budget()
    found: list[tuple[tuple[int, ...], SimpleCommand]] = []
    # Outer scripts first: they get the budget before those inside them. Each is (place, line,
    # writes, text).
    queue: list[tuple[tuple[int, ...], int, tuple[str, ...], str]] = [((), 1, (), source)]
    for place, first, writes, text in queue:
        if len(place) > MAX_DEPTH or budget.tokens <= 0 or budget.commands <= 0:
            break
        script = Script(text[: MAX_BYTES * 4] if place else text, budget)
        previous = None
        queue += [((*place, at), first + line - 1, (), inner) for at, line, inner in script.nested]
        for call in calls_in(script):
            if (
                previous
                and call.stdin is None
                and script.code[previous.end : call.start][:9].strip() == b"|"
            ):
                call.stdin = previous.stdin  # cat <<EOF | sh
            call.writes += writes
            line = first + script.line(call.start) - 1
            previous = call
            for form in _forms(call, call.words, line, 0, budget):
                if not isinstance(form, str):
                    found.append(((*place, call.start), form))
                elif form:
                    start = next((at for body, at in script.bodies.values() if body is form), None)
                    queue.append(
                        (
                            (*place, call.start),
                            first + start - 1 if start else line,
                            call.writes,
                            form,
                        )
                    )
    return tuple(command for _, command in sorted(found, key=itemgetter(0)))


def syntax_error(source: str) -> int | None:
    """Return the line of the first parse error.

    A source past a limit has one, at the line where reading stopped.
    """
    script = Script(source, Budget())
    node = script.parse().root_node
    offsets = script.unclosed
    if not script.whole:
        offsets.append(node.end_byte)
    elif node.has_error:
        while not node.is_error and (
            child := next((child for child in node.children if child.has_error), None)
        ):
            node = child
        offsets.append(node.start_byte)
    return script.line(min(offsets)) if offsets else None
