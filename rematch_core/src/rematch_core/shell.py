"""Read a shell line as the simple commands that it runs.

tree-sitter-bash does the parsing, after one pass that applies the limits, lifts out here-documents (whose size must
not count) and masks the valid forms that the grammar misreads.
"""

import re
from bisect import bisect
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, lru_cache
from itertools import dropwhile, groupby, islice, takewhile
from operator import itemgetter
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from tree_sitter import Language, Node, Tree

# What lies past a limit is not read. The first three are totals for a source and the scripts nested in it.
MAX_BYTES = 256 * 1024  # outside here-documents
MAX_TOKENS = 10_000  # words and punctuation marks outside here-documents
MAX_COMMANDS = 1_500
MAX_DEPTH = 6  # wrappers and scripts inside one another
# Tokens that count as several: the parser is quadratic in a broken pipeline's length, and slow in open expansions.
_COSTS = {b"|": 25, b"${": 5}
_MAX_REREAD = 2 * 1024 * 1024  # On broken input its scanner rereads the rest of the text at every token.
_SMALL = 512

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
_COMMANDS = frozenset({"command", "declaration_command", "unset_command"})
_REDIRECTS = frozenset({"file_redirect", "herestring_redirect"})
_KEYWORDS = frozenset({"{", "}", "!", "if", "then", "elif", "else", "fi", "while", "until", "do", "done", "esac"})
_PARTS = frozenset({"command_name", "concatenation", "translated_string", "variable_assignment"})
_PLAIN = frozenset({"word", "number", "raw_string", "variable_name", "file_descriptor", "string_content"})
_WORDS = _PLAIN | _PARTS | {"string", "ansi_c_string", "simple_expansion", "expansion"}
_TOKEN = (
    rb"(?s)[ \t\r]*+(<<-?[ \t]*+((?:'[^'\n]{0,99}+'|\"[^\"\n]{0,99}+\"|\\?[^\s;&|<>()'\"`\\]){1,99}+)"
    rb"|`(?:\\.|[^`\\])*+`|[\w./\x80-\xff-]++|<<<|<>|\\.|\$?\(\(|\$[('{#]|\|\||.)"
)
_OPENERS = {b'"': [b'"'], b"${": [b"{"], b"(": [b"("], b"$(": [b"("], b"((": [b"(("] * 2, b"$((": [b"(("] * 2}
_CLOSERS = {b'"': b'"', b"(": b")", b"((": b")", b"{": b"}"}
_SKIPPED = {b"'": rb"[^']*+'?", b"$'": rb"(?s)(?:\\.|[^'\\])*+'?", b"#": rb"[^\n]*+"}
_OPEN_ENDED = frozenset(b"| || & ; ( ) { then do else in".split()) | {b"", b"\n"}
_SUBSTITUTION = r"(?s)\\.|`([^`]*+)`|\$\((?!\()((?:[^()]|\((?:[^()]|\([^()]*+\))*+\))*+)\)"


@dataclass(frozen=True, slots=True)
class SimpleCommand:
    """One program with its arguments."""

    words: tuple[str, ...]
    """The program and its arguments: quotes removed, expansions as written, leading `VAR=x` dropped."""
    text: str
    """What patterns are tried on: the words as written, the redirections, and any here-document after a newline."""
    writes: tuple[str, ...]
    """The targets of its output redirections, and of those of an enclosing group or loop."""
    line: int

    @property
    def program(self) -> str:
        """The base name of the first word, or "" for a bare redirection."""
        return self.words[0].rpartition("/")[2] if self.words else ""


@dataclass(slots=True)
class _Budget:
    size: int = MAX_BYTES
    tokens: int = MAX_TOKENS
    commands: int = MAX_COMMANDS
    reread: int = _MAX_REREAD
    copied: int = 32 * 1024 * 1024  # A command repeats the text of those inside it, and each form its input.


class _Word(NamedTuple):
    written: str
    value: str


@dataclass(slots=True)
class _Call:
    """A command as the parser found it."""

    start: int
    end: int
    writes: tuple[str, ...]
    words: list[_Word] = field(default_factory=list)
    redirects: list[str] = field(default_factory=list)
    body: str | None = None
    stdin: str | None = None


@cache
def _re(pattern: Any) -> re.Pattern[Any]:
    return re.compile(pattern)


@cache
def _language() -> "Language":
    import tree_sitter_bash
    from tree_sitter import Language

    return Language(tree_sitter_bash.language())


@lru_cache(maxsize=16)
def _terminator(delimiter: bytes, indented: bool) -> Any:
    import re2

    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    return re2.compile(rb"(?m)^%b%b\r?(?:$|\))" % (b"\t*" * indented, re2.escape(delimiter)), options)


