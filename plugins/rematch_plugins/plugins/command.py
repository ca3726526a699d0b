from rematch_core.api import App, Json, PluginInfo, say_json, say_table
from rematch_plugins.kit.options import AsJson


def ls(app: App, as_json: AsJson = False) -> None:
    """List the plugins. `rematch config set disabled_plugins NAME` switches one off."""
    distributions: dict[int, tuple[str, str]] = {}
    rows = [_describe(info, distributions) for _, info in sorted(app.plugins.found.items())]
    if as_json:
        say_json(rows)
        return
    cells = [(r["name"], r["distribution"], r["version"], ", ".join(r["provides"]) or r["state"]) for r in rows]
    say_table(["NAME", "DISTRIBUTION", "VERSION", "PROVIDES"], cells)


def _describe(info: PluginInfo, distributions: dict[int, tuple[str, str]]) -> Json:
    dist = info.entry_point.dist
    if dist and id(dist) not in distributions:  # each look-up parses the whole metadata file
        distributions[id(dist)] = (dist.name, dist.version)
    name, version = distributions.get(id(dist), ("", ""))
    return {
        "name": info.name,
        "distribution": name,
        "version": version,
        "provides": [f"{declaration.noun} {declaration.key}" for declaration in info.provides],
        "state": info.state,
    }
