"""What hooks return: named declarations whose code is imported only when it is used.

A target is a string `module:attribute`. `docs/extending/plugins.md` gives the signature that each
one must have.
"""

from dataclasses import dataclass
from importlib import import_module
from typing import Any, ClassVar, Generic, Literal, TypeVar, cast

#: Raised when a documented part of `rematch_core.api` changes incompatibly.
API_VERSION = 1

Phase = Literal["setup", "import", "reflect", "count", "maintain", "forget"]
Place = Literal["digest", "status", "doctor", "why"]
#: The kinds of provider that are always known. `services/providers.py` gives each one's type.
CoreKind = Literal[
    "checkup",
    "classifier",
    "editor",
    "flagger",
    "keep-policy",
    "model-editor",
    "refit",
    "runner",
    "similarity",
    "solver",
    "team-layout",
]

T_co = TypeVar("T_co", covariant=True)


def load_target(target: str) -> Any:
    """Import a target, which is written `module:attribute`."""
    module, _, attribute = target.partition(":")
    return getattr(import_module(module), attribute)


@dataclass(frozen=True)
class Declaration:
    noun: ClassVar[str]
    name: str

    @property
    def key(self) -> str:
        return self.name


@dataclass(frozen=True)
class Harness(Declaration):
    """An adapter for one agent host."""

    noun = "harness"
    #: `(Runtime, arguments) -> None`: runs in the process that the host starts.
    live: str = ""
    #: A `History`.
    history: str = ""
    #: An `Installer`.
    installer: str = ""
    #: What the host can do; see `docs/extending/plugins.md`. A hook mode runs only where its
    #: `needs` are met.
    capabilities: frozenset[str] = frozenset()
    #: Environment variables, any of which marks a shell as the model's.
    agent_variables: tuple[str, ...] = ()
    #: Variables that the user's terminals may have too. They mark only a shell with no terminal.
    shared_variables: tuple[str, ...] = ()
    #: Tools whose calls are in its history but never reach a hook. A replay leaves them out.
    unhooked: tuple[str, ...] = ()


@dataclass(frozen=True)
class LintRule(Declaration):
    """A check that the gate runs on every revision of every entry."""

    noun = "lint rule"
    #: `(Entry, LintContext) -> Iterable[Finding]`
    target: str
    help: str = ""


@dataclass(frozen=True)
class HookMode(Declaration):
    """One thing that an approved hook can do in a session."""

    noun = "hook mode"
    #: A pydantic model of the keys under `hook`, with a `describe()` that states the pass
    #: condition.
    settings: str
    #: `(settings as JSON, HookContext) -> Handler`. It runs in the session child, and over traces
    #: for receipts.
    handler: str
    #: The kinds of record that the handler is given, and `request` for each moment before a model
    #: request.
    listens: tuple[str, ...] = ("call",)
    needs: frozenset[str] = frozenset()
    #: Optional `(Entry) -> JSON`: work on each offered entry that is too slow for a session.
    prepare: str = ""
    #: The handler is also given what other processes recorded, as before a resume. It cannot act on
    #: those records.
    recalls: bool = False


@dataclass(frozen=True)
class Verifier(Declaration):
    """A judge of attempts at a task."""

    noun = "verifier"
    #: `(Task, Rollout) -> Verdict`
    target: str


@dataclass(frozen=True)
class ShippingTarget(Declaration):
    """A place that `rematch ship` can send an entry to."""

    noun = "shipping target"
    #: `(Entry, ShipOrder) -> Shipment`. It writes nothing in a dry run.
    target: str
    #: The target is `(Sequence[tuple[Entry, ShipOrder]]) -> Shipment`. It gets all the entries
    #: named at once, with their live hooks.
    together: bool = False


@dataclass(frozen=True)
class Command(Declaration):
    """`name` is the whole path, such as `library ls`.

    One with no target gives a group its help line.
    """

    noun = "command"
    #: A typer function. A first parameter named `app` receives the `App`.
    target: str = ""
    help: str = ""
    #: Refused in an agent's shell, and denied as a tool call.
    user_only: bool = False
    #: Options with which it is denied as a tool call. The command itself then calls `require_user`.
    user_options: tuple[str, ...] = ()
    #: Its heading in `--help`. Headings and commands come by `order`, the lowest first.
    topic: str = "Other"
    order: int = 1000
    #: Words that people try in its place. Typing one suggests this command.
    guesses: tuple[str, ...] = ()
    #: It runs when `rematch` is given no command.
    default: bool = False


@dataclass(frozen=True)
class Provider(Declaration):
    """One of several ways to do a job, such as `flagger` or `keep-policy`.

    The highest priority is the default.
    """

    noun = "provider"
    kind: str
    target: str
    priority: int = 0

    @property
    def key(self) -> str:
        return f"{self.kind}:{self.name}"


@dataclass(frozen=True)
class ProviderKind(Declaration, Generic[T_co]):
    """A job that providers do, with the type of their targets.

    A plugin that asks for or provides a kind of its own declares it. Several may declare the same.
    """

    noun = "provider kind"

    def __str__(self) -> str:
        return self.name

    def load(self, provider: Provider) -> T_co:
        """Import the target of a provider of this kind."""
        return cast(T_co, load_target(provider.target))


@dataclass(frozen=True)
class Step(Declaration):
    """Work that runs in one phase. A lower `order` runs earlier."""

    noun = "step"
    phase: Phase
    #: `(App, Run) -> None`
    target: str
    order: int = 50


@dataclass(frozen=True)
class Section(Declaration):
    """Items for the digest, `status`, `doctor` or `why`. A lower `order` comes first."""

    noun = "section"
    place: Place
    #: `(App) -> Iterable[Item]`; in `why`, `(App, EntryState) -> Iterable[Item]`.
    target: str
    order: int = 50

    @property
    def key(self) -> str:
        return f"{self.place}:{self.name}"
