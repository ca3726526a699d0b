"""An entry's content: the files of one folder at one moment."""

import hashlib
import os
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING, Self

from rematch_core.base.errors import RematchError
from rematch_core.base.parse import parse_object

if TYPE_CHECKING:
    from rematch_core.base.frontmatter import Document
    from rematch_core.entries.spec import EntrySpec

#: The names of an entry's files: its skill, its spec, its subagent and its prompt fragment.
SKILL = "SKILL.md"
SPEC = "entry.json"
AGENT = "AGENT.md"
FRAGMENT = "AGENTS.fragment.md"
#: The file that holds a proposal's `details`, and the line in the skill that points to it.
DETAILS = "units/details.md"
DETAILS_POINTER = f"More is in {DETAILS}."
_STOCK_LINES = ("## Laws", "## Facts", "## Lessons", DETAILS_POINTER)
SIZE_LIMIT = 2_000_000
FILE_LIMIT = 500
NAME_LIMIT = 56
#: Left by file managers, editors, merges, sync programs and interpreters; never part of an entry.
LITTER = re.compile(
    r"""
    \.DS_Store | \._.* | \.AppleDouble | \.localized | Icon\r | __MACOSX | .*\.icloud
    | (eh)?Thumbs\.db | desktop\.ini | .*:Zone\.Identifier | ~\$.*
    | \.directory | \.nfs[0-9a-f]+ | \.fuse_hidden.* | \.Trash.* | @eaDir | \.goutputstream-.*
    | \.git | \.gitkeep | \.idea | \.vscode | \.history | \.obsidian | \.ipynb_checkpoints
    | __pycache__ | \.(mypy|ruff|pytest)_cache | .*\.pyc
    | .*~ | \..*\.sw[a-px] | 4913 | \.\#.* | \#.*\# | \.~lock\..* | .*___jb_(tmp|old)___ | .*\.(kate-swp|crswap)
    | .*\.(bak|backup|old|orig|rej|save|tmp|temp|swp|part|partial|crdownload)(\.?\d+)? | .*\.(md|json|sh|py)-e
    | .*\.sync-conflict-.* | .*\(.*conflicted\ copy.*\).* | .*_(BACKUP|BASE|LOCAL|REMOTE)_\d+.*
    | .*\ copy(\ \d+)?(\.\w+)? | .*\ \((copy|\d+)\)(\.\w+)?
    """,  # noqa: E501
    re.VERBOSE | re.IGNORECASE,
)


def is_part(path: str) -> bool:
    """Whether rematch has a use for a file at this path in an entry."""
    is_unit = path.startswith("units/") and path.endswith(".md")
    return (
        is_unit
        or path.startswith("scripts/")
        or path in (SKILL, SPEC, AGENT, FRAGMENT, "units", "scripts")
    )


#: Matches the names that Windows keeps for devices.
WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|(com|lpt)\d)(\..*)?", re.IGNORECASE)
#: The keys of `when` that decide which sessions are offered an entry.
CONDITIONS = ("repo_has", "harness", "model", "except_model", "os")


def slug(text: str) -> str:
    """A name that is valid for a skill and for a folder; empty if `text` has no Latin
    letter or digit.
    """
    letters = re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text)).lower()
    name = re.sub(r"[^a-z0-9]+", "-", letters).strip("-")[:NAME_LIMIT].rstrip("-")
    return f"{name}-entry" if WINDOWS_DEVICE.fullmatch(name) else name


