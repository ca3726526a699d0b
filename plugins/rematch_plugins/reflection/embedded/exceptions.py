"""An exception narrows a rule, and never reverses it."""

import re

from rematch_core.api import EntryState, Library, Proposal
from rematch_plugins.reflection.embedded.proposals import LONGEST_LINE
from rematch_plugins.reflection.embedded.statements import QUALIFIER, statements

_EXCEPT = re.compile(r"\b(?:except|exception|unless|apart from|other than)\b", re.IGNORECASE)
_DENIAL = re.compile(r"(?:n't|\b(?:dont|not|never|stop|avoid))(?: ever)? $", re.IGNORECASE)
_ALLOWED = re.compile(r" (?:is|are) (?:still )?(?:fine|ok|okay|allowed|needed|required)\b", re.I)
_ENDS_A_NOUN = rf"{QUALIFIER.pattern}|(?:is|are|as|and|or|not|never|instead|always|\w+ly)\b"
_WORD = rf"(?!{_ENDS_A_NOUN})[a-z][\w-]{{3,}}"
#: After a program's name, these make it a subject: "Python 3.12", "Python type hints".
_VERSION_OR_NOUN = rf" (?:v?\d|(?:{_WORD} ){{0,2}}{_WORD}(?:s|ing)(?![\w/]|\.\w))"


def asks_for(words: str, command: str) -> bool:
    """Whether `words` ask for `command`, with no condition."""
    return any(
        found.whole and not found.bad and found.good.lower() == command
        for found in statements(words)
    )


def permits(words: str, command: str) -> bool:
    """Whether `words` allow some use of `command`."""
    name = rf"(?<![\w-]){re.escape(command)}(?![\w-])"
    text = re.sub(r"[`\"]", "", words.replace("’", "'"))
    if not re.search(name, text, re.IGNORECASE):
        return False
    if _EXCEPT.search(text):
        return True
    subject = rf"\b(?:use|prefer) {name}{_VERSION_OR_NOUN}"
    if re.search(subject, words, re.IGNORECASE) and not _ALLOWED.search(text):
        return False
    if any(re.match(name, found.good, re.IGNORECASE) for found in statements(words)):
        return True
    forms = (
        rf"\b(?:use|using|run|running|keep|needs?|requires?|with|via) {name}",
        rf"{name}[\w -]*{_ALLOWED.pattern}",
    )
    uses = re.finditer("|".join(forms), text, re.IGNORECASE)
    return any(not _DENIAL.search(text[: use.start()]) for use in uses)


def narrowed(library: Library, state: EntryState, exception: str) -> Proposal | None:
    """The entry with the exception's words after its own.

    None if it is pinned, or holds more than laws.

    It loses its `mistake`, which would count the exception against it.
    """
    content = library.content(state)
    lines = [
        line for line in content.document().body.split("\n") if line.strip() not in ("", "## Laws")
    ]
    if state.pinned or not state.live or not all(line.startswith("- ") for line in lines):
        return None
    stop = "" if content.description.endswith((".", "!", "。")) else "."
    description = f"{content.description}{stop} {' '.join(exception.split())}"
    if len(description) > LONGEST_LINE:
        return None
    laws = [law for line in lines if (law := line.removeprefix("- ")) not in description]
    when = library.report(state).when
    return Proposal.model_validate(
        {"name": state.name, "description": description, "laws": laws, "when": when}
    )
