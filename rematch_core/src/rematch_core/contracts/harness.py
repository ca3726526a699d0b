"""What adapters, model runners and solvers implement, and what `doctor` asks of them."""

from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple, Protocol, runtime_checkable

from rematch_core.base.files import Json
from rematch_core.base.root import Root
from rematch_core.session.snapshot import Offered
from rematch_core.traces.records import Record
from rematch_core.traces.routes import Login
from rematch_core.traces.source import Source


class Found(NamedTuple):
    """A record with the host's id of its session.

    Each session's first record in a reading is its `Start`.
    """

    session: str
    record: Record


class History(Protocol):
    """Reads a host's stored sessions.

    Records need ids that stay the same when a file is read again or forked.
    """

    def locate(self, settings: Json) -> Iterable[Path]:
        """The host's own history files and folders.

        `settings` is the policy, with the command's options over it.
        """

    def claims(self, path: Path) -> bool:
        """Whether a file met in a folder could be history, by its name or, failing
        that, its first bytes.
        """

    def recognises(self, path: Path) -> bool:
        """Whether the file is this host's, by its content."""

    def companions(self, transcript: Path) -> Iterable[Path]:
        """The other files of a live session, such as its subagents'."""

    def stamp(self, path: Path) -> str:
        """A cheap value that changes whenever there may be more to read."""

    def read(self, source: Source) -> Iterator[Found]:
        """What is new since `source.cursor`. Records that were given before are harmless."""


class Installer(Protocol):
    """Changes only its own entries in a host's configuration.

    Each method returns lines for the user.
    """

    def install(self, root: Root) -> Iterable[str]:
        """Idempotent.

        It creates `root.harness(name)`, whose presence means that the adapter is installed.
        """

    def uninstall(self, root: Root) -> Iterable[str]:
        """Leaves the configuration as it was before, and removes `root.harness(name)`."""

    def render(self, root: Root, entries: Sequence[Offered]) -> Iterable[str]:
        """Bring files that the host reads by itself, such as subagents, in step with the live
        entries.

        Returns the ids of the skills whose trigger line the host now lists itself, which the offer
        then leaves out.
        """


@dataclass(frozen=True)
class ModelCall:
    """One request to a `ModelRunner`."""

    system: str
    #: It starts with fixed text, so no host takes it for a command. The rest is untrusted.
    prompt: str
    #: The JSON schema of the reply. The system prompt states it too, for hosts that cannot enforce
    #: one.
    schema: Json
    #: Whom to ask. Empty means the host's default.
    provider: str = ""
    model: str = ""
    seconds: float = 120
    output_tokens: int = 4000
    #: One of a `RoutedRunner`'s `logins`. None means the user's default.
    login: Login | None = None


@dataclass(frozen=True)
class ModelReply:
    """A `ModelRunner`'s answer."""

    text: str
    #: Who answered, as the host or server reports it, and never copied from the call when it
    #: reports one.
    provider: str
    model: str
    #: What the host resolved the call's model to, if that was an alias or empty.
    resolved: str = ""
    #: Input and output together; 0 if unknown.
    tokens: int = 0


class ModelRunner(Protocol):
    """A provider of the kind `runner`, named after its harness.

    Its target is called with the `Policy` to make one.

    It asks through the user's own login, with tools, hooks and session saving off.
    """

    def available(self) -> bool:
        """Whether the program is there. It makes no call."""

    def ask(self, call: ModelCall) -> ModelReply:
        """Raises `RematchError` if there is no answer."""


@dataclass(frozen=True)
class Attempt:
    """What a solver is given."""

    prompt: str
    worktree: Path
    #: A folder outside the worktree. The agent must be able to read it: it holds the entries that
    #: `offer` names.
    scratch: Path
    #: Text for the agent's standing instructions, as a session would get it. It may be empty.
    offer: str
    #: The host's whole environment.
    env: Mapping[str, str]
    seconds: float
    #: Empty means the host's default.
    provider: str = ""
    model: str = ""


class Spent(NamedTuple):
    """Tokens that a solver has used since it last said so."""

    tokens: int


class Solver(Protocol):
    """A provider of the kind `solver`, named after its harness.

    It runs the host unattended, with hooks, the host's own skills and session saving off.
    """

    def available(self) -> bool:
        """Whether the program is there. It makes no call."""

    def solve(self, attempt: Attempt) -> Generator[Record | Spent, None, None]:
        """What happens, as it happens, with a `TurnEnd` if the host names its model.

        Closing it ends the host.

        Raises `TimedOut` when time runs out, and `RematchError` if the host or its provider fails.
        """


class Check(NamedTuple):
    """One thing that was looked at. A `note` is worth knowing, and does not fail `doctor`."""

    name: str
    state: Literal["ok", "note", "problem"]
    text: str
    #: The command that puts it right or, where there is none, what to do.
    fix: str = ""


class Change(NamedTuple):
    """Something that installing or uninstalling would do to a file."""

    path: Path
    #: An imperative sentence that names the path.
    text: str
    diff: str = ""


@runtime_checkable
class Planner(Protocol):
    """An `Installer` that can say what it would do.

    It writes nothing, and raises what the real thing would.
    """

    def plan_install(self, root: Root) -> Iterable[Change]:
        """Empty when everything is in place."""

    def plan_uninstall(self, root: Root) -> Iterable[Change]: ...


class Checkup(Protocol):
    """A provider of the kind `checkup`, named after its harness."""

    program: str
    #: What the user has to do after installing; empty if nothing.
    by_hand: str

    def is_present(self) -> bool:
        """Whether the host is used on this machine. It starts no program."""

    def version(self) -> Check: ...

    def checks(self, root: Root) -> Iterable[Check]:
        """For an installed adapter: whether its child answers, and whether the host is
        set to call it.
        """

    def installed_at(self, root: Root) -> float: ...

    def sessions_since(self, root: Root, settings: Json, since: float) -> Iterable[Found]:
        """The `Start` of each session with a prompt that the host has stored since then, and should
        have reported.
        """
