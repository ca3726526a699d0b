"""The templates of the user's own slash commands."""

import os
from functools import lru_cache
from pathlib import Path

from rematch_harness_kit.jsonc import read_jsonc
from rematch_harness_kit.templates import Template, templates_in, templates_of
from rematch_opencode.places import config_folder


def command_templates(cwd: str) -> list[Template]:
    """The host looks in each folder above the session's too."""
    found = list(_defined_in(config_folder()))
    for place in (Path(cwd), *Path(cwd).parents):
        found += [*_configured_in(place), *_defined_in(place / ".opencode")]
    return found


@lru_cache(maxsize=1024)
def _defined_in(folder: Path) -> list[Template]:
    files = [*templates_in(f"{folder}/command"), *templates_in(f"{folder}/commands")]
    return [*files, *_configured_in(folder)]


@lru_cache(maxsize=1024)
def _configured_in(folder: Path) -> list[Template]:
    bodies = []
    for file in (folder / "opencode.json", folder / "opencode.jsonc"):
        commands = read_jsonc(file).get("command") if os.path.isfile(file) else None
        if not isinstance(commands, dict):
            continue
        for name, command in commands.items():
            if isinstance(command, dict):
                bodies.append((name, str(command.get("template", ""))))
    return templates_of(bodies)
