"""Which branch a folder belongs to. Reads git's files directly: a session cannot afford to start git."""

import hashlib
import os
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

SHARED = "shared"

_REMOTE = re.compile(r'^\s*\[remote "([^"]+)"\][^\[]*?^\s*url\s*=\s*"?(.+?)"?\s*$', re.MULTILINE)
_HOSTED = re.compile(r"(?:\w[\w+]*://(?:[^/]*@)?([^/:]+)(?::\d+)?/|(?:[^/@]+@)?([^/\\:]{2,}):(?!//))(.+)")
_WORKTREE_FOLDER = re.compile(r"[/\\](?:\.\w+[/\\]worktrees|\.worktrees)[/\\][^/\\]+")
_CLONE_DEPTH = 4


@dataclass(frozen=True)
class Project:
    #: The top folder of this checkout, or the folder itself outside git.
    top: str
    #: The first is the branch. A second is the name it had before it got a remote.
    branches: tuple[str, ...]

    @property
    def branch(self) -> str:
        return self.branches[0]

    def relative(self, path: str) -> str:
        """`path` as entries see it: relative to the top folder when inside it, with forward slashes."""
        path, top = path.replace("\\", "/"), self.top.replace("\\", "/").rstrip("/")
        return path.removeprefix(top + "/") if top else path

    def commit(self) -> str:
        with suppress(OSError):
            own = _git_folder(Path(self.top))
            head = _read(own / "HEAD")
            if not head.startswith("ref: "):
                return head
            common, ref = _common_folder(own), head.removeprefix("ref: ")
            if (common / ref).exists():
                return _read(common / ref)
            packed = (line.partition(" ") for line in _read(common / "packed-refs").splitlines())
            return next((commit for commit, _, name in packed if name == ref), "")
        return ""


@lru_cache(maxsize=256)
def find_project(cwd: str, remote: str = "") -> Project:
    """The project of `cwd`. When the folder is gone, the recorded `remote` or the usual worktree layout decides."""
    if not os.path.isdir(cwd):
        worktree = _WORKTREE_FOLDER.search(cwd)
        if worktree:
            return Project(cwd[: worktree.end()], find_project(cwd[: worktree.start()], remote).branches)
    elif top := _top_folder(Path(cwd).resolve()):
        # Hosts report paths as the user reached them, which may be through a link.
        reached = next((p for p in (Path(cwd), *Path(cwd).parents) if p.resolve() == top), top)
        with suppress(OSError):
            return Project(str(reached), _repository_branches(top))
    by_folder = _branch_name(os.path.realpath(cwd) if os.path.isdir(cwd) else cwd)
    hosted = _hosted(remote)
    return Project(cwd, (_branch_name(hosted), by_folder) if hosted else (by_folder,))


def is_inside(path: str, folder: str) -> bool:
    path, folder = _comparable(path), _comparable(folder)
    return path == folder or path.startswith(folder.rstrip("/\\") + os.sep)


def _comparable(path: str) -> str:
    """macOS and Windows ignore case by default."""
    return path.casefold() if sys.platform == "darwin" else os.path.normcase(path)


def is_excluded(cwd: str, excluded: Sequence[str]) -> bool:
    """Whether work in `cwd` is to be kept out. A worktree is as private as its repository."""
    if not (cwd and excluded):
        return False
    folders = [cwd, os.path.realpath(cwd)]
    with suppress(OSError):
        folders.append(str(_common_folder(_git_folder(Path(find_project(cwd).top)))))
    return any(is_inside(folder, out) for folder in folders for out in excluded)


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace").strip()


def _top_folder(folder: Path) -> Path | None:
    # A home folder kept in git does not make every project under it one branch.
    home = Path.home().resolve()
    return next((p for p in (folder, *folder.parents) if os.path.exists(p / ".git") and p != home), None)


def _git_folder(top: Path) -> Path:
    marker = top / ".git"
    if marker.is_file():
        return top / _read(marker).removeprefix("gitdir: ")
    return marker if marker.is_dir() else top


def _common_folder(own: Path) -> Path:
    return (own / _read(own / "commondir") if (own / "commondir").exists() else own).resolve()


def _repository_branches(top: Path, depth: int = 0) -> tuple[str, ...]:
    common = _common_folder(_git_folder(top))
    main = common.parent if common.name == ".git" else common
    by_folder = _branch_name(str(main))
    remotes = dict(_REMOTE.findall(_read(common / "config"))) if (common / "config").exists() else {}
    url = remotes.get("origin") or next(iter(remotes.values()), "")
    if hosted := _hosted(url):
        return (_branch_name(hosted), by_folder)
    if url and depth < _CLONE_DEPTH:
        return (_repository_branches((main / url.removeprefix("file://")).resolve(), depth + 1)[0], by_folder)
    return (by_folder,)


def _hosted(url: str) -> str:
    """One spelling for the https and ssh forms of a remote, without its credentials; empty for a local path."""
    match = _HOSTED.fullmatch(url)
    return f"{match[1] or match[2]}/{match[3].strip('/').removesuffix('.git')}".lower() if match else ""


def _branch_name(identity: str) -> str:
    label = re.split(r"[/\\]", identity.rstrip("/\\"))[-1].removesuffix(".git")
    label = re.sub(r"[^\w-]+", "-", label).strip("-")[:40] or "project"
    return f"{label}-{hashlib.sha256(identity.encode(errors='replace')).hexdigest()[:8]}"
