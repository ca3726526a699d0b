from rematch_core.api import App, say_json, say_table
from rematch_plugins.kit.options import AsJson
from rematch_plugins.plugins.listing import describe_plugins


def ls(app: App, as_json: AsJson = False) -> None:
    """List the plugins. `rematch config set disabled_plugins NAME` switches one off."""
    rows = describe_plugins(app)
    if as_json:
        say_json(rows)
        return
    cells = [(r["name"], r["distribution"], r["version"], ", ".join(r["provides"]) or r["state"]) for r in rows]
    say_table(["NAME", "DISTRIBUTION", "VERSION", "PROVIDES"], cells)
