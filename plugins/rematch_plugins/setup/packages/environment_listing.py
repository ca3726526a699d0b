"""Which plugins there are, and the distribution that each comes from."""

from importlib.metadata import entry_points

from rematch_core.api import App, Json

CORE = "rematch-core"


def describe_plugins(app: App) -> list[Json]:
    names: dict[int, tuple[str, str]] = {}
    origins: dict[tuple[str, str], tuple[str, str]] = {}
    for point in entry_points(group="rematch"):
        if point.dist and id(point.dist) not in names:  # each look-up parses the whole metadata file
            names[id(point.dist)] = (point.dist.name, point.dist.version)
        # An adapter that is installed by itself hides its bundled copy.
        if origins.get((point.name, point.value), (CORE,))[0] == CORE:
            origins[point.name, point.value] = names.get(id(point.dist), ("", ""))
    return [
        {
            "name": name,
            "distribution": origins[name, info.entry_point.value][0],
            "version": origins[name, info.entry_point.value][1],
            "provides": [f"{declaration.noun} {declaration.key}" for declaration in info.provides],
            "state": info.state,
        }
        for name, info in sorted(app.plugins.found.items())
    ]
