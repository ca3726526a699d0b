"""The instruction files, memories and skills that hosts give a session here."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from rematch_core.api import SHARED, SKILL, App, RematchError, parse_document
from rematch_plugins.authoring.audit.lines import Line, lines_in
from rematch_plugins.authoring.skills import Skill, parse_skill, read_markdown, skill_folders
from rematch_plugins.reflection.instructions import NAMES, instruction_files, with_imports

_IN_REPOSITORY = (".agents", ".claude", ".codex", ".gemini", ".github", ".omp", ".opencode", ".pi")
#: Each host's own folder under the home folder, with the variable that moves it.
_OF_USER = (
    ("", ".agents", ""),
    ("claude-code", ".claude", "CLAUDE_CONFIG_DIR"),
    ("codex", ".codex", "CODEX_HOME"),
    ("copilot", ".copilot", "COPILOT_HOME"),
    ("gemini", ".gemini", ""),
    ("omp", ".omp/agent", ""),
    ("pi", ".pi/agent", "PI_CODING_AGENT_DIR"),
    ("opencode", ".config/opencode", "OPENCODE_CONFIG_DIR"),
)
_IN_HOST_FOLDER = (
    *NAMES,
    "copilot-instructions.md",
    "RULES.md",
    "APPEND_SYSTEM.md",
    "rules/**/*.md",
    "memories/*.md",
)
#: Codex keeps the notes that its memories are made from beside them, and gives no session those.
_RAW_MEMORIES = "raw_memories.md"


@dataclass(frozen=True)
class Source:
    path: Path
    text: str
    #: The branches whose sessions it bears on; empty for all.
    branches: tuple[str, ...]
    #: None for an instruction file.
    skill: Skill | None = None
    #: For a file of a repository: its path from the top.
    name: str = ""
    #: For a file of the user's: the host that reads it, if it is one host's.
    host: str = ""

    @cached_property
    def names(self) -> set[str]:
        """What a skill is opened by."""
        if self.skill:
            return {self.path.parent.name, self.skill.name}
        return set()

    @cached_property
    def lines(self) -> list[Line]:
        return list(lines_in(self.text))

    @cached_property
    def scope(self) -> str:
        """The folder or the patterns to which it is confined. Empty if it holds everywhere."""
        if not self.skill and self.path.name not in NAMES:
            fields = parse_document(self.text).fields
            globs = fields.get("paths") or fields.get("globs") or fields.get("applyTo") or ""
            return ", ".join(map(str, globs)) if isinstance(globs, list) else str(globs)
        folder = self.name.rpartition("/")[0]
        return f"{folder}/" if folder and not folder.startswith(".") else ""


class _Found(NamedTuple):
    path: Path
    branches: tuple[str, ...]
    name: str = ""
    host: str = ""


def find_sources(app: App, paths: Sequence[Path], branch: str | None) -> list[Source]:
    """A file counts once, however many links and copies hosts are given. rematch's own
    are left to the library.
    """
    chosen = (branch,) if branch and branch != SHARED else ()
    copied = {state.name for state in app.library.entries(SHARED) if state.status == "kept"}
    sources: dict[tuple[str, tuple[str, ...]], Source] = {}
    places = _given(app, paths) if paths else _usual(app)
    for path, branches, name, host in places:
        is_copy = not paths and not branches and path.name == SKILL and path.parent.name in copied
        if is_copy or path.resolve().is_relative_to(app.root.path.resolve()):
            continue
        with app.warning_on_failure(f"{path} was left out"):
            text = read_markdown(path)
            skill = parse_skill(text, path.parent.name) if path.name == SKILL else None
            source = Source(path, text, chosen if branch else branches, skill, name, host)
            sources.setdefault((text, source.branches), source)
    return list(sources.values())


def _usual(app: App) -> Iterator[_Found]:
    project = app.projects.find(os.getcwd())
    top = Path(project.top)
    yield from _of_repository(top, top, project.branches)
    for host, folder, variable in _OF_USER:
        home = Path(os.environ.get(variable) or Path.home() / folder)
        own = (path for glob in _IN_HOST_FOLDER for path in sorted(home.glob(glob)))
        files = with_imports(path for path in own if path.name != _RAW_MEMORIES)
        yield from (_Found(path, (), host=host) for path in (*files, *_skills_of(home)))
        memories = with_imports(_memories(home, top))
        yield from (_Found(path, project.branches, host=host) for path in memories)
    above = with_imports(folder / name for folder in top.parents for name in NAMES)
    yield from (_Found(path, project.branches) for path in above)


def _memories(home: Path, top: Path) -> Iterator[Path]:
    """Claude Code and omp each name a project's folder by its path, with dashes."""
    yield from sorted((home / "projects" / _dashed(str(top)) / "memory").glob("*.md"))
    for folder in sorted(home.glob("memories/*/")):
        if _dashed(folder.name).strip("-") == _dashed(str(top)).strip("-"):
            yield from (path for path in sorted(folder.glob("*.md")) if path.name != _RAW_MEMORIES)


def _dashed(path: str) -> str:
    return re.sub(r"[^A-Za-z0-9]", "-", path)


def _given(app: App, paths: Sequence[Path]) -> Iterator[_Found]:
    """What lies in a repository with history is read against that, and anything else
    against all history.
    """
    for path in (path.resolve() for path in paths):
        if not path.exists():
            raise RematchError(f"{path} does not exist.")
        project = app.projects.find(str(path if path.is_dir() else path.parent))
        top = Path(project.top).resolve()
        known = any(app.sessions.recent(branch, 1) for branch in project.branches)
        branches = project.branches if known else ()
        if path.is_dir():
            yield from _of_repository(path, top, branches)
            yield from (_Found(skill, branches) for skill in _skills_in(path))
        else:
            files = [path] if path.name == SKILL else with_imports([path], top) or [path]
            yield from (_Found(file, branches, _name(file, top)) for file in files)


def _of_repository(folder: Path, top: Path, branches: tuple[str, ...]) -> Iterator[_Found]:
    for name in instruction_files(folder):
        path = folder.resolve() / name
        yield _Found(path, branches, _name(path, top.resolve()))
    for host_folder in _IN_REPOSITORY:
        yield from (_Found(skill, branches) for skill in _skills_of(folder / host_folder))


def _name(path: Path, top: Path) -> str:
    return path.relative_to(top).as_posix() if path.is_relative_to(top) else path.name


def _skills_of(folder: Path) -> Iterator[Path]:
    for name in ("skills", "managed-skills"):
        yield from _skills_in(folder / name)


def _skills_in(folder: Path) -> Iterator[Path]:
    # Hosts follow a link to a skill's folder. Codex keeps the skills that it ships in `.system`.
    return filter(
        Path.is_file,
        (found / SKILL for found in skill_folders(folder) if found.parent.name != ".system"),
    )
