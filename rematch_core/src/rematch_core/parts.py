"""One root's parts, each opened when it is first used. The gate and publishing work on these."""

import errno
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from rematch_core.base.added_plugins import AddedPlugins
from rematch_core.base.errors import RematchError
from rematch_core.base.files import Json, fingerprint
from rematch_core.base.parse import parse_object
from rematch_core.base.root import Root
from rematch_core.declarations import (
    CoreKind,
    Harness,
    Place,
    Provider,
    ProviderKind,
    Section,
    load_target,
)
from rematch_core.plugins import Plugins

if TYPE_CHECKING:
    from rematch_core.base.policy import Policy
    from rematch_core.session.snapshot import Item
    from rematch_core.store.corrections import Redirects
    from rematch_core.store.database import Store
    from rematch_core.store.journal import Journal
    from rematch_core.store.library import Library
    from rematch_core.store.projects import Projects
    from rematch_core.store.sessions import Sessions
    from rematch_core.store.votes import Votes
    from rematch_core.traces.files import Traces

T = TypeVar("T")

_REMEDIES = {
    errno.ENOSPC: ". Free some room on the disk, then try again.",
    **dict.fromkeys(
        (errno.EACCES, errno.EPERM, errno.EROFS),
        ". Check its permissions. An agent's sandbox may not allow it: use a terminal of your own.",
    ),
}


class Parts:
    """The policy, the plugins and the stores of one root."""

    def __init__(self, root: Root, warn: Callable[[str], None]) -> None:
        self.root = root
        self.warn = warn
        self.policy_fingerprint = ""
        #: Why `policy.json` cannot be read, once the user has been warned of it.
        self._policy_problem = ""

    @cached_property
    def settings(self) -> Json:
        """`policy.json` as written, without validation, which `--help` has no time for."""
        self.policy_fingerprint = fingerprint(self.root.policy.resolve())
        if self.root.policy.exists():
            return parse_object(self.root.policy.read_bytes(), self.root.policy)
        return {}

    @cached_property
    def policy(self) -> "Policy":
        from rematch_core.base.policy import parse_policy

        return parse_policy(self.root, self.settings)

    @cached_property
    def plugins(self) -> Plugins:
        """Loaded even if the policy is broken, so that `--help`, `uninstall` and
        `doctor` are still there.
        """
        try:
            disabled = self.settings.get("disabled_plugins", [])
        except (RematchError, OSError) as error:
            disabled = []
            self._policy_problem = str(error)
            self.warn(
                f"{str(error).rstrip('.')}. "
                "Correct the file: until then, commands that need a setting stop."
            )
        added = AddedPlugins(self.root)
        added.restore(self.warn)
        plugins = Plugins(disabled if isinstance(disabled, list) else [], self.warn)
        plugins.require_rules_of(added.rules())
        return plugins

    def reload_policy(self) -> None:
        """Have the policy read again, with the plugins that it disables."""
        for name in ("settings", "policy", "plugins"):
            vars(self).pop(name, None)

    def chosen(self, kind: ProviderKind[object] | CoreKind) -> Provider:
        """The provider that the policy names for `kind`, else the default one."""
        return self.plugins.choose(kind, self.policy.providers.get(str(kind)))

    def provide(self, kind: ProviderKind[T]) -> T:
        """Import the chosen provider's target. Raises a `RematchError` if there is none."""
        target: T = load_target(self.chosen(kind).target)
        return target

    def installed_harnesses(self) -> list[Harness]:
        return [
            h
            for h in self.plugins.all(Harness)
            if h.installer and self.root.harness(h.name).exists()
        ]

    @cached_property
    def store(self) -> "Store":
        from rematch_core.store.database import Store
        from rematch_core.store.schema import CORE

        store = Store(self.root)
        store.ensure(CORE)
        return store

    @cached_property
    def traces(self) -> "Traces":
        from rematch_core.traces.files import Traces

        return Traces(self.root)

    @cached_property
    def journal(self) -> "Journal":
        from rematch_core.store.journal import Journal

        return Journal(self.store)

    @cached_property
    def sessions(self) -> "Sessions":
        from rematch_core.store.sessions import Sessions

        return Sessions(self.store, self.traces, self.journal, self.projects)

    @cached_property
    def projects(self) -> "Projects":
        from rematch_core.store.projects import Projects

        return Projects(self.store, self.journal)

    @cached_property
    def redirects(self) -> "Redirects":
        from rematch_core.store.corrections import Redirects

        return Redirects(self.store)

    @cached_property
    def library(self) -> "Library":
        from rematch_core.store.library import Library

        return Library(self.root, self.store, self.journal)

    @cached_property
    def votes(self) -> "Votes":
        from rematch_core.store.votes import Votes

        return Votes(self.store, self.journal)

    def sections(self, place: Place, *subject: object) -> "list[Item]":
        items: list[Item] = []
        for section in sorted(self.plugins.all(Section), key=lambda section: section.order):
            if section.place == place:
                with self.warning_on_failure(f"The {place} section {section.name} failed"):
                    items += load_target(section.target)(self, *subject)
        return items

    @contextmanager
    def warning_on_failure(self, what: str) -> Iterator[None]:
        """One plugin's failure costs a warning, and the rest carries on."""
        try:
            yield
        except Exception as error:
            self.report_failure(what, error, lead=f"{what}: ")

    def report_failure(self, what: str, error: Exception, lead: str = "") -> bool:
        """Tell the user, unless they know.

        Returns False for a bug, whose traceback is logged under `what`.
        """
        if isinstance(error, RematchError | OSError):
            if not self._policy_problem or str(error) != self._policy_problem:
                self.warn(f"{lead}{error}{_REMEDIES.get(getattr(error, 'errno', 0), '')}")
            return True
        from rematch_core.store.database import explain_failure

        if explanation := explain_failure(self.root, error):
            self.warn(lead + explanation)
            return True
        self.root.log_crash(what, error)
        advice = (
            f"The traceback is in {self.root.log_file}, and `rematch doctor` may find the cause."
        )
        self.warn(f"{lead or 'Unexpected '}{type(error).__name__}: {error}. {advice}")
        return False
