"""Tells a person's own words from what they pasted, quoted or fenced, by the shape of each line."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

#: A line is judged by this many characters at each end.
_LINE_END = 300
#: What is left where a quotation was, so that the sentence around it is not taken for a whole one.
_OMISSION = "\u2026"

_FENCE = re.compile(r'`{3,}|~{3,}|"""')
_OPENING_TAG = re.compile(r"\s*<([A-Za-z][\w.:-]*)(?:\s[^<>]*)?>")
_ANY_TAG = re.compile(r"</?([\w-]+)")
#: People also use tags to give their own prompt a structure.
_OWN_TAG = re.compile(
    r"(?i)(?:\w+[_-])?"
    r"(?:task|goal|instruction|rule|constraint|requirement|important|note|context)s?"
)
_DIFF = re.compile(r"diff --git |@@ .*@@|--- (?:a/|/dev/null)|\*\*\* Begin Patch")
_DIFF_BODY = re.compile(r"[-+ \\]|@@|\*\*\* |index \w+\.\.|(?:new|deleted) file|diff --git ")
#: A shell's prompt or an agent's screen. What follows is more of it, up to a blank line.
_SCREEN = re.compile(r"\s*(?:\$ |[\u279c\u276f\u23fa\u25cf] |\S+@\S+[: ].*[$%#] |PS [A-Z]:\\)")
_MACHINE_STARTS = (
    # Quotations, tables and the marks that programs draw.
    r">(?!=)|[|\u2500-\u257f\u23bf\u2713\u2714\u2717\u2718\u00d7]|[\^~=]{3,}|\u2026\[\d",
    # Code and data.
    r'[{}]|</?[a-z][^>]*>\s*(?:$|<)|//|/\*|\*/|"[\w.-]+": |\d+\s*[|\u2192]',
    # Logs.
    r"\[[^\]]*\d:\d|\[?\d{4}[-/]\d\d[-/]\d\d[T ]\d|\d\d:\d\d:\d|npm (?:ERR|WARN|error|warn)",
    r"\[?(?:ERROR|WARN|WARNING|INFO|DEBUG|FAIL|FAILED|PASS)\b",
    # Stack traces.
    r'at \S+ \(|at (?:async )?\S+:\d|File "|Traceback|Caused by:|goroutine \d|-->|E {3}',
    # Errors, with their kind or their place.
    r"(?:Uncaught )?[\w.]*(?:rror|xception|arning)(?:\[\w+\]| [A-Z]+\d+)?:",
    r"(?:fatal|hint|panic|remote|zsh|bash|sh): |\S+\.\w+(?::\d+:|:\d+$|\(\d+,\d+\))",
)
_MACHINE = re.compile(rf"\s*+(?:{'|'.join(_MACHINE_STARTS)})")
#: Code ends so, and a terminal pads the lines that are copied from it.
_MACHINE_ENDS = ("{", ");", "};")
_PADDING = " " * 30
_INDENTED_PARAGRAPH = re.compile(r"\s*\n  \S")
_PARAGRAPH_END = re.compile(r"\n(?=[ \t\r]*(?:\n|```|~~~))")
_MARK = re.compile(r"\S")
_INDENTED = re.compile(r"(?: {4}|\t)\s*+(?![-*\u2022] |\d+[.)] )")
_SAYS = (
    r"\b(?<!\bi )(?<!\bwe )(?<!\bas )(?<!\bi just )(?<!\bi already )(?<!'ve )(?<!\bi have )"
    r"(?:says|said|wrote|writes|reads|replied|states|suggests|suggested|prints|printed|commented"
    r"|dice|diz|(?<!ai )dit|sagt|schreibt|пишет|говорит)(?: this|"
    r" the following)?|(?<!我)[说說]|写着|寫著"
)
_REPORTS = re.compile(
    rf"(?:(?:{_SAYS})(?: (?:on|in|about) [\w .#-]{{1,30}})?"
    r"|\b(?<!\bmy )(?:pr|review|reviewer|bot) (?:feedback|comments?)) ?[:\uff1a](?!//)",
    re.IGNORECASE,
)
_ANNOUNCES = re.compile(
    r"\b(?:output|logs?|errors?|stack ?trace|traceback|stderr|stdout"
    r"|(?:this|the) (?:message|response)|(?:from|in) the (?:readme|docs|issue|ticket|review))"
    r"(?: i (?:get|got|see))? ?:\s*$",
    re.IGNORECASE,
)
#: Code in backticks is matched only so that quotation marks inside it are passed over.
_QUOTATION = re.compile(
    r"`[^`\n]*`"
    r'|(?<![\w=])"([^"]{1,2000})"'
    r"|\u201c([^\u201c\u201d]{1,2000})\u201d|\u201e([^\u201c\u201e]{1,2000})\u201c"
    r"|\u00ab([^\u00ab\u00bb]{1,2000})\u00bb|\u300c([^\u300c\u300d]{1,2000})\u300d"
    r"|(?<!\w)'((?:[^'\n]|(?<=\w)'(?=\w)){1,300}?)'(?!\w)"
)
#: After these, quotation marks only show where a command or a name ends.
_NAMES_NEXT = re.compile(
    r"(?i)\b(?:use|using|run|running|not|never|instead of|than|prefer|avoid|with|to) $"
)
_SAYS_NEXT = re.compile(rf"(?:{_SAYS}),? ?$", re.IGNORECASE)
_WORD = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff]{1,2}|[^\s\u3040-\u30ff\u4e00-\u9fff]+")
_COMMAND_NAME = re.compile(r"\s*/[\w:.-]+(?:\s+|$)")
_ATTACHMENT = re.compile(r"\[(?:[Ii]mage|file|Pasted text)(?: #\d[^\]\n]{0,40})?\]")


