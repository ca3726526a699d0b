from typing import Annotated

from typer import Option

from rematch_core.api import App, Harness, HookMode, Json, say, say_json, say_table
from rematch_plugins.kit.options import AsJson

#: Capabilities that a user sees, besides the hook modes that rest on the others.
_FEATURES = {
    "subagents": "subagents",
    "approval-dialog": "approval dialog",
    "shell-approval": "approval by `!rematch`",
    "tool": "read-only `rematch` tool",
}


def harnesses(
    app: App,
    markdown: Annotated[bool, Option("--markdown", help="Print a Markdown table.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the hosts, and what works in each, as their adapters declare it."""
    features = {harness.name: _features(app, harness) for harness in app.plugins.all(Harness)}
    installed = {harness.name for harness in app.installed_harnesses()}
    if as_json:
        say_json([{"name": name, "installed": name in installed, "features": has} for name, has in features.items()])
        return
    header = ["", *features]
    names = next(iter(features.values()), ())
    rows = [[name, *("yes" if has[name] else "no" for has in features.values())] for name in names]
    if markdown:
        say("\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows]))
    else:
        rows.append(["rematch is installed", *("yes" if name in installed else "no" for name in features)])
        say_table(header, [[name.replace("`", ""), *cells] for name, *cells in rows])


def _features(app: App, harness: Harness) -> Json:
    runners = {provider.name for provider in app.plugins.providers("runner")}
    return {
        "live tracing, skills and fragments": bool(harness.live),
        "history import": bool(harness.history),
        "model runner": harness.name in runners,
        **{f"`{mode.name}` hooks": mode.needs <= harness.capabilities for mode in app.plugins.all(HookMode)},
        **{label: capability in harness.capabilities for capability, label in _FEATURES.items()},
    }
