"""Making shell text safe and cheap for tree-sitter-bash: limits, here-documents, and
forms that it misreads.
"""

import re
from bisect import bisect
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import islice
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tree_sitter import Language, Tree

# What lies past a limit is not read. The first three are totals for a source and the scripts nested
# in it.
MAX_BYTES = 256 * 1024  # outside here-documents
MAX_TOKENS = 10_000  # words and punctuation marks outside here-documents
MAX_COMMANDS = 1_500
MAX_DEPTH = 6  # wrappers and scripts inside one another
# Tokens that count as several: the parser is quadratic in a broken pipeline's length, and slow in
# open expansions.
_COSTS = {b"|": 25, b"${": 5}
# On broken input its scanner rereads the rest of the text at every token.
_MAX_REREAD = 2 * 1024 * 1024
_SMALL = 512

# Each NUL would be an error to recover from, and tree-sitter-bash 0.25 can crash on a character
# outside ASCII.
_PARSEABLE = bytes.maketrans(bytes([0, *range(128, 256)]), b"_" * 129)

_TOKEN = (
    rb"(?s)[ \t\r]*+(<<-?[ \t]*+((?:'[^'\n]{0,99}+'|\"[^\"\n]{0,99}+\"|\\?[^\s;&|"
    rb"<>()'\"`\\]){1,99}+)"
    rb"|`(?:\\.|[^`\\])*+`|[\w./\x80-\xff-]++|<<<|<>|\\.|\$?\(\(|\$[('{#]|\|\||.)"
)
_OPENERS = {
    b'"': [b'"'],
    b"${": [b"{"],
    b"(": [b"("],
    b"$(": [b"("],
    b"((": [b"(("] * 2,
    b"$((": [b"(("] * 2,
}
_CLOSERS = {b'"': b'"', b"(": b")", b"((": b")", b"{": b"}"}
_SKIPPED = {b"'": rb"[^']*+'?", b"$'": rb"(?s)(?:\\.|[^'\\])*+'?", b"#": rb"[^\n]*+"}
_OPEN_ENDED = frozenset(b"| || & ; ( ) { then do else in".split()) | {b"", b"\n"}
_SUBSTITUTION = r"(?s)\\.|`([^`]*+)`|\$\((?!\()((?:[^()]|\((?:[^()]|\([^()]*+\))*+\))*+)\)"


@dataclass(slots=True)
class Budget:
    size: int = MAX_BYTES
    tokens: int = MAX_TOKENS
    commands: int = MAX_COMMANDS
    reread: int = _MAX_REREAD
    # A command repeats the text of those inside it, and each form its input.
    copied: int = 32 * 1024 * 1024


@cache
def regex(pattern: Any) -> re.Pattern[Any]:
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
    indent = b"\t*" if indented else b""
    return re2.compile(rb"(?m)^%b%b\r?(?:$|\))" % (indent, re2.escape(delimiter)), options)


