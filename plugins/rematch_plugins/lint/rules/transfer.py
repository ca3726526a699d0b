"""Rule `transfer`: domain and workspace facts in an entry that goes to other repositories."""

import re
from collections.abc import Iterator

from rematch_core.api import Entry, Finding, LintContext
from rematch_plugins.lint.rules.as_of import facts
from rematch_plugins.lint.sources import Hit, rule, search

_FIX = 'Remove it, or set "transfer" to false.'
_MARKS = {
    "speaks of one workspace": (
        r"(?i)\b(?:this|our)\s(?:repo|repository|monorepo|project|codebase|workspace|company)\b"
        r"|\bour\s(?:\w+\s)?(?:team|customer|client|service|api|database|cluster|product|backend|server)s?\b"
    ),
    "names a host or a port": (
        r"(?i)\b[\w-]+\.(?:internal|corp|lan|intranet)\b|\b(?:port\s|localhost:)\d{2,5}\b"
        r"|\b(?:10\.\d+|192\.168)\.\d+\.\d+\b"
    ),
    "names a service or a table": (
        r"\b[Tt]he\s`[\w.-]+`\s(?:service|table|database|cluster|bucket|queue|schema)\b"
    ),
}
_TICKET = r"\b[A-Z]{2,10}-\d{2,6}\b"
_STANDARD = re.compile(
    r"(?:UTF|SHA|ISO|RFC|PEP|CVE|CWE|AES|RSA|ES|ECMA|IEEE|HTTP|CRC|UTC|GMT|BCP|FIPS|WCAG)-"
)
_PATH = r"(?:^|[\s`\"'(^])((?:\./)?(?:[\w.-]+/)+[\w.-]*)"
_COMMON_PATH = re.compile(
    r"\.(?:git|github|vscode|venv|claude)/|node_modules/|\w+\.js/|"
    r"(?:\w+/)?(?:conftest|__init__)\.py"
)
_TOP_FOLDER = re.compile(r"(?:src|apps?|packages|services|libs?|internal|cmd|crates|modules)/\w")


@rule
def check(entry: Entry, _context: LintContext) -> Iterator[Finding]:
    if not entry.spec.transfer:
        return
    for fact in facts(entry):
        if not re.match(r"(?i)[\W\d]*the user\b", fact.text):
            yield fact.finding(f"Only a fact about the user can go to other repositories. {_FIX}")
    for what, pattern in _MARKS.items():
        for hit in search(entry, pattern):
            yield hit.finding(f"This {what}, so it cannot go to other repositories. {_FIX}")
    for hit in search(entry, _TICKET):
        if not _STANDARD.match(hit.text):
            yield hit.finding(f"This names a ticket, so it cannot go to other repositories. {_FIX}")
    for hit in search(entry, _PATH):
        if _is_workspace_path(hit, entry):
            yield hit.finding(
                f"This path belongs to one repository, so it cannot go to others. {_FIX}"
            )


def _is_workspace_path(hit: Hit, entry: Entry) -> bool:
    path = hit.text.removeprefix("./").rstrip(".")
    if path in entry.files or _COMMON_PATH.match(path):
        return False
    return bool(_TOP_FOLDER.match(path) or re.search(r"/[\w-]+\.[a-z]{1,5}$", path[-100:]))
