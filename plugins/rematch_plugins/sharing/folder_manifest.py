"""An export is a folder of entry folders, with one file that lists them."""

from pathlib import Path
from typing import Annotated

from pydantic import StringConstraints

from rematch_core.api import NewerFormat, Strict, parse_object, pretty_json, validate, write_atomic

FORMAT = 1
MANIFEST = "rematch-export.json"


class Manifest(Strict):
    format: int = FORMAT
    #: Each entry's folder, by its id on the machine that it left. A folder is a plain name, so it is no way out.
    entries: dict[
        Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{12}$")],
        Annotated[str, StringConstraints(pattern=r"^[a-z0-9][a-z0-9-]{0,99}$")],
    ] = {}

    def write(self, folder: Path) -> None:
        write_atomic(folder / MANIFEST, pretty_json(self.model_dump()), 0o644)


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    data = parse_object(path.read_bytes(), path)
    if isinstance(data.get("format"), int) and data["format"] > FORMAT:
        raise NewerFormat(path)
    return validate(Manifest, data, path)
