"""Which branch a folder belongs to.

Reads git's files directly: a session cannot afford to start git.
"""

import hashlib
import os
import posixpath
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

#: The branch whose entries apply in every repository.
SHARED = "shared"

_REMOTE = re.compile(r'^\s*\[remote "([^"]+)"\][^\[]*?^\s*url\s*=\s*"?(.+?)"?\s*$', re.MULTILINE)
_HOSTED = re.compile(
    r"(?:\w[\w+]*://(?:[^/]*@)?([^/:]+)(?::\d+)?/|(?:[^/@]+@)?([^/\\:]{2,}):(?!//))(.+)"
)
_WORKTREE_FOLDER = re.compile(r"[/\\](?:(\.\w+)[/\\]worktrees|\.worktrees)[/\\][^/\\]+")
_HOME = re.compile(r"(?:[A-Za-z]:|/mnt/[a-z]|/var)?[/\\](?:(?:home|Users)[/\\][^/\\]+|root)")
_ABSOLUTE = re.compile(r"/|[A-Za-z]:/")
_CLONE_DEPTH = 4
_LONGEST_PATH = 1024


@dataclass(frozen=True)
class Project:
    """A repository, or a folder outside git, with its branch in the library."""

    #: The top folder of this checkout, or the folder itself outside git.
    top: str
    #: The first is the branch. The others are names that it had before.
    branches: tuple[str, ...]
    #: Tells this repository from all others, copies included, whatever its folder or its remotes.
    mark: str = ""
    #: Named after a remote, and not after a folder.
    hosted: bool = False

    @property
    def branch(self) -> str:
        return self.branches[0]

    @property
    def born(self) -> float:
        """When the repository was made or cloned. It needs a mark."""
        return int(_birth(self.mark)) / 1e9

    def was_at(self, commit: str, by: float) -> bool:
        """Whether git's log of this checkout shows it at `commit` no later than the time `by`."""
        with suppress(OSError):
            log = _read(_git_folder(Path(self.top)) / "logs" / "HEAD")
            times = re.findall(rf"^\w+ {re.escape(commit)} .*?> (\d+) ", log, re.MULTILINE)
            return any(int(time) <= by for time in times)
        return False

    def relative(self, path: str, cwd: str = "") -> str:
        """`path` as entries see it, given the folder of the call that names it.

        It has forward slashes, and inside any worktree of this project starts from that one's top.
        """
        path = path.replace("\\", "/")
        top = _with_slashes(self.top)
        if not path or not top or path.startswith("~") or "://" in path:
            return path
        if not _ABSOLUTE.match(path):
            path = f"{_with_slashes(cwd) or top}/{path}"
        path = posixpath.normpath(path)
        if cwd and cwd != self.top and (inner := self._within(path, cwd)):
            return inner
        if path.startswith(f"{top}/"):
            below = path[len(top) :]
            if worktree := _WORKTREE_FOLDER.match(below):
                below = below[worktree.end() :] or below
            return below[1:]
        return self._within(path, _nearest_folder(posixpath.dirname(path))) or path

    def _within(self, path: str, folder: str) -> str:
        """`path` from the top of the checkout at `folder`, if that is another of this project."""
        other = find_project(folder) if folder else self
        top = _with_slashes(other.top)
        is_ours = other.branch in self.branches and other.top != self.top
        return path[len(top) + 1 :] if is_ours and path.startswith(f"{top}/") else ""

    def commit(self) -> str:
        with suppress(OSError):
            own = _git_folder(Path(self.top))
            head = _read(own / "HEAD")
            if not head.startswith("ref: "):
                return head
            common = _common_folder(own)
            ref = head.removeprefix("ref: ")
            if (common / ref).exists():
                return _read(common / ref)
            packed = (line.partition(" ") for line in _read(common / "packed-refs").splitlines())
            return next((commit for commit, _, name in packed if name == ref), "")
        return ""


@dataclass
class Names:
    """What is known of projects beyond what their folders say now."""

    #: For each name that was joined to another, the project's name today.
    joins: dict[str, str] = field(default_factory=dict)
    #: For each repository's mark, the name that it was first seen under, if that is its own.
    marks: dict[str, str] = field(default_factory=dict)

    def current(self, branch: str) -> str:
        return self.joins.get(branch, branch)

    def earlier(self, branch: str) -> list[str]:
        return [old for old, into in self.joins.items() if into == branch]

    def join(self, old: str, into: str) -> None:
        old = self.current(old)
        into = self.current(into)
        if old != into:
            self.joins.update(dict.fromkeys([old, *self.earlier(old)], into))

    def own_name(self, project: Project) -> str:
        """A new repository in a folder that another has left does not take over its name."""
        if project.hosted or not project.mark or not self._is_anothers(project.branch, project):
            return project.branch
        label = branch_label(project.branch)
        return _branch_name(f"{project.branch}/{_birth(project.mark)}/{label}")

    def resolve(self, project: Project) -> Project:
        """`project` with every name that its entries may be under."""
        own = self.current(self.own_name(project))
        known = self.current(self.marks.get(project.mark) or own)
        others = [self.current(b) for b in project.branches[1:] if not self._is_left(b, project)]
        current = [own, known, *others]
        earlier = [old for branch in current for old in self.earlier(branch)]
        return replace(project, branches=tuple(dict.fromkeys([*current, *earlier])))

    def _is_left(self, branch: str, project: Project) -> bool:
        """The last of a project's names is its folder's, which an earlier tenant may have had."""
        if branch != project.branches[-1]:
            return False
        return branch in self.joins or self._is_anothers(branch, project)

    def _is_anothers(self, branch: str, project: Project) -> bool:
        births = {_birth(mark) for mark, name in self.marks.items() if name == branch}
        if births:
            return _birth(project.mark) not in births
        known = self.marks.get(project.mark, "")
        return branch in self.joins and self.current(known) != self.current(branch)


