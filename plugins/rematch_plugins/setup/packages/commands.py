from rematch_core.api import App, say_json, say_table
from rematch_plugins.kit.options import AsJson
from rematch_plugins.kit.terminal import clipped
from rematch_plugins.setup.packages.environment_listing import describe_plugins

_COLUMNS = ("name", "distribution", "version")
_LONGEST = 1000


def ls(app: App, as_json: AsJson = False) -> None:
    """List the plugins. `rematch config set disabled_plugins NAME` switches one off."""
    rows = describe_plugins(app)
    if as_json:
        say_json(rows)
        return
    used = sum(max(len(key), *(len(row[key]) for row in rows)) + 2 for key in _COLUMNS)
    cells = [
        [*(row[key] for key in _COLUMNS), clipped(", ".join(row["provides"]), used, _LONGEST) or row["state"]]
        for row in rows
    ]
    say_table([*map(str.upper, _COLUMNS), "PROVIDES"], cells)
