"""Finding plugins, and one registry for everything that they declare."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from importlib.metadata import EntryPoint, entry_points
from typing import TypeVar, cast

import pluggy

from rematch_core import hookspecs
from rematch_core.base.errors import Unavailable
from rematch_core.declarations import API_VERSION, Declaration, Provider

GROUP = "rematch"
#: Names lint rules that the gate must have. It is metadata, so it holds even when the rule's plugin
#: cannot load.
REQUIRED_RULES_GROUP = "rematch.required_rules"

D = TypeVar("D", bound=Declaration)


@dataclass
class PluginInfo:
    name: str
    entry_point: EntryPoint
    #: "active", "disabled", or the reason that it failed.
    state: str = "active"
    provides: list[Declaration] = field(default_factory=list)


class _Manager(pluggy.PluginManager):
    def parse_hookimpl_opts(self, plugin: object, name: str) -> pluggy.HookimplOpts | None:
        """Most of a plugin's attributes are Python's own, and examining them is a tenth
        of `--help`.
        """
        return None if name.startswith("__") else super().parse_hookimpl_opts(plugin, name)


class Plugins:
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
        for info in sorted(
            self.found.values(), key=lambda info: (info.entry_point.dist is not core, info.name)
        ):
            if info.name in disabled:
                info.state = "disabled"
            else:
                self._load(info)

    def require_rules_of(self, added: Mapping[str, Collection[str]]) -> None:
        """A plugin that is gone or broken must not take its lint rules with it.

        One that is disabled does.
        """
        for name, rules in added.items():
            state = self.found[name].state if name in self.found else "gone"
            if state not in ("active", "disabled"):
                self.required_rules = sorted({*self.required_rules, *rules})

    def _load(self, info: PluginInfo) -> None:
        try:
            declarations = self._declarations(info.name, info.entry_point.load())
        except (Exception, SystemExit) as error:
            info.state = f"{type(error).__name__}: {error}".partition("\n")[0]
            self._warn(
                f"Plugin {info.name} did not load ({info.state}). "
                "Upgrade it, or add it to disabled_plugins."
            )
            return
        for declaration in declarations:
            kind = next(kind for kind in self._registry if isinstance(declaration, kind))
            owner = self._owners.setdefault((kind, declaration.key), info.name)
            if owner == info.name:
                self._registry[kind][declaration.key] = declaration
                info.provides.append(declaration)
            else:
                self._warn(
                    f"Both {owner} and {info.name} provide the {kind.noun} {declaration.key}; "
                    f"{owner}'s is used."
                )

    def _declarations(self, name: str, plugin: object) -> list[Declaration]:
        wanted = getattr(plugin, "REMATCH_API", API_VERSION)
        if wanted != API_VERSION:
            raise ValueError(
                f"it is written for API version {wanted}, and this rematch has {API_VERSION}"
            )
        self._manager.register(plugin, name)
        try:
            self._manager.check_pending()
        except pluggy.PluginValidationError:
            self._manager.unregister(plugin)
            raise
        found: list[Declaration] = []
        for kind, hook in hookspecs.HOOKS.items():
            # Called one by one: a call through pluggy would lose every plugin's results to one
            # exception.
            for implementation in getattr(self._manager.hook, hook).get_hookimpls():
                if implementation.plugin is plugin:
                    results = list(implementation.function() or ())
                    if not all(isinstance(result, kind) for result in results):
                        raise TypeError(f"{hook} must yield only {kind.__name__} objects")
                    found += results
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

    def providers(self, kind: str) -> list[Provider]:
        """The providers of one kind, the default first."""
        return sorted((p for p in self.all(Provider) if p.kind == kind), key=lambda p: -p.priority)

    def choose(self, kind: str, name: str | None = None) -> Provider:
        candidates = [
            provider for provider in self.providers(kind) if name in (None, provider.name)
        ]
        if not candidates:
            wanted = f"the {kind} {name!r}" if name else f"a {kind}"
            raise Unavailable(f"No plugin provides {wanted}. See `rematch plugins ls`.")
        return candidates[0]
