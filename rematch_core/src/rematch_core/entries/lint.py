"""Running the lint rules. Doubt keeps an entry out: so does a rule that crashes or is missing."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from rematch_core.base.errors import RematchError
from rematch_core.base.redact import redact
from rematch_core.declarations import LintRule, load_target
from rematch_core.entries.entry import AGENT, SKILL, SPEC, Entry

if TYPE_CHECKING:
    from rematch_core.plugins import Plugins

#: The rule id of findings about an entry that cannot be read at all.
FORMAT_RULE = "format"


@dataclass(frozen=True)
class Finding:
    """A problem that a lint rule has found."""

    #: What is wrong, and how to fix it.
    message: str
    file: str = SKILL
    line: int = 1
    #: False when the entry could not work, or could not be checked, even if the user accepted it.
    waivable: bool = True
    #: Filled in by the core.
    rule: str = ""

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: [{self.rule}] {self.message}"


@dataclass(frozen=True)
class LintContext:
    """What a lint rule knows besides the entry."""

    #: What the user typed in the entry's evidence.
    quotes: tuple[str, ...] = ()
    #: Always-on bytes of the other entries that its sessions are offered.
    budget_used: int = 0


class Refused(RematchError):
    """The gate has kept an entry out, because of its `findings`."""

    def __init__(self, name: str, findings: list[Finding]) -> None:
        super().__init__(
            "\n".join([f"{name} was refused:", *(f"  {finding}" for finding in findings)])
        )
        self.findings = findings


def run_lint(plugins: "Plugins", entry: Entry, context: LintContext) -> list[Finding]:
    """Run every lint rule on `entry`."""
    if unreadable := list(_format_findings(entry)):
        return unreadable
    rules = plugins.all(LintRule)
    findings = [
        Finding(
            "This required rule is missing. Enable its plugin; see `rematch plugins ls`.",
            waivable=False,
            rule=name,
        )
        for name in sorted(set(plugins.required_rules) - {rule.name for rule in rules})
    ]
    for rule in rules:
        try:
            found = load_target(rule.target)(entry, context) or ()
            findings += [
                replace(finding, rule=rule.name, message=redact(finding.message))
                for finding in found
            ]
        except (Exception, SystemExit) as error:
            message = (
                f"The rule crashed ({type(error).__name__}: {error}). "
                "Upgrade or disable its plugin."
            )
            findings.append(Finding(redact(message), waivable=False, rule=rule.name))
    return findings


def _format_findings(entry: Entry) -> Iterator[Finding]:
    def fault(message: str, file: str, line: int = 1) -> Finding:
        return Finding(redact(message), file, line, waivable=False, rule=FORMAT_RULE)

    for path in entry.prose:
        try:
            entry.files[path].decode()
        except UnicodeDecodeError as error:
            yield fault(
                "This file is not UTF-8. Save it as UTF-8.",
                path,
                error.object.count(b"\n", 0, error.start) + 1,
            )
    for path in (SKILL, AGENT):
        if problem := entry.document(path).problem:
            yield fault(problem, path)
    try:
        needed = {"skill": SKILL, "agent": AGENT}.get(entry.spec.kind)
    except RematchError as error:
        yield fault(str(error), SPEC)
        return
    if needed and needed not in entry.files:
        yield fault(
            f"An entry of kind {entry.spec.kind} needs a regular file named {needed}.", needed
        )
