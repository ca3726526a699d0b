"""The shell commands in an entry: in scripts, in Markdown code, in sentences and in other
languages' strings.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from rematch_core.api import Entry, SimpleCommand, simple_commands
from rematch_plugins.lint.markdown import Block
from rematch_plugins.lint.prohibition import is_prohibited
from rematch_plugins.lint.sources import ACTIVE, Hit, Source, search

_SHELL_FENCES = frozenset({"sh", "bash", "zsh", "shell"})
#: `simple_commands` stops reading at a limit, so long code is given to it in pieces.
_PIECE = re.compile(r"(?:(?:\\\n|[^\n]){1,4000}+\n?|\n){1,100}+")
#: In a sentence, a command ends where the punctuation or the next clause starts.
_END_IN_PROSE = re.compile(
    r"[.,;:!?)](?:\s|$)|[`|]|[^\x00-\x7f]| (?:and|or|but|then|instead|not|never|without) "
)

Found = tuple[Hit, SimpleCommand]


def find_commands(entry: Entry, programs: str, next_word: str = "") -> Iterator[Found]:
    """Each use of a program whose name matches `programs`.

    Code in which no `next_word` follows one is skipped.
    """
    read: set[tuple[int, int]] = set()
    then = rf"[\s\"',\\]+(?:{next_word})" if next_word else ""
    for hit in search(entry, rf"\b({programs})\b{then}", ACTIVE):
        code = _shell_code(hit)
        if code is None:
            found = _from_here(hit)
        elif (id(hit.source), code.start) in read:
            continue
        else:
            read.add((id(hit.source), code.start))
            found = _in_shell_code(hit.source, code)
        yield from (
            (at, command) for at, command in found if re.fullmatch(programs, command.program)
        )


def is_asked_for(hit: Hit) -> bool:
    """Whether a script runs what was found, or prose names it without forbidding it."""
    if hit.source.kind == "prose":
        return not is_prohibited(hit)
    is_message = hit.source.kind == "code" and re.search(
        r"\b(?:print|log|error|warn|exit)\w*\(|\"\"\"", hit.before
    )
    return not (hit.in_comment or (is_message and is_prohibited(hit)))


def _shell_code(hit: Hit) -> Block | None:
    if hit.source.kind == "shell":
        return Block(0, hit.source.text)
    if hit.block and hit.block.language in _SHELL_FENCES:
        return hit.block
    span = hit.span
    if span and not re.match(r"[\w.]+\(", span.text):
        return Block(span.start, span.text)
    return None


def _in_shell_code(source: Source, code: Block) -> Iterator[Found]:
    for piece in _PIECE.finditer(code.text):
        starts = [
            piece.start(),
            *(piece.start() + end.end() for end in re.finditer(r"\n|\Z", piece[0])),
        ]
        for command in _parse(re.sub(r"(?m)^[ \t>]*\$ |^[ \t]*> ", "", piece[0])):
            line = min(command.line, len(starts) - 1)
            text = code.text[starts[line - 1] : starts[line]].rstrip("\n")
            start = code.start + starts[line - 1]
            yield (
                Hit(source, start + max(0, text.find(command.program)), start + len(text)),
                command,
            )


def _from_here(hit: Hit) -> Iterator[Found]:
    """Outside shell code nothing marks a command's start, so each mention of the
    program is taken as one.
    """
    if re.search(r"(?i)(?:[\w.-]|\b(?:keeps?|leaves?) )$", hit.before[-8:], re.ASCII):
        return
    following = hit.source.text[hit.end : hit.end + 200]
    if hit.source.kind == "prose" and not hit.in_code_block and not hit.span:
        rest = _END_IN_PROSE.split(re.split(r"\n(?![ \t]*(?:\w|--?\w))", following)[0])[0]
    else:  # As in `run(["git", "push"])`, which may go over several lines.
        rest = re.split(r"[\])`]|(?<![,\[\\])\n", following)[0]
    line = hit.text + re.sub(r"[\"',\[(*\\\n]", " ", rest)
    for command in _parse(line)[:1]:
        options = re.match(r"(?s).*\s-[\w-]+", rest)
        yield Hit(hit.source, hit.start, hit.end + (options.end() if options else 0)), command


@lru_cache(maxsize=256)
def _parse(code: str) -> tuple[SimpleCommand, ...]:
    # Documentation writes `<branch>` for a value, which the shell would read as redirections.
    return simple_commands(re.sub(r"(?<!<)<([\w-]+)>", r"\1", code))