class Script:
    """Shell text made ready for the parser.

    Offsets are into `code`, and are the same in `masked`.
    """

    def __init__(self, source: str, budget: Budget) -> None:
        self.budget = budget
        self.code = data = source.removeprefix("\ufeff").encode(errors="replace")
        self.masked = data.translate(_PARSEABLE)
        self.bodies: dict[int, tuple[str, int]] = {}  # text and line, by the offset of `<<`
        # offset, line and text of scripts that the parser does not see
        self.nested: list[tuple[int, int, str]] = []
        self.whole = True
        self.unclosed: list[int] = []  # here-documents with no end
        # here-documents that start on the next line
        self._pending: list[tuple[int, bytes, bytes]] = []
        self._masks: list[tuple[int, bytes]] = []
        self._pipes = 0
        self._lifted: list[tuple[int, int]] = [(0, 0)]  # offset, and lines removed up to there
        if len(data) > _SMALL or regex(rb"[\n`\[]|<[<>]|for ").search(data):
            self._prepare(data)
        else:
            budget.size -= len(data)
            budget.tokens -= len(data) + 10 + _COSTS[b"|"] * data.count(b"|")

    def line(self, offset: int) -> int:
        return (
            1
            + self.code.count(b"\n", 0, offset)
            + self._lifted[bisect(self._lifted, (offset + 1,)) - 1][1]
        )

    def text(self, start: int, end: int) -> str:
        self.budget.copied -= end - start
        return self.code[start:end].decode(errors="replace")

    def _prepare(self, data: bytes) -> None:
        budget = self.budget
        match = regex(_TOKEN).match
        self.code = code = bytearray()  # type: ignore[assignment]
        inside = [b""]  # the open quotes and brackets
        at = 0
        last = b""
        while budget.tokens > 0 and (
            found := match(data, at, limit := at + budget.size - len(code))
        ):
            token = found[1]
            first, end = found.span(1)
            start = len(code) + first - at
            starts_word = first == 0 or data[first - 1] in b" \t\n;&|("
            budget.tokens -= _COSTS.get(token, 1)
            if token[0] == ord("`") and len(token) > 1:  # The grammar joins `a` `b` into one.
                self._masks.append((start, b"_" * len(token)))
                inner = b"".join(regex(rb"\\([`\\$])").split(token[1:-1]))
                self.nested.append((start, self.line(len(code)), inner.decode(errors="replace")))
            elif token in _OPENERS and (token[0] == ord("$") or inside[-1] != b'"'):
                inside += _OPENERS[token]
            elif token == _CLOSERS.get(inside[-1]):
                inside.pop()
            elif inside[-1] == b'"':
                end = first + 2 if found[2] else end
            elif token in (b"'", b"$'") or (token == b"#" and starts_word and inside[-1] != b"{"):
                end += len(regex(_SKIPPED[token]).match(data, end, limit)[0])  # type: ignore[index]
                if token == b"#":
                    self._masks.append((start, b" " * (end - first)))
                    token = last
            elif inside[-1] in (b"", b"("):
                if token == b"for" and (short := regex(rb" \w++ (?=do\b)").match(data, end, limit)):
                    # It needs the `;` in `for x; do`.
                    self._masks.append((start + len(token + short[0]) - 1, b";"))
                if found[2]:
                    self._pending.append((start, token, found[2]))
                    budget.tokens -= _COSTS[b"|"]
                if mask := self._mask(token, last, starts_word and data[end : end + 1] == b" "):
                    self._masks.append((start, mask))
            code += data[at:end]
            at = end
            last = token
            while self._pending and token == b"\n" and inside[-1] in (b"", b"("):
                at = self._lift(data, at, *self._pending.pop(0))
        self.whole = at >= len(data)
        self.unclosed += [offset for offset, _, _ in self._pending]
        budget.size -= len(code)
        self.code = bytes(code)
        for start, mask in self._masks:
            code[start : start + len(mask)] = mask
        self.masked = bytes(code).translate(_PARSEABLE)

    def _mask(self, token: bytes, last: bytes, alone: bool) -> bytes | None:
        """Return what the parser should see in place of a token that tree-sitter-bash
        0.25 would misread.
        """
        if token == b"|":
            self._pipes += 1
        elif token in (b";", b")") or (token == b"\n" and last not in _OPEN_ENDED):
            pipes = self._pipes
            self._pipes = 0
            # It joins `a | b | c` to a next line `d >x`.
            return b";" if token == b"\n" and pipes > 1 else None
        elif token.startswith(b"<<") and token != b"<<<":
            return b"<".ljust(len(token), b"_")
        elif token == b"<>":
            return b">>"
        elif (token == b"[" and alone) or (
            last == b"\n" and token[0] == ord("\\") and token != b"\\\n"
        ):
            return b"_" * len(token)  # `[` and `\npm` are commands like any other.
        return None

    def _lift(self, data: bytes, at: int, offset: int, operator: bytes, delimiter: bytes) -> int:
        """Set aside the here-document that starts at `at`, and return where the code goes on."""
        bare = delimiter.translate(None, b"'\"\\")
        if found := _terminator(bare, operator.startswith(b"<<-")).search(data, at):
            end = found.start()
            resume = found.end() + (-1 if found[0].endswith(b")") else 1)
        else:
            end = resume = len(data)
            self.unclosed.append(offset)
        line = self.line(len(self.code))
        body = str(
            memoryview(data)[at : max(at, end - (data[end - 1] == ord("\n")))], "utf-8", "replace"
        )
        self.bodies[offset] = body, line
        self._lifted.append((len(self.code), self._lifted[-1][1] + data.count(b"\n", at, resume)))
        if bare == delimiter and ("$" in body or "`" in body):
            head = body[: max(0, self.budget.reread // 16)]
            self.budget.reread -= 8 * len(head)
            for inner in islice(regex(_SUBSTITUTION).finditer(head), MAX_COMMANDS // 4):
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
