"""Which of a session's calls reach into an excluded folder."""

import os
import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatch

from rematch_core.base.files import Json
from rematch_core.base.parse import strings_in
from rematch_core.base.project import is_excluded, is_inside
from rematch_core.traces.records import ToolCall, ToolResult

_WORD = re.compile(r"""[^\s;&|<>()=,`"'\[\]:]+""")
_QUOTED = re.compile(r""""([^"\n]*)"|'([^'\n]*)'|((?:\\ |[^\s;&|<>()="'])+)""")
_HOME = re.compile(r"^(?:~[\w.-]*|\$HOME|\$\{HOME\})(?=/|$)")
_CHANGES_FOLDER = re.compile(r"\b(?:cd|pushd|popd)\b")
#: A `cd` in such a line may not outlast it, or may not be reached.
_UNCERTAIN = re.compile(r"[(`]|sh -\w*c|\bif\b|\|\||<<")
_RESET = re.compile(r"^Shell cwd was reset to (.+)\s*\Z", re.MULTILINE)
_PATH_LENGTH = 1024
#: Bounds on the work for one call. Past them, only a folder's name is looked for.
_WORDS = 400
_FOLDERS = 8
_MOVES = 50


def working_folder(call: ToolCall) -> str:
    """The folder that a call asks to be run in; empty if it names none."""
    named = (call.input.get(name) for name in ("workdir", "cwd"))
    return next((_expand(folder) for folder in named if isinstance(folder, str)), "")


