"""Checks of rematch itself: its settings and its plugins."""

import json
import shlex
from collections.abc import Iterable, Iterator

from rematch_core.api import (
    RUNNER,
    App,
    Check,
    LintRule,
    PluginInfo,
    RematchError,
    load_target,
    one_line,
    plural,
)

#: The fields of declarations that name code.
_TARGETS = ("target", "live", "history", "installer", "settings", "handler", "prepare")


def guarded(name: str, checks: Iterable[Check], fix: str = "") -> list[Check]:
    """Whatever stops a generator of checks is a problem too, and the other checks still run."""
    found: list[Check] = []
    try:
        found.extend(checks)
    except (RematchError, OSError) as error:
        found.append(Check(name, "problem", str(error), fix))
    except Exception as error:
        found.append(
            Check(name, "problem", f"The check failed ({type(error).__name__}: {error}).", fix)
        )
    return found


def check_policy(app: App) -> Iterator[Check]:
    try:
        policy = app.policy
    except (RematchError, OSError) as error:
        yield Check(
            "policy",
            "problem",
            str(error),
            f"Correct {app.root.policy}. Until then nothing is learned.",
        )
        return
    yield Check(
        "policy",
        "ok",
        "The settings are valid." if app.settings else "The settings are the defaults.",
    )
    if not policy.enabled:
        yield Check(
            "policy",
            "note",
            "rematch is switched off: nothing is traced, offered or enforced.",
            "rematch on",
        )
    if (runner := policy.model.runner) not in (None, "none"):
        providers = [
            provider for provider in app.plugins.providers("runner") if provider.name == runner
        ]
        if not any(RUNNER.load(provider)(policy).available() for provider in providers):
            text = (
                f"The runner {runner} is not ready: a host must be on the PATH, "
                "an endpoint needs a url and a name."
            )
            yield Check("model", "problem", text, "rematch config unset model.runner")


def check_plugins(app: App) -> Iterator[Check]:
    found = app.plugins.found
    faults = {name: fault for name, info in sorted(found.items()) if (fault := _fault(info))}
    disabled = [name for name, info in sorted(found.items()) if info.state == "disabled"]
    for name, fault in faults.items():
        dist = found[name].entry_point.dist
        source = f", from {dist.name} {dist.version}," if dist else ""
        text = (
            f"The plugin {name}{source} is broken: {fault}. "
            "Reinstall or upgrade it, or switch it off."
        )
        yield Check("plugins", "problem", text, _disabling([*disabled, *faults]))
    loaded = {rule.name for rule in app.plugins.all(LintRule)}
    if missing := sorted(set(app.plugins.required_rules) - loaded):
        text = f"Nothing can pass the gate without these required lint rules: {', '.join(missing)}."
        yield Check(
            "plugins",
            "problem",
            text,
            "rematch config unset disabled_plugins" if disabled else "Reinstall them.",
        )
    elif not faults:
        off = f" Switched off: {', '.join(disabled)}." if disabled else ""
        yield Check("plugins", "ok", f"{plural(len(found) - len(disabled), 'plugin')} load.{off}")


def _fault(info: PluginInfo) -> str:
    """Commands import only what they use, so a plugin whose declarations load can still
    be broken.
    """
    if info.state not in ("active", "disabled"):
        return info.state
    targets = (getattr(declared, name, "") for declared in info.provides for name in _TARGETS)
    for target in filter(None, targets):
        try:
            load_target(target)
        except (Exception, SystemExit) as error:
            return one_line(f"{target} does not load ({type(error).__name__}: {error})", 300)
    return ""


def _disabling(names: list[str]) -> str:
    return (
        "rematch config set disabled_plugins "
        f"{shlex.quote(json.dumps(names) if names[1:] else names[0])}"
    )
