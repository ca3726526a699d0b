"""The user's own instruction files and skills."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from markdown_it import MarkdownIt

from rematch_core.api import SHARED, SKILL, App, RematchError
from rematch_plugins.authoring.skills import Skill, parse_skill, read_markdown, skill_folders

_INSTRUCTIONS = ("AGENTS.md", "CLAUDE.md", "CLAUDE.local.md")
_IMPORT = re.compile(r"(?<!\S)@(\S+\.md)\b")
_IN_REPOSITORY = (".agents", ".claude", ".codex", ".github", ".omp", ".opencode", ".pi")
#: Each host's own folder under the home folder, with the variable that moves it.
_OF_USER = (
    (".agents", ""),
    (".claude", "CLAUDE_CONFIG_DIR"),
    (".codex", "CODEX_HOME"),
    (".omp/agent", ""),
    (".pi/agent", "PI_CODING_AGENT_DIR"),
    (".config/opencode", "OPENCODE_CONFIG_DIR"),
)


@dataclass(frozen=True)
class Source:
    path: Path
    text: str
    #: The branches whose sessions it bears on; empty for all.
    branches: tuple[str, ...]
    #: None for an instruction file.
    skill: Skill | None

    @cached_property
    def names(self) -> set[str]:
        """What a skill is opened by."""
        if self.skill:
            return {self.path.parent.name, self.skill.name}
        return set()


def find_sources(app: App, paths: Sequence[Path], branch: str | None) -> list[Source]:
    """A file counts once, however many links and copies hosts are given. rematch's own
    are left to the library.
    """
    chosen = (branch,) if branch and branch != SHARED else ()
    copied = {state.name for state in app.library.entries(SHARED) if state.status == "kept"}
    found: dict[tuple[str, tuple[str, ...]], Source] = {}
    waiting = list(_given(app, paths) if paths else _usual(app))
    for path, branches in waiting:
        is_copy = not paths and not branches and path.name == SKILL and path.parent.name in copied
        if not is_copy and not path.resolve().is_relative_to(app.root.path.resolve()):
            with app.warning_on_failure(f"{path} was left out"):
                source = _read(path, chosen if branch else branches)
                if (
                    found.setdefault((source.text, source.branches), source) is source
                    and not source.skill
                ):
                    waiting += [(imported, branches) for imported in _imports(source)]
    return list(found.values())


def _usual(app: App) -> Iterator[tuple[Path, tuple[str, ...]]]:
    for folder, variable in _OF_USER:
        yield from (
            (path, ()) for path in _held_by(Path(os.environ.get(variable) or Path.home() / folder))
        )
    project = app.projects.find(os.getcwd())
    top = Path(project.top)
    here = Path.cwd()
    between = [
        folder / name
        for folder in (here, *here.parents)
        if top in folder.parents
        for name in _INSTRUCTIONS
    ]
    yield from (
        (path, project.branches) for path in (*_of_repository(top), *filter(Path.is_file, between))
    )


def _given(app: App, paths: Sequence[Path]) -> Iterator[tuple[Path, tuple[str, ...]]]:
    """What lies in a repository with history is read against that, and anything else
    against all history.
    """
    for path in (path.absolute() for path in paths):
        if not path.exists():
            raise RematchError(f"{path} does not exist.")
        branches = app.projects.find(str(path if path.is_dir() else path.parent)).branches
        known = any(app.sessions.recent(branch, 1) for branch in branches)
        files = [*_of_repository(path), *_skills_in(path)] if path.is_dir() else [path]
        yield from ((file, branches if known else ()) for file in files)


def _of_repository(top: Path) -> Iterator[Path]:
    yield from filter(Path.is_file, (top / name for name in _INSTRUCTIONS))
    for folder in _IN_REPOSITORY:
        yield from _held_by(top / folder)


def _held_by(folder: Path) -> Iterator[Path]:
    yield from filter(Path.is_file, (folder / name for name in _INSTRUCTIONS))
    yield from filter(Path.is_file, sorted(folder.glob("rules/**/*.md")))
    for name in ("skills", "managed-skills"):
        yield from _skills_in(folder / name)


def _skills_in(folder: Path) -> Iterator[Path]:
    # Hosts follow a link to a skill's folder. Codex keeps the skills that it ships in `.system`.
    return filter(
        Path.is_file,
        (found / SKILL for found in skill_folders(folder) if found.parent.name != ".system"),
    )


def _imports(source: Source) -> Iterator[Path]:
    """The Markdown files that `@docs/rules.md` brings into a session. In code it brings nothing."""
    words = (child for token in MarkdownIt().parse(source.text) for child in token.children or ())
    for name in _IMPORT.findall(" ".join(child.content for child in words if child.type == "text")):
        path = os.path.normpath(source.path.parent / os.path.expanduser(name))
        if os.path.isfile(path):
            yield Path(path)


def _read(path: Path, branches: tuple[str, ...]) -> Source:
    text = read_markdown(path)
    return Source(
        path, text, branches, parse_skill(text, path.parent.name) if path.name == SKILL else None
    )