class _Script:
    """Shell text made ready for the parser. Offsets are into `code`, and are the same in `masked`."""

    def __init__(self, source: str, budget: _Budget) -> None:
        self.budget = budget
        self.code = self.masked = data = source.removeprefix("\ufeff").encode(errors="replace")
        self.bodies: dict[int, tuple[str, int]] = {}  # text and line, by the offset of `<<`
        self.nested: list[tuple[int, int, str]] = []  # offset, line and text of scripts that the parser does not see
        self.whole = True
        self.unclosed: list[int] = []  # here-documents with no end
        self._pending: list[tuple[int, bytes, bytes]] = []  # here-documents that start on the next line
        self._masks: list[tuple[int, bytes]] = []
        self._pipes = 0
        self._lifted: list[tuple[int, int]] = [(0, 0)]  # offset, and lines removed up to there
        if len(data) > _SMALL or _re(rb"[\n`\[]|<[<>]|for ").search(data):
            self._prepare(data)
        else:
            budget.size -= len(data)
            budget.tokens -= len(data) + 10 + _COSTS[b"|"] * data.count(b"|")

    def line(self, offset: int) -> int:
        return 1 + self.code.count(b"\n", 0, offset) + self._lifted[bisect(self._lifted, (offset + 1,)) - 1][1]

    def text(self, start: int, end: int) -> str:
        self.budget.copied -= end - start
        return self.code[start:end].decode(errors="replace")

    def _prepare(self, data: bytes) -> None:
        budget, match = self.budget, _re(_TOKEN).match
        self.code = code = bytearray()  # type: ignore[assignment]
        inside, at, last = [b""], 0, b""  # the open quotes and brackets
        while budget.tokens > 0 and (found := match(data, at, limit := at + budget.size - len(code))):
            token, (first, end) = found[1], found.span(1)
            start, starts_word = len(code) + first - at, first == 0 or data[first - 1] in b" \t\n;&|("
            budget.tokens -= _COSTS.get(token, 1)
            if token[0] == ord("`") and len(token) > 1:  # The grammar joins `a` `b` into one.
                self._masks.append((start, b"_" * len(token)))
                inner = b"".join(_re(rb"\\([`\\$])").split(token[1:-1]))
                self.nested.append((start, self.line(len(code)), inner.decode(errors="replace")))
            elif token in _OPENERS and (token[0] == ord("$") or inside[-1] != b'"'):
                inside += _OPENERS[token]
            elif token == _CLOSERS.get(inside[-1]):
                inside.pop()
            elif inside[-1] == b'"':
                end = first + 2 if found[2] else end
            elif token in (b"'", b"$'") or (token == b"#" and starts_word and inside[-1] != b"{"):
                end += len(_re(_SKIPPED[token]).match(data, end, limit)[0])  # type: ignore[index]
                if token == b"#":
                    self._masks.append((start, b" " * (end - first)))
                    token = last
            elif inside[-1] in (b"", b"("):
                if token == b"for" and (short := _re(rb" \w++ (?=do\b)").match(data, end, limit)):
                    self._masks.append((start + len(token + short[0]) - 1, b";"))  # It needs the `;` in `for x; do`.
                if found[2]:
                    self._pending.append((start, token, found[2]))
                    budget.tokens -= _COSTS[b"|"]
                if mask := self._mask(token, last, starts_word and data[end : end + 1] == b" "):
                    self._masks.append((start, mask))
            code += data[at:end]
            at, last = end, token
            while self._pending and token == b"\n" and inside[-1] in (b"", b"("):
                at = self._lift(data, at, *self._pending.pop(0))
        self.whole = at >= len(data)
        self.unclosed += [offset for offset, _, _ in self._pending]
        budget.size -= len(code)
        self.code = bytes(code)
        for start, mask in self._masks:
            code[start : start + len(mask)] = mask
        self.masked = bytes(code).replace(b"\0", b"_")  # Each NUL would be an error to recover from.

    def _mask(self, token: bytes, last: bytes, alone: bool) -> bytes | None:
        """Return what the parser should see in place of a token that tree-sitter-bash 0.25 would misread."""
        if token == b"|":
            self._pipes += 1
        elif token in (b";", b")") or (token == b"\n" and last not in _OPEN_ENDED):
            pipes, self._pipes = self._pipes, 0
            return b";" if token == b"\n" and pipes > 1 else None  # It joins `a | b | c` to a next line `d >x`.
        elif token.startswith(b"<<") and token != b"<<<":
            return b"<".ljust(len(token), b"_")
        elif token == b"<>":
            return b">>"
        elif (token == b"[" and alone) or (last == b"\n" and token[0] == ord("\\") and token != b"\\\n"):
            return b"_" * len(token)  # `[` and `\npm` are commands like any other.
        return None

    def _lift(self, data: bytes, at: int, offset: int, operator: bytes, delimiter: bytes) -> int:
        """Set aside the here-document that starts at `at`, and return where the code goes on."""
        bare = delimiter.translate(None, b"'\"\\")
        if found := _terminator(bare, operator.startswith(b"<<-")).search(data, at):
            end, resume = found.start(), found.end() + (-1 if found[0].endswith(b")") else 1)
        else:
            end = resume = len(data)
            self.unclosed.append(offset)
        line = self.line(len(self.code))
        body = str(memoryview(data)[at : max(at, end - (data[end - 1] == ord("\n")))], "utf-8", "replace")
        self.bodies[offset] = body, line
        self._lifted.append((len(self.code), self._lifted[-1][1] + data.count(b"\n", at, resume)))
        if bare == delimiter and ("$" in body or "`" in body):
            head = body[: max(0, self.budget.reread // 16)]
            self.budget.reread -= 8 * len(head)
            for inner in islice(_re(_SUBSTITUTION).finditer(head), MAX_COMMANDS // 4):
                if script := inner[1] or inner[2]:
                    self.nested.append((offset, line + head.count("\n", 0, inner.start()), script))
        return int(resume)

    def parse(self) -> "Tree":
        from tree_sitter import Parser

        if len(self.masked) > _SMALL:
            tree = Parser(_language()).parse(self._read)
            if self.budget.reread > 0:
                return tree
            self.whole = False
        return Parser(_language()).parse(self.masked[:_SMALL])

    def _read(self, offset: int, _point: object) -> bytes:
        self.budget.reread -= _SMALL
        return self.masked[offset : offset + _SMALL] if self.budget.reread > 0 else b""


def _unquoted(node: "Node", script: _Script) -> str:
    kind, text = node.type, script.text(node.start_byte, node.end_byte)
    if kind in _PARTS:
        return "".join(
            _unquoted(part, script) for part in node.children if kind != "translated_string" or part.is_named
        )
    if kind == "raw_string":
        return text[1:-1]
    if kind == "ansi_c_string":
        return re.sub(r"\\([nt'\"\\])", lambda escape: {"n": "\n", "t": "\t"}.get(escape[1], escape[1]), text[2:-1])
    if kind == "string":
        return re.sub(r"\\(?:\n|([$`\"\\]))", r"\1", text[1:].removesuffix('"'))
    return re.sub(r"\\(?:\n|(.))", r"\1", text) if kind == "word" else text


def _word(node: "Node", script: _Script) -> _Word:
    text = script.text(node.start_byte, node.end_byte)
    return _Word(text, _unquoted(node, script) if "'" in text or '"' in text or "\\" in text else text)


def _add_redirect(call: _Call, node: "Node", script: _Script) -> None:
    parts = node.children
    index = 1 if parts[0].type == "file_descriptor" else 0
    operator, targets = parts[index].type, parts[index + 1 :]
    target = None if operator.endswith("-") or not targets else targets.pop(0)
    call.redirects.append(script.text(node.start_byte, (target or parts[index]).end_byte))
    call.words += [_word(extra, script) for extra in targets]  # The grammar files later arguments under the target.
    if document := script.bodies.get(parts[index].start_byte):
        call.body = document[0] if call.body is None else f"{call.body}\n{document[0]}"
        call.stdin = document[0]
    elif target and (value := _word(target, script).value):
        if operator == "<<<":
            call.stdin = value
        elif ">" in operator and not (operator == ">&" and value.isdigit()):
            call.writes += (value,)


def _call(parts: "list[Node]", writes: tuple[str, ...], script: _Script) -> _Call:
    call, end = _Call(parts[0].start_byte, parts[-1].end_byte, ()), -3
    for part in parts:
        kind = part.type
        if kind in _REDIRECTS:
            _add_redirect(call, part, script)
        elif part.end_byte > part.start_byte and kind != "comment" and (call.words or kind != "variable_assignment"):
            word = _word(part, script)
            if call.words and part.start_byte - end <= 2 and script.code[end : part.start_byte] in (b"", b"\\\n"):
                word = _Word(*map(str.__add__, call.words.pop(), word))
            if call.words or word.written not in _KEYWORDS:
                call.words.append(word)
            end = part.end_byte
    call.writes += writes
    return call


def _calls(script: _Script) -> Iterator[_Call]:
    """Walk the tree in source order, carrying redirections down to the commands that they apply to."""
    stack: list[tuple[Node, list[Node], tuple[str, ...]]] = [(script.parse().root_node, [], ())]
    while stack and script.budget.commands > 0 and script.budget.copied > 0:
        node, redirects, writes = stack.pop()
        kind, children = node.type, node.children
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
        elif kind in ("list", "pipeline", "negated_command"):  # The grammar hangs the last command's on the whole.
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


def _wrapped(program: str, words: list[_Word]) -> list[_Word]:
    """Return the command that follows a wrapper's options."""
    valued, at = _WRAPPERS[program].split(), 1
    while at < len(words) and (word := words[at].value).startswith("-"):
        at += 1
        if word == "--":
            break
        if program == "command" and word.strip("-p"):  # -v and -V only look a name up.
            return []
        first = next((index for index, letter in enumerate(word[:16]) if f"-{letter}" in valued), None)
        at += word in valued or (word[1:2] != "-" and first == len(word) - 1)
    rest = words[at + (program == "timeout") :]
    return list(dropwhile(lambda word: word.written in _KEYWORDS or _re(r"\w++=").match(word.value), rest))


def _executed(words: list[_Word]) -> Iterator[list[_Word]]:
    """Yield the commands of find's -exec actions."""
    rest = iter(words)
    for word in rest:
        if word.value in ("-exec", "-execdir", "-ok", "-okdir"):
            yield list(takewhile(lambda word: word.value not in (";", "+"), rest))


def _shell_script(arguments: tuple[str, ...], stdin: str | None) -> str | None:
    """Return the text that a shell with these arguments runs, unless that is in a file."""
    flags, rest = "", iter(arguments)
    for argument in rest:
        if not argument.startswith(("-", "+")):
            return argument if "c" in flags else stdin if "s" in flags else None
        short = "" if argument.startswith("--") else argument
        flags += short
        if short.endswith(("o", "O")) or argument in ("--rcfile", "--init-file"):
            next(rest, None)
    return None if "c" in flags else stdin


def _forms(call: _Call, words: list[_Word], line: int, depth: int, budget: _Budget) -> Iterator[SimpleCommand | str]:
    """Yield a command as written, then what it stands for: other commands, and scripts still to be read."""
    if budget.commands <= 0 or budget.copied <= 0 or not (words or call.redirects):
        return
    written, values = zip(*words, strict=True) if words else ((), ())
    text = " ".join((*values[:1], *written[1:], *call.redirects))
    budget.commands -= 1 + len(words) // 64
    budget.copied -= len(text)
    if call.body is not None:  # Each repeat may use half of what is left, so later commands are still read.
        text = f"{text}\n{call.body[: budget.copied // 2]}"
        budget.copied -= len(text)
    yield (command := SimpleCommand(values, text, call.writes, line))
    program = command.program
    if not program or depth >= MAX_DEPTH:
        return
    if program != values[0]:
        yield from _forms(call, [_Word(program, program), *words[1:]], line, depth, budget)
    elif program in _SHELLS:
        yield _shell_script(values[1:], call.stdin) or ""
    elif program == "eval":
        yield " ".join(values[1:])
    elif program == "find" or program in _WRAPPERS:
        for inner in _executed(words) if program == "find" else [_wrapped(program, words)]:
            yield from _forms(call, inner, line, depth + 1, budget) if inner else ()


@lru_cache(maxsize=8)
def simple_commands(source: str) -> tuple[SimpleCommand, ...]:
    """Return every simple command in source order, each followed by those that it wraps or hands to a shell."""
    budget = _Budget()
    found: list[tuple[tuple[int, ...], SimpleCommand]] = []
    # Outer scripts first: they get the budget before those inside them. Each is (place, line, writes, text).
    queue: list[tuple[tuple[int, ...], int, tuple[str, ...], str]] = [((), 1, (), source)]
    for place, first, writes, text in queue:
        if len(place) > MAX_DEPTH or budget.tokens <= 0 or budget.commands <= 0:
            break
        script, previous = _Script(text[: MAX_BYTES * 4] if place else text, budget), None
        queue += [((*place, at), first + line - 1, (), inner) for at, line, inner in script.nested]
        for call in _calls(script):
            if previous and call.stdin is None and script.code[previous.end : call.start][:9].strip() == b"|":
                call.stdin = previous.stdin  # cat <<EOF | sh
            call.writes += writes
            line, previous = first + script.line(call.start) - 1, call
            for form in _forms(call, call.words, line, 0, budget):
                if not isinstance(form, str):
                    found.append(((*place, call.start), form))
                elif form:
                    start = next((at for body, at in script.bodies.values() if body is form), None)
                    queue.append(((*place, call.start), first + start - 1 if start else line, call.writes, form))
    return tuple(command for _, command in sorted(found, key=itemgetter(0)))


def syntax_error(source: str) -> int | None:
    """Return the line of the first parse error. A source past a limit has one, at the line where reading stopped."""
    script = _Script(source, _Budget())
    node = script.parse().root_node
    offsets = script.unclosed
    if not script.whole:
        offsets.append(node.end_byte)
    elif node.has_error:
        while not node.is_error and (child := next((child for child in node.children if child.has_error), None)):
            node = child
        offsets.append(node.start_byte)
    return script.line(min(offsets)) if offsets else None
