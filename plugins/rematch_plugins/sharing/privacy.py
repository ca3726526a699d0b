"""The last check of what leaves: secrets, local paths, session ids and the user's name.

No waiver applies here.
"""

import re
from collections.abc import Iterable
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

from rematch_core.api import App, Entry, Finding, LintContext, LintRule, find_project, load_target
from rematch_plugins.kit.git import user_settings

PRIVATE_RULES = ("secret", "session-id", "task-path", "user-name")
#: A name of an entry, branch, tool or model. A model can also be a file's path, or an ARN with an
#: account number.
_LABEL = re.compile(r"(?!arn:|\w:/)\w[\w.:@+\[\]-]{0,99}(?:/\w[\w.:@+\[\]-]{0,99}){0,3}")
#: A lint rule stops at 50 findings, so no more labels than that are checked at once.
_BATCH = 40


def rule_findings(app: App, entry: Entry, rules: Iterable[str]) -> list[Finding]:
    """Raises `Unavailable` if one of the rules is disabled, so that nothing leaves unchecked."""
    checks = {name: load_target(app.plugins.get(LintRule, name).target) for name in rules}
    return [
        replace(found, rule=name)
        for name, check in checks.items()
        for found in check(entry, LintContext()) or ()
    ]


class Privacy:
    """It knows the folders that the user has worked in, and `destination`, the
    repository that is to receive.
    """

    def __init__(self, app: App, destination: Path | None = None) -> None:
        self._app = app
        self._safe: dict[str, bool] = {}
        worked_in = app.sessions.folders()
        projects = [find_project(str(folder)) for folder in (*worked_in, destination) if folder]
        # A folder such as `/app` reads like a route, and tells nothing.
        self._folders = {project.top for project in projects if len(Path(project.top).parts) > 2}
        self._folders |= {
            str(folder) for folder in (Path.home(), app.root.path) if len(folder.parts) > 1
        }
        repositories = {
            project.branches: project.top
            for project in projects
            if Path(project.top, ".git").exists()
        }
        identities = {
            tuple(user_settings(folder)): folder for folder in (*repositories.values(), ".")
        }
        self._other_identities = [
            folder for identity, folder in identities.items() if identity and folder != "."
        ]

    def findings(self, entry: Entry) -> list[Finding]:
        names = [*entry.files, entry.name]
        self.screen(part for name in names for part in re.split(r"[/\s]+", name))
        found = self._check(entry)
        for name in names:
            if not all(self.is_safe(part) for part in re.findall(r"\w[\w.@-]*", name)):
                found.append(Finding("This name is private. Rename it.", name, rule="user-name"))
        message = (
            "This file is not UTF-8 text, so it cannot be checked. Save it as UTF-8, or remove it."
        )
        return found + [
            Finding(message, path, rule="secret")
            for path, body in entry.files.items()
            if _opaque(body)
        ]

    def text_findings(self, text: str) -> list[Finding]:
        return self._check(Entry("text", {"text.md": text.encode(errors="replace")}))

    def is_safe(self, label: str) -> bool:
        if label not in self._safe:
            self.screen([label])
        return self._safe[label]

    def screen(self, labels: Iterable[str]) -> None:
        """Check many labels at once, since each run of the rules starts git."""
        new = set(labels) - self._safe.keys()
        self._safe |= dict.fromkeys(new, False)
        self._clear(sorted(filter(_LABEL.fullmatch, new)))

    def _clear(self, labels: list[str]) -> None:
        # A name of several words stands in a label with dashes between them.
        lines = [f"{label} {re.sub(r'[-_.]', ' ', label)}" for label in labels]
        found = self.text_findings("\n".join(lines)) if labels else []
        if len(found) >= _BATCH and len(labels) > 1:
            self._clear(labels[::2])
            self._clear(labels[1::2])
        else:
            private = {finding.line for finding in found}
            self._safe |= {label: line not in private for line, label in enumerate(labels, 1)}

    def _check(self, entry: Entry) -> list[Finding]:
        found = rule_findings(self._app, entry, PRIVATE_RULES)
        # The rule asks git who the user is, and git's answer can differ from one repository to the
        # next.
        for folder in self._other_identities:
            with chdir(folder):
                found += rule_findings(self._app, entry, ["user-name"])
        return list(dict.fromkeys(found)) + self._own_folders(entry)

    def _own_folders(self, entry: Entry) -> list[Finding]:
        """The rule knows the usual places. This machine's may be anywhere."""
        message = "This is a folder of this machine. Remove it."
        findings = []
        for path in entry.files:
            text = entry.text(path)
            present = [folder for folder in self._folders if folder in text]
            for folder in present:
                for hit in re.finditer(rf"(?<![\w./-]){re.escape(folder)}(?![\w-])", text):
                    line = text.count("\n", 0, hit.start()) + 1
                    findings.append(Finding(message, path, line, rule="task-path"))
        return findings


def _opaque(body: bytes) -> bool:
    return b"\0" in body or body.decode(errors="replace").encode() != body
