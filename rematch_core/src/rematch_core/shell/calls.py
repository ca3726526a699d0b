"""The commands in a parsed script, with their words and redirections."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from tree_sitter import Node

from rematch_core.shell.script import MAX_BYTES, Script

_COMMANDS = frozenset({"command", "declaration_command", "unset_command"})
_REDIRECTS = frozenset({"file_redirect", "herestring_redirect"})
KEYWORDS = frozenset(
    {"{", "}", "!", "if", "then", "elif", "else", "fi", "while", "until", "do", "done", "esac"}
)
_PARTS = frozenset({"command_name", "concatenation", "translated_string", "variable_assignment"})
_PLAIN = frozenset(
    {"word", "number", "raw_string", "variable_name", "file_descriptor", "string_content"}
)
_WORDS = _PLAIN | _PARTS | {"string", "ansi_c_string", "simple_expansion", "expansion"}


class Word(NamedTuple):
    written: str
    value: str


@dataclass(slots=True)
class Call:
    """A command as the parser found it."""

    start: int
    end: int
    writes: tuple[str, ...]
    words: list[Word] = field(default_factory=list)
    redirects: list[str] = field(default_factory=list)
    body: str | None = None
    stdin: str | None = None


def _unquoted(node: "Node", script: Script) -> str:
    kind = node.type
    text = script.text(node.start_byte, node.end_byte)
    if kind in _PARTS:
        return "".join(
            _unquoted(part, script)
            for part in node.children
            if kind != "translated_string" or part.is_named
        )
    if kind == "raw_string":
        return text[1:-1]
    if kind == "ansi_c_string":
        return re.sub(
            r"\\([nt'\"\\])",
            lambda escape: {"n": "\n", "t": "\t"}.get(escape[1], escape[1]),
            text[2:-1],
        )
    if kind == "string":
        return re.sub(r"\\(?:\n|([$`\"\\]))", r"\1", text[1:].removesuffix('"'))
    return re.sub(r"\\(?:\n|(.))", r"\1", text) if kind == "word" else text


def _word(node: "Node", script: Script) -> Word:
    text = script.text(node.start_byte, node.end_byte)
    return Word(
        text, _unquoted(node, script) if "'" in text or '"' in text or "\\" in text else text
    )


def _add_redirect(call: Call, node: "Node", script: Script) -> None:
    parts = node.children
    index = 1 if parts[0].type == "file_descriptor" else 0
    operator = parts[index].type
    targets = parts[index + 1 :]
    target = None if operator.endswith("-") or not targets else targets.pop(0)
    call.redirects.append(script.text(node.start_byte, (target or parts[index]).end_byte))
    # The grammar files later arguments under the target.
    call.words += [_word(extra, script) for extra in targets]
    if document := script.bodies.get(parts[index].start_byte):
        call.body = document[0] if call.body is None else f"{call.body}\n{document[0]}"
        call.stdin = document[0]
    elif target and (value := _word(target, script).value):
        if operator == "<<<":
            call.stdin = value
        elif ">" in operator and not (operator == ">&" and value.isdigit()):
            call.writes += (value,)


def _call(parts: "list[Node]", writes: tuple[str, ...], script: Script) -> Call:
    call = Call(parts[0].start_byte, parts[-1].end_byte, ())
    end = -3
    for part in parts:
        kind = part.type
        if kind in _REDIRECTS:
            _add_redirect(call, part, script)
        elif (
            part.end_byte > part.start_byte
            and kind != "comment"
            and (call.words or kind != "variable_assignment")
        ):
            word = _word(part, script)
            if (
                call.words
                and part.start_byte - end <= 2
                and script.code[end : part.start_byte] in (b"", b"\\\n")
            ):
                word = Word(*map(str.__add__, call.words.pop(), word))
            if call.words or word.written not in KEYWORDS:
                call.words.append(word)
            end = part.end_byte
    call.writes += writes
    if "<<" in "".join(word.written for word in call.words):  # git commit -m "$(cat <<EOF ...)"
        inside = [body for at, (body, _) in script.bodies.items() if call.start <= at < call.end]
        call.body = "\n".join(inside)[:MAX_BYTES] if inside else call.body
    return call


def calls_in(script: Script) -> Iterator[Call]:
    """Walk the tree in source order, carrying redirections down to the commands that
    they apply to.
    """
    stack: list[tuple[Node, list[Node], tuple[str, ...]]] = [(script.parse().root_node, [], ())]
    while stack and script.budget.commands > 0 and script.budget.copied > 0:
        node, redirects, writes = stack.pop()
        kind = node.type
        children = node.children
        if kind in _COMMANDS:
            yield _call(children + redirects, writes, script)
            writes = ()
        elif kind in ("redirected_statement", "function_definition"):
            own = [child for child in children if child.type in _REDIRECTS]
            stack += [(child, [], ()) for child in reversed(own)]
            if body := node.child_by_field_name("body"):
                stack.append((body, own + redirects, writes))
            elif own:
                yield _call(own + redirects, writes, script)
            continue
        elif kind in ("list", "pipeline", "negated_command"):
            # The grammar hangs the last command's on the whole.
            stack.append((children.pop(), redirects, writes))
        elif kind == "ERROR":
            for is_word, run in groupby(children, lambda child: child.type in _WORDS):
                if is_word and (words := list(run))[0].type in ("command_name", "word"):
                    yield _call(words, writes, script)
        elif redirects:
            group = _call(redirects, writes, script)
            writes = group.writes
            if kind in ("test_command", "variable_assignment", "variable_assignments"):
                yield group
        stack += [(child, [], writes) for child in reversed(children) if child.child_count]
