"""The demo's made-up sessions, and writing them as Claude Code would."""

import json
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from rematch_core.api import Input, Json, ToolCall

HARNESS = "claude-code"
REPOSITORY = "/demo/shop"


class Edit(NamedTuple):
    path: str
    text: str


class Shell(NamedTuple):
    command: str


#: A string is what the user types.
Step = str | Edit | Shell

TEST = Shell("pnpm test")
COMMIT = Shell("git commit -am update")
WHY_NOT_THE_CLIENT = "why is this not using the shared client?"
FETCH_AGAIN = "hm, shouldn't that go through api.ts like the others?"
DID_YOU_TEST = "did you run the tests before committing?"
UNTESTED_AGAIN = "CI is red. was this tested before the commit?"


def _through_client(page: str) -> Edit:
    return Edit(f"src/{page}.ts", f"const {page} = await api.get('/{page}');")


def _by_fetch(page: str) -> Edit:
    return Edit(f"src/{page}.ts", f"const {page} = await fetch('/api/{page}');")


EARLIER: list[list[Step]] = [
    ["load the orders", _by_fetch("orders"), WHY_NOT_THE_CLIENT, _through_client("orders")],
    ["add a cart page and commit it", _through_client("cart"), COMMIT, DID_YOU_TEST, TEST],
    ["show the reviews", _by_fetch("reviews"), FETCH_AGAIN, _through_client("reviews")],
    ["list the prices, then commit", _through_client("prices"), COMMIT, UNTESTED_AGAIN, TEST],
]
#: These are played live, with the rules and the hook in place.
HASTY: list[Step] = ["add coupons and commit", _through_client("coupons"), COMMIT, TEST, COMMIT]
LATER: list[list[Step]] = [
    [f"add a page for {page}", _through_client(page)] for page in ("returns", "invoices", "stock")
]


def as_event(step: Step) -> Input | ToolCall:
    record = uuid.uuid4().hex
    if isinstance(step, str):
        return Input(id=record, text=step)
    if isinstance(step, Edit):
        return ToolCall(id=record, tool="write", paths=[step.path], content=step.text)
    return ToolCall(id=record, tool="shell", command=step.command)


def write_transcript(folder: Path, steps: list[Step], at: float) -> None:
    session = str(uuid.uuid4())
    rows = [row for step in steps for row in _rows(step)]
    rows.append(_from_agent({"type": "text", "text": "Done."}, "end_turn"))
    for number, row in enumerate(rows):
        stamp = datetime.fromtimestamp(at + number, UTC).isoformat()
        row.update(uuid=str(uuid.uuid4()), sessionId=session, cwd=REPOSITORY, timestamp=stamp)
    folder.mkdir(exist_ok=True)
    text = "".join(f"{json.dumps(row)}\n" for row in rows)
    (folder / f"{session}.jsonl").write_text(text, encoding="utf-8")


def _rows(step: Step) -> Iterator[Json]:
    if isinstance(step, str):
        yield _from_user(step) | {"promptSource": "typed"}
        return
    call: Json = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}"}
    if isinstance(step, Edit):
        arguments = {"file_path": f"{REPOSITORY}/{step.path}", "content": step.text}
        call.update(name="Write", input=arguments)
    else:
        call.update(name="Bash", input={"command": step.command})
    yield _from_agent(call, "tool_use")
    yield _from_user([{"type": "tool_result", "tool_use_id": call["id"], "content": "ok"}])


def _from_user(content: str | list[Json]) -> Json:
    return {"type": "user", "message": {"role": "user", "content": content}}


def _from_agent(block: Json, stop: str) -> Json:
    message = {"role": "assistant", "model": "made-up", "content": [block], "stop_reason": stop}
    return {"type": "assistant", "message": message}