class Exclusion:
    """Follows a session's shell from folder to folder, since histories do not say where
    a call ran.
    """

    def __init__(self, top: str, folders: Iterable[str] = ()) -> None:
        self.folders = tuple(folders)
        #: Where the host says that the session is.
        self.cwd = top
        #: By agent: every folder that its shell may be in, after a `cd`.
        self.shells: dict[str, list[str]] = {}
        #: The turn has seen an excluded folder, so the agent's reply may quote from it.
        self.seen = False
        self._top = top
        #: By agent: the latest call that changed folder, and where its shell was before.
        self._before: dict[str, tuple[str, list[str]]] = {}

    def saved(self) -> Json:
        """What a later reading of the same session needs; empty if nothing."""
        return {"shells": self.shells, "seen": self.seen} if self.shells or self.seen else {}

    def resume(self, saved: Json) -> None:
        self.shells = saved.get("shells", {})
        self.seen = saved.get("seen", False)

    def reaches(self, call: ToolCall) -> bool:
        """Call it once for each call, in order."""
        if not self.folders:
            return False
        here = self._here(call.agent)
        if named := working_folder(call):
            here = [_join(self.cwd, named)]
        if call.command:
            visited = here + self._follow(call, here)
            return self._any_excluded(visited) or self._named_in(call.command, visited)
        if not call.paths and call.tool == "search" and self._any_excluded(here):
            return True
        paths = [_join(folder, path) for folder in (*here, self._top) for path in call.paths]
        if self._any_excluded(map(os.path.dirname, paths)) or any(map(self._holds, paths)):
            return True
        if call.tool in ("edit", "write"):
            return False
        bases = [] if call.paths or self._any_excluded(here) else here
        return any(self._named_in(text, bases) for text in strings_in(call.input))

    def shows_in(self, output: str, agent: str) -> bool:
        """Whether an output names a file there, as a search from a folder above does."""
        for folder in self.folders:
            if os.path.basename(folder) + "/" not in output:
                continue
            above = [base for base in self._here(agent) if is_inside(folder, base)]
            forms = [folder, *(os.path.relpath(folder, base) for base in above)]
            for form in forms:
                if re.search(rf"(?<![\w/.-])(?:\./)?{re.escape(form)}/", output):
                    return True
            if self._named_in(output, self._here(agent), by_name=True):
                return True
        return False

    def note_result(self, result: ToolResult) -> None:
        """A `cd` that failed leaves the shell where it was, and a host may take it back."""
        moved_by, before = self._before.get(result.agent, ("", []))
        if reset := _RESET.search(result.output[-_PATH_LENGTH:]):
            self._move(result.agent, [reset[1].strip()])
        elif moved_by == result.id and (result.error or result.unmarked):
            self._move(result.agent, self._here(result.agent) + before)

    def _here(self, agent: str) -> list[str]:
        here = self.shells.get(agent) or self.shells.get("") or [self.cwd]
        return here if self.cwd == self._top else list(dict.fromkeys([*here, self.cwd]))

    def _move(self, agent: str, folders: list[str]) -> None:
        distinct = sorted(dict.fromkeys(folders), key=lambda folder: not self._holds(folder))
        self.shells[agent] = distinct[:_FOLDERS]

    def _follow(self, call: ToolCall, start: list[str]) -> list[str]:
        """Return the folders that the line passes through, and note where it ends."""
        if not _CHANGES_FOLDER.search(call.command):
            return []
        from rematch_core.shell import simple_commands

        here = start
        previous = self._before.get(call.agent, ("", [self.cwd]))[1]
        visited: list[str] = []
        for command in simple_commands(call.command):
            if command.program not in ("cd", "pushd", "popd"):
                continue
            if len(visited) > _MOVES:
                break
            targets = [word for word in command.words[1:] if word == "-" or word[:1] != "-"]
            target = _with_variables(targets[0], call.command) if targets else "~"
            if command.program == "popd" or target in ("-", "$OLDPWD"):
                reached = previous
            elif "$" in _expand(target):
                reached = here
            else:
                reached = [_join(folder, target) for folder in here]
            previous = here
            here = reached
            visited += reached
        if visited:
            self._before[call.agent] = (call.id, previous)
            self._move(call.agent, start + visited if _UNCERTAIN.search(call.command) else here)
        return list(dict.fromkeys(visited))

    def _named_in(self, text: str, bases: Sequence[str], *, by_name: bool = False) -> bool:
        """`by_name` looks only at words that hold a folder's name, and so misses links."""
        quoted = ("".join(parts).replace("\\ ", " ") for parts in _QUOTED.findall(text))
        words = dict.fromkeys([*_WORD.findall(re.sub("[\"']", "", text)), *quoted])
        names = [os.path.basename(folder).casefold() for folder in self.folders]
        for index, word in enumerate(words):
            named = any(name in word.casefold() for name in names)
            if len(word) > _PATH_LENGTH or (not named and (by_name or index * len(bases) > _WORDS)):
                continue
            if any(self._holds(_join(base, word)) for base in (*bases, self._top)):
                return True
        return False

    def _any_excluded(self, folders: Iterable[str]) -> bool:
        return any(self._holds(folder) or is_excluded(folder, self.folders) for folder in folders)

    def _holds(self, path: str) -> bool:
        forms = [path]
        if os.path.exists(path) or os.path.islink(os.path.dirname(path)):
            forms.append(os.path.realpath(path))
        inside = any(is_inside(form, folder) for form in forms for folder in self.folders)
        return inside or any(_glob_reaches(path, folder) for folder in self.folders)


def _glob_reaches(pattern: str, folder: str) -> bool:
    if "*" not in pattern and "?" not in pattern:
        return False
    parts = pattern.split(os.sep)
    names = folder.split(os.sep)
    return len(parts) > len(names) and all(map(fnmatch, names, parts))


def _with_variables(word: str, line: str) -> str:
    def value(variable: re.Match[str]) -> str:
        assigned = re.search(rf"""\b{variable[1]}=["']?([^\s;&"']+)""", line)
        return assigned[1] if assigned else variable[0]

    return re.sub(r"\$\{?(\w+)\}?", value, word)


def _expand(path: str) -> str:
    path = path.encode(errors="replace").decode().replace("\0", "")
    return _HOME.sub(lambda _: os.path.expanduser("~"), path)


def _join(folder: str, path: str) -> str:
    return os.path.normpath(os.path.join(folder, _expand(path)))
