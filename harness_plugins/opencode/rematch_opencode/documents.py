"""Sessions kept as JSON files: the output of `opencode export`, and the file tree of
versions before 1.2.
"""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from rematch_core.api import Found, Json, RematchError, Source, parse_object
from rematch_opencode.transcript import Message, Transcript, describe_damage, start_of

#: An export is one JSON value, so it is read whole.
EXPORT_LIMIT = 256 * 1024 * 1024
_HEAD_BYTES = 8192
_EXPORT = re.compile(r'\s*\{\s*"info"\s*:\s*\{.*?"id"\s*:\s*"ses_', re.DOTALL)
_DEEPEST_SUBAGENT = 20


def is_export(path: Path) -> bool:
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    return bool(_EXPORT.match(head.decode(json.detect_encoding(head), errors="replace")))


def read_export(source: Source) -> Iterator[Found]:
    if source.path.stat().st_size > EXPORT_LIMIT:
        raise RematchError(
            f"it is over {EXPORT_LIMIT >> 20} MB. Import OpenCode's database instead."
        )
    export = parse_object(source.path.read_bytes(), "it")
    session = export.get("info")
    messages = export.get("messages") or []
    if not (isinstance(session, dict) and "id" in session and isinstance(messages, list)):
        raise RematchError(
            "it lacks an export's `info` or its list of `messages`. Export the session again."
        )
    return _read(source, str(session.get("parentID") or session["id"]), session, messages)


def is_tree_session(path: Path) -> bool:
    """`storage/session/<project>/<session>.json`, beside `message/<session>/` and
    `part/<message>/`.
    """
    return path.match("session/*/ses_*.json")


def message_folder(path: Path) -> Path:
    return path.parents[2] / "message" / path.stem


def read_tree_session(source: Source) -> Iterator[Found]:
    path = source.path
    session = parse_object(path.read_bytes(), "it")
    messages = (_tree_message(file) for file in sorted(message_folder(path).glob("*.json")))
    return _read(source, _top_of(path, session), session, messages)


def _top_of(path: Path, session: Json) -> str:
    top = str(session["id"])
    for _ in range(_DEEPEST_SUBAGENT):
        top = session.get("parentID") or top
        file = path.parent / f"{top}.json"
        if not session.get("parentID") or not file.is_file():
            break
        session = parse_object(file.read_bytes(), file)
    return top


def _tree_message(file: Path) -> Message:
    parts = sorted((file.parents[2] / "part" / file.stem).glob("*.json"))
    try:
        return {
            "info": json.loads(file.read_bytes()),
            "parts": [json.loads(part.read_bytes()) for part in parts],
        }
    except (ValueError, RecursionError):
        return {}


def _read(source: Source, top: str, session: Json, messages: Iterable[Message]) -> Iterator[Found]:
    transcript = Transcript(session)
    for number, record in enumerate(transcript.records(messages)):
        if not number:
            yield Found(top, start_of(session))
        yield Found(top, record)
    if transcript.damaged:
        source.report(describe_damage(transcript.damaged))