@dataclass(frozen=True)
class Entry:
    """The files of one revision of an entry."""

    name: str
    #: By relative path, with forward slashes.
    files: Mapping[str, bytes]
    #: Symbolic links and special files. They are never read, stored or offered.
    links: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for path in self.files:
            if PureWindowsPath(path).anchor or {"", ".", ".."} & set(re.split(r"[/\\]", path)):
                raise RematchError(f"{path!r} is not a path inside an entry.")

    @classmethod
    def read(cls, folder: Path, wanted: Callable[[str], bool] = lambda path: True) -> Self:
        if not folder.is_dir():
            raise RematchError(
                f"{folder} is not a folder. An entry is a folder that holds {SKILL} and {SPEC}."
            )
        files: dict[str, bytes] = {}
        links: list[str] = []
        size = 0
        for item in _walk(folder):
            path = Path(item.path).relative_to(folder).as_posix()
            if not wanted(path):
                continue
            size += item.stat(follow_symlinks=False).st_size
            if size > SIZE_LIMIT or len(files) + len(links) >= FILE_LIMIT:
                raise RematchError(
                    f"{folder} is too large for an entry: over {SIZE_LIMIT:,} bytes or "
                    f"{FILE_LIMIT} files."
                    " Use a copy without its large files."
                )
            if item.is_file(follow_symlinks=False):
                files[path] = Path(item.path).read_bytes()
            else:
                links.append(path)
        return cls(folder.resolve().name, files, tuple(sorted(links)))

    @cached_property
    def revision(self) -> str:
        """The hash that lint reports, receipts and approvals are bound to."""
        digest = hashlib.sha256(repr(self.links).encode())
        for path, body in sorted(self.files.items()):
            digest.update(f"{path!r}{len(body)}:".encode() + body)
        return digest.hexdigest()

    def text(self, path: str) -> str:
        """A file's text, with no byte-order mark and with LF line ends; empty if there
        is no such file.
        """
        return self.files.get(path, b"").decode("utf-8-sig", errors="replace").replace("\r\n", "\n")

    def document(self, path: str = SKILL) -> "Document":
        from rematch_core.base.frontmatter import parse_document

        return parse_document(self.text(path))

    @cached_property
    def spec(self) -> "EntrySpec":
        """Raises `RematchError` if `entry.json` is malformed.

        Lint rules never see such an entry.
        """
        from rematch_core.base.validation import validate
        from rematch_core.entries.spec import EntrySpec

        return validate(EntrySpec, parse_object(self.files.get(SPEC, b"{}"), SPEC), SPEC)

    @cached_property
    def description(self) -> str:
        return self.document(SKILL if SKILL in self.files else AGENT).text_field("description")

    @property
    def scripts(self) -> list[str]:
        return sorted(path for path in self.files if path.startswith("scripts/"))

    def language(self, path: str) -> str:
        """A script's language, by its first line or its name: "shell", "python", or
        empty for any other.
        """
        first = self.text(path).partition("\n")[0]
        hint = first if first.startswith("#!") else Path(path).suffix or "sh"
        if re.search(r"\b(python[\d.]*|py)\b", hint):
            return "python"
        return "shell" if re.search(r"\b(ba|z|da|k)?sh\b", hint) else ""

    @property
    def units(self) -> list[str]:
        return sorted(
            path for path in self.files if path.startswith("units/") and path.endswith(".md")
        )

    @property
    def prose(self) -> list[str]:
        """The Markdown files that can reach a model."""
        return [path for path in (SKILL, AGENT, FRAGMENT) if path in self.files] + self.units

    @property
    def parts(self) -> tuple[str, ...]:
        """What the entry consists of, in the order of the digest.

        All but `text` always wait for approval.
        """
        present = {
            "scripts": bool(self.scripts),
            "hook": self.spec.kind == "hook",
            "agent": AGENT in self.files,
            "prompt": FRAGMENT in self.files,
            "text": SKILL in self.files and self.spec.kind == "skill",
        }
        return tuple(part for part, there in present.items() if there)

    @property
    def is_one_line(self) -> bool:
        """It is a lesson whose body only repeats its trigger line, or points to its details."""
        if self.parts != ("text",):
            return False
        said = " ".join(self.description.split())
        lines = (" ".join(line.split()) for line in self.document().body.splitlines())
        return all(line in _STOCK_LINES or line.removeprefix("- ") in said for line in lines)

    @property
    def says_more(self) -> bool:
        """Whether an agent that has the trigger line would learn anything by opening the skill."""
        return bool(self.units) or not self.is_one_line

    @property
    def always_on(self) -> int:
        """Bytes that count against the branch's budget."""
        texts = [self.document(AGENT).text_field("description"), self.text(FRAGMENT).strip()]
        if "text" in self.parts and not self.spec.written:
            texts.append(self.description)
            if not self.is_one_line:
                texts.append(self.document().body.strip())
        return len("".join(texts).encode())


def _walk(folder: Path) -> Iterator[os.DirEntry[str]]:
    folders = [str(folder)]
    while folders:
        with os.scandir(folders.pop()) as items:
            for item in items:
                if LITTER.fullmatch(item.name):
                    continue
                if item.is_dir(follow_symlinks=False):
                    folders.append(item.path)
                else:
                    yield item
