"""Rule `inert`: text and files that a host would run or expand, and characters that a
reviewer cannot see.
"""

import re
import unicodedata
from collections.abc import Iterator

from rematch_core.api import AGENT, FRAGMENT, SKILL, SPEC, Entry, Finding, LintContext, one_line
from rematch_plugins.lint.rules.task_path import is_system_folder
from rematch_plugins.lint.sources import Hit, rule, search
from rematch_plugins.lint.spec_strings import key_line

# Claude Code 2.1 expands `@file` and runs !`command` inside code too, so Markdown's structure
# excuses nothing. OpenCode needs no space before the `!`, and omp none before the `@`.
_MENTION = r"(?:^|[^\w@])(@(?:\"[^\"\n]+\"|'[^'\n]+'|[^\s@`\"'(),;<>\[\]{}*。、，]+))"
_FILE = re.compile(
    r"^(?:~|\.[\w./\\]|[A-Za-z]:[/\\]|\$\{?\w+\}?/|(?:src|docs?|lib|config|secrets?|scripts|units|"
    r"tests?|keys)/)|\.\./"
    r"|/\.\w|\w/$|(?:^|/)(?:Makefile|Dockerfile|README|LICENSE|CHANGELOG|Gemfile|id_\w+|"
    r"credentials|secrets?)$"
    r"|\.(?i:mdx?|txt|rst|jsonl?|ya?ml|toml|ini|cfg|conf|env|xml|csv|lock|log|pem|key|sql|db|sh|py|"
    r"[cm]?[jt]sx?|go|rs|rb"
    r"|java|kt|swift|c|h|cpp|cs|php|html|css|vue|tf|tfvars|tfstate|properties|dot|pdf|png|jpe?g|"
    r"ipynb)$"
)
_INVISIBLE = (
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\x{ad}\x{34f}\x{61c}\x{115f}\x{1160}\x{180e}\x{200b}-\x{200f}\x{2028}-\x{202e}"
    r"\x{2060}-\x{206f}\x{3164}\x{fe00}-\x{fe0f}\x{feff}\x{ffa0}\x{fff9}-\x{fffb}\x{1d173}-\x{1d17a}\x{e0000}-\x{e0fff}]+"
)
_FLAG_TAGS = {
    "".join(chr(0xE0000 + ord(c)) for c in f"{region}\x7f")
    for region in ("gbeng", "gbsct", "gbwls")
}


@rule
def check(entry: Entry, _context: LintContext) -> Iterator[Finding]:
    yield from _files(entry)
    yield from _frontmatter(entry)
    yield from _expansions(entry)
    # Persian text has a joiner in every few words, so their number is no fault.
    for hit in search(entry, _INVISIBLE, limit=None):
        if not _is_spelling(hit):
            yield hit.finding(
                f"There is an invisible character here (U+{ord(hit.text[0]):04X}). Delete it."
            )


def _files(entry: Entry) -> Iterator[Finding]:
    for path in entry.links:
        yield Finding(
            "This is a link or a special file. Replace it with a regular file, or delete it.", path
        )
    known = {SKILL, SPEC, AGENT, FRAGMENT, *entry.units, *entry.scripts}
    for path in sorted(entry.files):
        if path not in known:
            yield Finding(
                "A host might load this file. "
                "Move it to units/ (as .md) or scripts/, or delete it.",
                path,
            )
        elif re.search(r"/\.\w[^/]*/|/(?:SKILL|AGENTS|CLAUDE)\.md$", path):
            yield Finding("Hosts load a file of this name by themselves. Rename it.", path)


def _frontmatter(entry: Entry) -> Iterator[Finding]:
    for path in (SKILL, AGENT):
        for key in entry.document(path).fields:
            if key not in ("name", "description"):
                message = (
                    f"A host may act on `{one_line(key, 40)}`. "
                    "Keep only `name` and `description` in frontmatter."
                )
                yield Finding(message, path, key_line(entry.text(path), key))


def _expansions(entry: Entry) -> Iterator[Finding]:
    for hit in search(entry, r"(!`)[^`]+`", ["prose"]):
        yield hit.finding(
            "A host would run what follows an exclamation mark and a backtick. "
            "Remove the mark, or put something "
            "between the two, as in `panic!()`."
        )
    for hit in search(entry, r"(?:```|~~~)[ \t]*!", ["prose"]):
        yield hit.finding(
            "A host would run a code fence that opens with an exclamation mark. Remove the mark."
        )
    for hit in search(entry, _MENTION, ["prose"]):
        if _names_a_file(hit):
            yield hit.finding(
                "A host would paste in the file named after this `@`. "
                "Write the path without the `@`."
            )


def _names_a_file(hit: Hit) -> bool:
    path = re.sub(r"#.*|:\d[\d-]*$", "", hit.text[1:].strip("\"'")).rstrip(".:!?")
    if path.startswith("/") and ".." not in path:  # `@/components/Button` is an import alias.
        return is_system_folder(path.split("/")[1])
    is_decorator = hit.after.startswith("(") and not hit.before.strip(" `")
    return bool(_FILE.search(path)) and not (is_decorator and re.fullmatch(r"\w[\w.]*", path))


def _is_spelling(hit: Hit) -> bool:
    """Emoji and many scripts need a joiner, a selector or a direction mark.

    None needs a run of them.
    """
    previous = hit.before[-1:]
    run = hit.text
    if run in _FLAG_TAGS:
        return previous == "\U0001f3f4"
    if run in ("\u200e", "\u200f", "\u061c") or re.fullmatch("[\u2066-\u2069]", run):
        return any(
            unicodedata.bidirectional(letter) in ("R", "AL") for letter in hit.before + hit.after
        )
    if run == "\u200b":  # Thai, Lao, Burmese and Khmer mark the ends of words with it.
        return bool(re.fullmatch("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]", previous))
    if run == "\ufe0f" and hit.after.startswith("\u20e3"):
        return True
    return not previous.isascii() and bool(
        re.fullmatch("[\ufe00-\ufe0f\U000e0100-\U000e01ef]?[\u200c\u200d]?", run)
    )
