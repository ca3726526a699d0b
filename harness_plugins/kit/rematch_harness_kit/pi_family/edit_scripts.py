"""omp's own formats for an edit, in which one text names the files and holds the changes."""

import json
import re
from contextlib import suppress

from rematch_harness_kit.patches import added_by_file, added_lines, added_text

#: The lines of the `hashline` format that name a file. It was the default before omp 19.5.
_HASHLINE_FILE = re.compile(r"^(?:\[(.+)#[0-9A-Fa-f]{4}\]|MV (.+))[ \r]*$", re.MULTILINE)
_OPEN = "@@:open"
_HEADER = r"@@:(?:open(?: .*)?|find|repn?|before|after)"
_HEADER_LINE = re.compile(rf"^({_HEADER})$\n?", re.MULTILINE)
_ESCAPED_HEADER = re.compile(rf"^\\(?=\\*{_HEADER}$)", re.MULTILINE)
#: The `magic` format has a heading for each file, and under it the changes in words.
_MAGIC_FILE = re.compile(r"^# (.+)", re.MULTILINE)


def files_of_script(script: str) -> list[tuple[str, str]]:
    """Each path with the text that is added to it. Empty if the format is unknown."""
    if script.lstrip().startswith(_OPEN):
        return _opened_files(script)
    if files := added_by_file(script) or _hashline_files(script):
        return [(path.strip('" \r'), text) for path, text in files]
    if _MAGIC_FILE.match(script.lstrip()):
        # The words may as well ask for a removal, so they are no content.
        return [(path.strip(), "") for path in _MAGIC_FILE.findall(script.lstrip())]
    return []


def _opened_files(script: str) -> list[tuple[str, str]]:
    script = script.replace("\r\n", "\n").strip("\n").removesuffix("\n*** End Patch")
    parts = _HEADER_LINE.split(script.lstrip())
    files: dict[str, list[str]] = {}
    added: list[str] = []
    found = ""
    for header, escaped in zip(parts[1::2], parts[2::2], strict=True):
        body = _ESCAPED_HEADER.sub("", escaped).rstrip("\n")
        if header.startswith(_OPEN):
            found = ""
            # With no path, the header goes on with the same file.
            if path := _unquoted(header.removeprefix(_OPEN).strip()):
                added = files.setdefault(path, [])
        elif header == "@@:find":
            found = body
        elif header in ("@@:before", "@@:after"):
            added.append(body)
        else:
            added.append(added_text(found, body))
    return [(path, "\n".join(filter(None, texts))) for path, texts in files.items()]


def _unquoted(path: str) -> str:
    if path.startswith('"'):
        with suppress(ValueError):
            return str(json.loads(path))
    return path


def _hashline_files(patch: str) -> list[tuple[str, str]]:
    parts = _HASHLINE_FILE.split(patch)
    files: dict[str, list[str]] = {}
    for edited, moved_to, body in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        files.setdefault(edited or moved_to, []).extend(added_lines(body))
    return [(path, "\n".join(lines)) for path, lines in files.items()]
