"""Seeded histories: the real sessions in ../shared, drawn at random and given new ids.

It has none of Gemini CLI or Copilot CLI.
"""

import base64
import json
import random
import re
import sqlite3
from contextlib import closing, suppress

from support.opencode_files import write_database
from support.places import SHARED

HARNESSES = ("claude-code", "codex", "omp", "opencode", "pi")
_ID = re.compile(
    rb"(?<=[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-)[0-9a-f]{6}|(?<=toolu_)\w{6}"
)
_OMP_TITLE = b'{"type":"title","v":1,"title":"A session"}\n'
#: OpenCode's own indexes on the tables that are read.
_INDEXES = """
CREATE INDEX by_session ON message (session_id, time_created, id);
CREATE INDEX by_message ON part (message_id, id);
CREATE INDEX parts_by_session ON part (session_id);
"""


def originals(harness):
    if harness == "omp":  # its one real history is tiny, and its format is Pi's with a title line
        return [_OMP_TITLE + data for data in originals("pi")]
    return [path.read_bytes() for path in sorted((SHARED / "histories" / harness).glob("*.json*"))]


def renamed(data, number):
    return _ID.sub(b"%06x" % number, data)


def write_history(folder, harness, sessions, seed=1):
    chance = random.Random(seed)
    real = originals(harness)
    folder.mkdir(parents=True, exist_ok=True)
    if harness != "opencode":
        for number in range(sessions):
            (folder / f"{number}.jsonl").write_bytes(renamed(chance.choice(real), number))
        return
    exports = [json.loads(data) for data in real]
    with closing(sqlite3.connect(write_database(folder / "opencode.db"))) as database:
        database.executescript(_INDEXES)
    for number in range(sessions):
        export = chance.choice(exports)
        info = export["info"] | {"id": f"ses_{number:06}", "parentID": None}
        write_database(folder / "opencode.db", {"info": info, "messages": export["messages"]})


def write_long_session(path, size):
    """One Claude Code session of `size` bytes."""
    data = max(originals("claude-code"), key=len)
    with path.open("wb") as file:
        for number in range(size // len(data)):
            file.write(renamed(data, number))


def write_compacted_rollout(path, size, seed=1):
    """One Codex session of `size` bytes. Each compaction repeats the text and images before it."""
    data = max(originals("codex"), key=len)
    rows = [json.loads(line) for line in data.splitlines()]
    items = [row["payload"] for row in rows if row["type"] == "response_item"]
    pixels = base64.b64encode(random.Random(seed).randbytes(750_000)).decode()
    image = {"type": "input_image", "image_url": f"data:image/png;base64,{pixels}"}
    items += [{"type": "message", "role": "user", "content": [image]}] * 8
    compacted = {"type": "compacted", "payload": {"replacement_history": items}}
    compaction = json.dumps(compacted).encode() + b"\n"
    with path.open("wb") as file:
        for number in range(size // len(data + compaction)):
            file.write(renamed(data, number).replace(b'"call_id":"', b'"call_id":"%d' % number))
            file.write(compaction)


def bare_pass(folder):
    """`json.loads` on every record, and nothing else."""
    for path in folder.rglob("*.jsonl"):
        with path.open("rb") as lines:
            for line in lines:
                with suppress(ValueError):
                    json.loads(line)
    for path in folder.rglob("*.db"):
        with closing(sqlite3.connect(path)) as database:
            for (data,) in database.execute(
                "SELECT data FROM message UNION ALL SELECT data FROM part"
            ):
                json.loads(data)