@lru_cache(maxsize=256)
def find_project(cwd: str, remote: str = "") -> Project:
    """The project of `cwd` by what is on disk, or by the recorded `remote` if the folder is gone.

    `app.projects.find` also knows the project's other names.
    """
    if not os.path.isdir(cwd):
        if worktree := _WORKTREE_FOLDER.search(cwd):
            owner = cwd[: worktree.start()]
            # Other managers keep the worktrees of many repositories in such a folder.
            if not is_home(owner) and (worktree[1] == ".claude" or is_repository(owner)):
                return replace(find_project(owner, remote), top=cwd[: worktree.end()])
    elif found := _top_folder(Path(cwd).resolve()):
        # Hosts report paths as the user reached them, which may be through a link.
        reached = next((p for p in (Path(cwd), *Path(cwd).parents) if p.resolve() == found), found)
        with suppress(OSError):
            return replace(_repository(found), top=str(reached))
    by_folder = folder_branch(os.path.realpath(cwd) if os.path.isdir(cwd) else cwd)
    if by_remote := remote_branch(remote):
        return Project(cwd, (by_remote, by_folder), hosted=True)
    return Project(cwd, (by_folder,))


def folder_branch(folder: str) -> str:
    """The name of a project that is known only by its folder."""
    return _branch_name(folder)


def remote_branch(url: str) -> str:
    """The name of a project with this remote; empty for a local path."""
    hosted = _hosted(url)
    return hosted and _branch_name(hosted)


def branch_label(branch: str) -> str:
    """A branch's name without its hash."""
    return branch.rpartition("-")[0]


def repository_name(branch: str) -> str:
    """What messages call a branch: its repository's name, or `shared`."""
    return branch_label(branch) or branch


def is_home(folder: str) -> bool:
    """This user's home folder, or one on the machine that a history came from."""
    return folder == str(Path.home()) or bool(_HOME.fullmatch(folder))


def is_repository(folder: str | Path) -> bool:
    """As for git, a `.git` folder without a HEAD is nothing."""
    return os.path.isfile(f"{folder}/.git/HEAD") or os.path.isfile(f"{folder}/.git")


def is_inside(path: str, folder: str) -> bool:
    """Whether `path` is `folder` or lies under it."""
    path = _comparable(path)
    folder = _comparable(folder)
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


def _with_slashes(folder: str) -> str:
    return folder.replace("\\", "/").rstrip("/")


def _nearest_folder(folder: str) -> str:
    """A call may be about to make the folder. A network share is never asked."""
    if folder.startswith("//") or len(folder) > _LONGEST_PATH:
        return ""
    while not os.path.isdir(folder) and "/" in folder:
        folder = folder.rpartition("/")[0]
    return folder if os.path.isdir(folder) else ""


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace").strip()


def _top_folder(folder: Path) -> Path | None:
    # A home folder kept in git does not make every project under it one branch.
    home = Path.home().resolve()
    return next((p for p in (folder, *folder.parents) if is_repository(p) and p != home), None)


def _git_folder(top: Path) -> Path:
    marker = top / ".git"
    if marker.is_file():
        return top / _read(marker).removeprefix("gitdir: ")
    return marker if marker.is_dir() else top


def _common_folder(own: Path) -> Path:
    return (own / _read(own / "commondir") if (own / "commondir").exists() else own).resolve()


def _repository(top: Path, depth: int = 0) -> Project:
    common = _common_folder(_git_folder(top))
    main = common.parent if common.name == ".git" else common
    own = Project(str(top), (folder_branch(str(main)),), _mark(common))
    remotes = (
        dict(_REMOTE.findall(_read(common / "config"))) if (common / "config").exists() else {}
    )
    url = remotes.get("origin") or next(iter(remotes.values()), "")
    if by_remote := remote_branch(url):
        # A fork keeps its parent's name. An upstream with another name may be a template.
        parent = remote_branch(remotes.get("upstream", ""))
        forked = parent != by_remote and branch_label(parent) == branch_label(by_remote)
        parents = [parent] if forked else []
        return replace(own, branches=(by_remote, *parents, own.branch), hosted=True)
    if url and depth < _CLONE_DEPTH:
        source = _repository((main / url.removeprefix("file://")).resolve(), depth + 1)
        return replace(own, branches=(source.branch, own.branch), hosted=True)
    return own


def _mark(common: Path) -> str:
    """git writes `description` once. A move keeps its time and its inode, and a copy does not."""
    with suppress(OSError):
        stat = (common / "description").stat()
        return f"{stat.st_mtime_ns}:{stat.st_ino}"
    return ""


def _birth(mark: str) -> str:
    return mark.partition(":")[0]


def split_remote(url: str) -> tuple[str, str]:
    """A remote's host and path, without credentials or `.git`. Both are empty for a local path."""
    match = _HOSTED.fullmatch(url)
    if not match:
        return "", ""
    return match[1] or match[2], match[3].strip("/").removesuffix(".git")


def _hosted(url: str) -> str:
    """One spelling for the https and ssh forms of a remote; empty for a local path."""
    host, path = split_remote(url)
    return host and f"{host}/{path}".lower()


def _branch_name(identity: str) -> str:
    label = re.split(r"[/\\]", identity.rstrip("/\\"))[-1].removesuffix(".git")
    label = re.sub(r"[^\w-]+", "-", label).strip("-")[:40] or "project"
    return f"{label}-{hashlib.sha256(identity.encode(errors='replace')).hexdigest()[:8]}"
