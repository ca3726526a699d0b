"""What a repository is made of: its languages, package managers and frameworks."""

import os
import re
from contextlib import suppress
from pathlib import Path

from rematch_core.api import App

#: Files in the top folder that show a package manager. Its name is also its command.
LOCKFILES = {
    "npm": ("package-lock.json",),
    "pnpm": ("pnpm-lock.yaml",),
    "yarn": ("yarn.lock",),
    "bun": ("bun.lock", "bun.lockb"),
    "uv": ("uv.lock",),
    "poetry": ("poetry.lock",),
    "pipenv": ("Pipfile.lock",),
    "pdm": ("pdm.lock",),
    "pip": ("requirements.txt",),
    "cargo": ("Cargo.toml",),
    "mvn": ("pom.xml",),
    "gradle": ("build.gradle", "build.gradle.kts"),
    "bundle": ("Gemfile",),
    "composer": ("composer.json",),
}
LANGUAGES = {
    "javascript": (
        "package.json",
        *(name for tool in ("npm", "pnpm", "yarn", "bun") for name in LOCKFILES[tool]),
    ),
    "typescript": ("tsconfig.json",),
    "python": (
        "pyproject.toml",
        "setup.py",
        "requirements.txt",
        "Pipfile",
        "uv.lock",
        "poetry.lock",
    ),
    "rust": ("Cargo.toml",),
    "golang": ("go.mod",),
    "java": ("pom.xml", "build.gradle", "build.gradle.kts"),
    "ruby": ("Gemfile",),
    "php": ("composer.json",),
    "elixir": ("mix.exs",),
    "swift": ("Package.swift",),
    "dart": ("pubspec.yaml",),
}
_MANIFESTS = (
    "package.json",
    "pyproject.toml",
    "requirements.txt",
    "Gemfile",
    "composer.json",
    "mix.exs",
)
_FRAMEWORK = re.compile(
    r"(?<![\w-])(react|vue|svelte|angular|astro|nuxt|express|vitest|jest|prisma|tailwindcss"
    r"|django|flask|fastapi|pytest|sqlalchemy|pydantic|rails|rspec|laravel|symfony|phoenix)(?![\w-])"
)
_MANIFEST_BYTES = 200_000
_SESSIONS_TRIED = 10


def facets(top: Path) -> set[str]:
    """The languages and tools that a repository uses."""
    present = set(os.listdir(top))
    found = {name for name, files in (LOCKFILES | LANGUAGES).items() if present.intersection(files)}
    for manifest in present.intersection(_MANIFESTS):
        with suppress(OSError), (top / manifest).open(encoding="utf-8", errors="replace") as file:
            found.update(_FRAMEWORK.findall(file.read(_MANIFEST_BYTES).lower()))
    return found


def checkout(app: App, branch: str) -> Path | None:
    """The top folder in which the branch was last worked on, if it is still there."""
    for session in app.sessions.recent(branch, _SESSIONS_TRIED):
        if os.path.isdir(session.cwd):
            project = app.projects.find(session.cwd)
            if branch in project.branches:
                return Path(project.top)
    return None
