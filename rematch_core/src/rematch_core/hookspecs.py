"""The extension points. Each is called once per process, and its results are pooled by name.

An implementation only declares: it imports nothing heavy and does no work. One that raises costs a
warning.
"""

from collections.abc import Callable, Iterable

import pluggy

from rematch_core.declarations import (
    Command,
    Declaration,
    Harness,
    HookMode,
    LintRule,
    Provider,
    ProviderKind,
    Section,
    ShippingTarget,
    Step,
    Verifier,
)

hookspec = pluggy.HookspecMarker("rematch")
#: Marks a function as a plugin's implementation of a hook.
hookimpl = pluggy.HookimplMarker("rematch")


@hookspec
def rematch_harnesses() -> Iterable[Harness]:
    """Adapters for agent hosts.

    Their live code runs in the session child; if it fails, the agent carries on.
    """
    return ()


@hookspec
def rematch_lint_rules() -> Iterable[LintRule]:
    """Checks that the gate runs on every revision of every entry.

    If one crashes, the entry stays out.

    @hookimpl
    def rematch_lint_rules():
        yield LintRule("no-todo", "my_rules:check", "refuses unfinished text")
    """
    return ()


@hookspec
def rematch_hook_modes() -> Iterable[HookMode]:
    """What approved hooks can do in a session.

    A crash is logged there, and keeps the entry out at the gate.
    """
    return ()


@hookspec
def rematch_verifiers() -> Iterable[Verifier]:
    """Judges of a task's rollout. If one fails, the rollout does not win."""
    return ()


@hookspec
def rematch_shipping_targets() -> Iterable[ShippingTarget]:
    """Places that an entry can be sent to. If one fails, nothing is shipped."""
    return ()


@hookspec
def rematch_commands() -> Iterable[Command]:
    """Commands of the CLI, which has none of its own. Only the one that runs is imported.

    @hookimpl
    def rematch_commands():
        yield Command("hello", "my_plugin.cli:hello", "Say hello.")
    """
    return ()


@hookspec
def rematch_providers() -> Iterable[Provider]:
    """Interchangeable parts that other plugins ask for by kind.

    A missing one is reported by name.
    """
    return ()


@hookspec
def rematch_provider_kinds() -> Iterable[ProviderKind[object]]:
    """Kinds of provider besides the core's. A provider of an undeclared kind is refused."""
    return ()


@hookspec
def rematch_steps() -> Iterable[Step]:
    """Background work, run in order under the worker's lock.

    If one fails, its work stays pending.
    """
    return ()


@hookspec
def rematch_sections() -> Iterable[Section]:
    """Items for the digest and for commands that report. If one fails, it costs a warning."""
    return ()


HOOKS: dict[type[Declaration], str] = {
    Harness: "rematch_harnesses",
    LintRule: "rematch_lint_rules",
    HookMode: "rematch_hook_modes",
    Verifier: "rematch_verifiers",
    ShippingTarget: "rematch_shipping_targets",
    Command: "rematch_commands",
    Provider: "rematch_providers",
    ProviderKind: "rematch_provider_kinds",
    Step: "rematch_steps",
    Section: "rematch_sections",
}


class _Declared:
    pass


def plugin_of(*declarations: Declaration) -> object:
    """A plugin that only makes these declarations, so that one module can hold several
    entry points.
    """
    plugin = _Declared()
    for kind, hook in HOOKS.items():
        if own := [declaration for declaration in declarations if isinstance(declaration, kind)]:
            setattr(plugin, hook, hookimpl(_returning(own)))
    return plugin


def _returning(declarations: list[Declaration]) -> Callable[[], list[Declaration]]:
    return lambda: declarations
