"""Finding plugins, and one registry for everything that they declare."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from importlib.metadata import EntryPoint, entry_points
from typing import NamedTuple, TypeVar, cast, get_args

import pluggy

from rematch_core import hookspecs
from rematch_core.base.errors import Unavailable
from rematch_core.declarations import API_VERSION, CoreKind, Declaration, Provider, ProviderKind

GROUP = "rematch"
#: Names lint rules that the gate must have. It is metadata, so it holds even when the rule's plugin
#: cannot load.
REQUIRED_RULES_GROUP = "rematch.required_rules"

D = TypeVar("D", bound=Declaration)


@dataclass
class PluginInfo:
    """An installed plugin, and what it declares."""

    name: str
    entry_point: EntryPoint
    #: "active", "disabled", or the reason that it failed.
    state: str = "active"
    provides: list[Declaration] = field(default_factory=list)


class _Claim(NamedTuple):
    """One plugin's declaration, before clashes of names are settled."""

    plugin: PluginInfo
    declaration: Declaration
    #: From pluggy's `tryfirst` and `trylast`. The lowest wins a clash.
    rank: int


class _Manager(pluggy.PluginManager):
    def parse_hookimpl_opts(self, plugin: object, name: str) -> pluggy.HookimplOpts | None:
        """Most of a plugin's attributes are Python's own, and examining them is a tenth
        of `--help`.
        """
        return None if name.startswith("__") else super().parse_hookimpl_opts(plugin, name)


class Plugins:
    """Everything that the installed plugins declare."""

    def __init__(self, disabled: Collection[str], warn: Callable[[str], None]) -> None:
        self._warn = warn
        self._manager = _Manager(GROUP)
        self._manager.add_hookspecs(hookspecs)
        self._registry: dict[type[Declaration], dict[str, Declaration]] = {
            kind: {} for kind in hookspecs.HOOKS
        }
        self._owners: dict[tuple[type[Declaration], str], str] = {}
        points = entry_points()
        self.required_rules = sorted(
            {point.name for point in points.select(group=REQUIRED_RULES_GROUP)}
        )
        self.found: dict[str, PluginInfo] = {}
        for point in points.select(group=GROUP):
            # An adapter installed by itself and its bundled copy share a name and a module; the
            # path picks one.
            first = self.found.setdefault(point.name, PluginInfo(point.name, point))
            if first.entry_point.value != point.value:
                warn(
                    f"Two plugins are named {point.name}: {first.entry_point.value} is used, "
                    f"{point.value} is not."
                )
        # The core's own distribution goes first, so that a name clash cannot displace a built-in.
        core = next(
            (point.dist for point in points.select(group="console_scripts", name="rematch")), None
        )
        claims: list[_Claim] = []
        for _, info in sorted(self.found.items()):
            if info.name in disabled:
                info.state = "disabled"
            else:
                claims += self._load(info)
        claims.sort(key=lambda claim: (claim.plugin.entry_point.dist is not core, claim.rank))
        self._provider_kinds: set[str] = set(get_args(CoreKind))
        for claim in claims:
            if isinstance(claim.declaration, ProviderKind):
                self._provider_kinds.add(claim.declaration.name)
        for claim in claims:
            self._register(claim.plugin, claim.declaration)

    def require_rules_of(self, added: Mapping[str, Collection[str]]) -> None:
        """A plugin that is gone or broken must not take its lint rules with it.

        One that is disabled does.
        """
        for name, rules in added.items():
            state = self.found[name].state if name in self.found else "gone"
            if state not in ("active", "disabled"):
                self.required_rules = sorted({*self.required_rules, *rules})

    def _load(self, info: PluginInfo) -> list[_Claim]:
        try:
            return self._claims(info, info.entry_point.load())
        except (Exception, SystemExit) as error:
            info.state = f"{type(error).__name__}: {error}".partition("\n")[0]
            self._warn(
                f"Plugin {info.name} did not load ({info.state}). "
                "Upgrade it, or add it to disabled_plugins."
            )
            return []

    def _register(self, info: PluginInfo, declaration: Declaration) -> None:
        if isinstance(declaration, Provider) and declaration.kind not in self._provider_kinds:
            self._warn(
                f"The provider {declaration.name} of plugin {info.name} is not used. "
                + self._unknown_kind(declaration.kind)
            )
            return
        kind = next(kind for kind in self._registry if isinstance(declaration, kind))
        owner = self._owners.setdefault((kind, declaration.key), info.name)
        if owner == info.name:
            self._registry[kind][declaration.key] = declaration
            info.provides.append(declaration)
        elif kind is not ProviderKind:
            self._warn(
                f"Both {owner} and {info.name} provide the {kind.noun} {declaration.key}; "
                f"{owner}'s is used."
            )

    def _unknown_kind(self, kind: str) -> str:
        known = ", ".join(sorted(self._provider_kinds))
        return f"No plugin declares the provider kind {kind!r} (declared: {known})."

    def _claims(self, info: PluginInfo, plugin: object) -> list[_Claim]:
        wanted = getattr(plugin, "REMATCH_API", API_VERSION)
        if wanted != API_VERSION:
            raise ValueError(
                f"it is written for API version {wanted}, and this rematch has {API_VERSION}"
            )
        self._manager.register(plugin, info.name)
        try:
            self._manager.check_pending()
        except pluggy.PluginValidationError:
            self._manager.unregister(plugin)
            raise
        found: list[_Claim] = []
        for kind, hook in hookspecs.HOOKS.items():
            # Called one by one: a call through pluggy would lose every plugin's results to one
            # exception.
            for implementation in getattr(self._manager.hook, hook).get_hookimpls():
                if implementation.plugin is plugin:
                    rank = implementation.trylast - implementation.tryfirst
                    results = _results(implementation, hook, kind)
                    found += [_Claim(info, result, rank) for result in results]
        return found

    def all(self, kind: type[D]) -> list[D]:
        return [cast(D, declaration) for _, declaration in sorted(self._registry[kind].items())]

    def get(self, kind: type[D], key: str) -> D:
        if key not in self._registry[kind]:
            known = ", ".join(sorted(self._registry[kind])) or "none"
            raise Unavailable(
                f"No plugin provides the {kind.noun} {key!r} (available: {known}). "
                "See `rematch plugins ls`."
            )
        return cast(D, self._registry[kind][key])

    def providers(self, kind: ProviderKind[object] | CoreKind) -> list[Provider]:
        """The providers of one kind, the default first."""
        of_kind = [provider for provider in self.all(Provider) if provider.kind == str(kind)]
        return sorted(of_kind, key=lambda provider: -provider.priority)

    def choose(self, kind: ProviderKind[object] | CoreKind, name: str | None = None) -> Provider:
        """The provider with this name, or with none given, the default one."""
        if str(kind) not in self._provider_kinds:
            raise Unavailable(self._unknown_kind(str(kind)))
        for provider in self.providers(kind):
            if name in (None, provider.name):
                return provider
        wanted = f"the {kind} {name!r}" if name else f"a {kind}"
        raise Unavailable(f"No plugin provides {wanted}. See `rematch plugins ls`.")


def _results(implementation: pluggy.HookImpl, hook: str, kind: type[D]) -> list[D]:
    if implementation.wrapper or implementation.hookwrapper:
        raise TypeError(
            f"{hook} is a pluggy wrapper, which rematch does not run: "
            "one plugin cannot change another's declarations"
        )
    results = list(cast("Iterable[D] | None", implementation.function()) or ())
    if not all(isinstance(result, kind) for result in results):
        raise TypeError(f"{hook} must yield only {kind.__name__} objects")
    return results