class Passage(NamedTuple):
    text: str
    pasted: bool


def own_words(text: str) -> str:
    """`text` without fenced, pasted and quoted parts, or a slash command's name."""
    parts = [passage.text for passage in passages(without_command_name(text)) if not passage.pasted]
    words = "\n\n".join(
        _QUOTATION.sub(_unless_quotation, part).strip() for part in parts if part.strip()
    )
    return _ATTACHMENT.sub("", words).strip()


def without_command_name(text: str) -> str:
    found = _COMMAND_NAME.match(text)
    return text[found.end() :] if found else text


def passages(text: str) -> list[Passage]:
    """All of `text`, in order, divided wherever a paste begins or ends."""
    lines = list(_lines(text))
    for start, end in _paragraphs(lines):
        _fill_gaps(lines, start, end)
    groups = groupby(lines, key=lambda line: line.pasted)
    return [Passage("".join(line.text for line in group), pasted) for pasted, group in groups]


def shorten(text: str, limit: int, own_limit: int) -> str:
    """Cut pastes to reach about `limit` characters. Own words are cut only past `own_limit`."""
    parts = passages(text)
    own = sum(len(part.text) for part in parts if not part.pasted)
    pasted = len(text) - own
    own_share = min(own, own_limit) / max(own, 1)
    pasted_share = max(limit - own, limit // 8) / max(pasted, 1)
    short = "".join(_cut(part, pasted_share if part.pasted else own_share) for part in parts)
    # Thousands of small passages have nothing to cut.
    return _cut(Passage(short, pasted=False), (own_limit + limit // 2) / len(short))


def _cut(passage: Passage, share: float) -> str:
    """Both ends stay, and with them a fence's marks."""
    text = passage.text
    half = max(int(len(text) * share / 2), _LINE_END)
    if len(text) <= 2 * half + _LINE_END:
        return text
    head = text[:half]
    tail = text[-half:]
    mark = f"{_OMISSION}[{len(text) - 2 * half} characters cut]{_OMISSION}"
    # A line that was cut into would lose the start that shows it to be pasted.
    return f"{head} {mark} {tail}" if passage.pasted else f"{head}\n{mark}\n{tail}"


def _lines(text: str) -> Iterator[Passage]:
    at = 0
    #: Closing tags that do not come, so that each is looked for once.
    absent: set[str] = set()
    while at < len(text):
        end = text.find("\n", at) + 1 or len(text)
        start, stop = _block(text, at, end, absent)
        if start > at:
            yield Passage(text[at:start], _is_machine_line(text[at:start]))
        if stop > start:
            yield Passage(text[start:stop], pasted=True)
        at = stop


def _block(text: str, at: int, end: int, absent: set[str]) -> tuple[int, int]:
    """The span of a paste that begins in the line `text[at:end]`; empty, at `end`, if none does."""
    line = text[at:end]
    if fence := _FENCE.search(line):
        close = text.find(fence[0], at + fence.end())
        if close >= 0:
            return at + fence.start(), close + len(fence[0])
        if len(line[fence.end() :].split()) <= 1:  # else the marks are only mentioned
            return at + fence.start(), len(text)
    tag = _OPENING_TAG.match(line)
    if tag and tag[1] not in absent and not _OWN_TAG.fullmatch(tag[1]):
        if (close := text.find(f"</{tag[1]}", at)) >= 0:
            return at, text.find(">", close) + 1 or len(text)
        absent.add(tag[1])
    if _DIFF.match(line[:_LINE_END]):
        return at, _end_of_diff(text, end)
    if _SCREEN.match(line[:_LINE_END]):
        return at, _end_of_screen(text, at)
    if ":" not in line and "\uff1a" not in line:
        return end, end
    if report := _REPORTS.search(line, 0, _LINE_END) or _ANNOUNCES.search(
        line, max(len(line) - _LINE_END, 0)
    ):
        return _reported(text, at + report.end(), end)
    return end, end


def _reported(text: str, start: int, end: int) -> tuple[int, int]:
    """What follows "it says:" is someone else's. Where marks show how far it goes, they decide."""
    rest = _first_mark(text, start)
    same_line = rest < end
    if _FENCE.match(text, rest) or _QUOTATION.match(text, rest):
        return end, end
    if same_line:
        return start, end
    if _is_machine_line(text[rest : rest + _LINE_END]):
        return end, end
    return start, _end_of_paragraph(text, rest)


def _first_mark(text: str, start: int) -> int:
    found = _MARK.search(text, start)
    return found.start() if found else len(text)


def _end_of_paragraph(text: str, start: int) -> int:
    """A fence that opens in it is a paste of its own, and may hold blank lines."""
    found = _PARAGRAPH_END.search(text, start)
    return found.end() if found else len(text)


def _end_of_screen(text: str, start: int) -> int:
    """An agent's screen goes on past blank lines, indented."""
    end = _end_of_paragraph(text, start)
    while more := _INDENTED_PARAGRAPH.match(text, end):
        end = _end_of_paragraph(text, more.end())
    return end


def _end_of_diff(text: str, at: int) -> int:
    while _DIFF_BODY.match(text, at) or text.startswith(("\n+", "\n@@", "\n ", "\ndiff --git"), at):
        at = text.find("\n", at) + 1 or len(text)
    return at


def _is_machine_line(line: str) -> bool:
    head = line[:_LINE_END]
    tag = _ANY_TAG.match(head)
    if not head.strip() or (tag and _OWN_TAG.fullmatch(tag[1])):
        return False
    if line.rstrip().endswith(_MACHINE_ENDS) or line.rstrip("\r\n").endswith(_PADDING):
        return True
    return bool(_MACHINE.match(head) or _INDENTED.match(head))


def _paragraphs(lines: list[Passage]) -> Iterator[tuple[int, int]]:
    """Runs of single lines, between blank lines and blocks."""
    start = 0
    for number, line in enumerate(lines):
        if not line.text.strip() or "\n" in line.text[:-1] or not line.text.endswith("\n"):
            yield start, number + bool(line.text.strip() and "\n" not in line.text)
            start = number + 1
    yield start, len(lines)


def _fill_gaps(lines: list[Passage], start: int, end: int) -> None:
    """Prose between two lines of a log is the log's. Between two quoted lines, it is an answer."""
    logged = [
        n
        for n in range(start, end)
        if lines[n].pasted and not lines[n].text.lstrip().startswith(">")
    ]
    if logged:
        for number in range(logged[0], logged[-1]):
            lines[number] = Passage(lines[number].text, pasted=True)


def _unless_quotation(found: re.Match[str]) -> str:
    """A name in quotation marks stays. A sentence in them, or anything said by another, goes."""
    if found.lastindex is None:
        return found[0]
    quoted = found[found.lastindex]
    before = found.string[max(found.start() - 40, 0) : found.start()]
    if _SAYS_NEXT.search(before.rstrip(": \uff1a")):
        return _OMISSION
    words = len(_WORD.findall(quoted))
    is_name = words <= 2 or (words <= 8 and "," not in quoted and _NAMES_NEXT.search(before))
    return found[0] if is_name else _OMISSION
