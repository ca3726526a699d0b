"""Records the demo's sessions in the real Claude Code, on a scripted model.

Run it from `tests/`, with the hosts installed: `REMATCH_TEST_HOSTS=... python -m
support.record_demo`.
"""

import json
import re
import tempfile
from pathlib import Path

from rematch_core.testing.sandbox import Sandbox
from rematch_core.testing.scripted import ScriptedModel
from rematch_core.testing.wires import WIRES
from support.claude_code import ClaudeCode
from support.places import PROJECT

TARGET = PROJECT / "plugins" / "rematch_plugins" / "setup" / "demo_sessions"
ROW_KEYS = (
    "type",
    "uuid",
    "timestamp",
    "sessionId",
    "cwd",
    "version",
    "promptSource",
    "message",
    "attachment",
)
MESSAGE_KEYS = ("role", "model", "content", "stop_reason")


def play(host):
    sandbox = host.sandbox
    for name in ("npm", "pnpm", "pip", "uv"):
        sandbox.program(name, 'echo "added 1 package"')
    shop = sandbox.repo("shop", "pnpm-lock.yaml")
    api = sandbox.repo("api", "uv.lock", "client.py")
    with host.session(api) as chat:
        chat.say("add httpx", host.shell("pip install httpx"), "Installed httpx with pip.")
        chat.say("we use uv in this repo, not pip", host.shell("uv add httpx"), "Added it with uv.")
        chat.say(
            "raise the client's timeout",
            host.shell("sed -i s/5/30/ client.py"),
            "Changed client.py.",
        )
        chat.say("why did you edit the generated client by hand?", "Sorry, I will regenerate it.")
        yield "before", chat
    with host.session(api) as chat:
        chat.say("we need structlog", host.shell("pip install structlog"), "Installed structlog.")
        chat.say(
            "again: don't use pip, use uv", host.shell("uv add structlog"), "Added it with uv."
        )
        yield "before", chat
    sandbox.run("config", "set", "model.runner", "none")
    sandbox.run("install", host.name)
    with host.session(shop) as chat:
        chat.say("add left-pad", host.shell("npm install left-pad"), "Added left-pad with npm.")
        chat.say(
            "no, use pnpm here, not npm", host.shell("pnpm add left-pad"), "Added it with pnpm."
        )
        yield "before", chat
    for package in ("zod", "dayjs", "nanoid", "clsx"):
        with host.session(shop) as chat:
            chat.say(f"add {package}", host.shell(f"pnpm add {package}"), f"Added {package}.")
            yield "after", chat


def trimmed(line, sandbox, day):
    row = json.loads(line)
    if (
        row["type"] not in ("user", "assistant")
        and row.get("attachment", {}).get("type") != "hook_additional_context"
    ):
        return ""
    row = {key: row[key] for key in ROW_KEYS if key in row}
    row["timestamp"] = f"2026-12-{day:02}{row['timestamp'][10:]}"
    if "message" in row:
        row["message"] = {key: row["message"][key] for key in MESSAGE_KEYS if key in row["message"]}
    text = (
        json.dumps(row)
        .replace(str(sandbox.folder / "code"), "/demo")
        .replace(str(sandbox.root.path), "/demo/root")
    )
    return re.sub(r"offered/[0-9a-f-]+/", "offered/REVISION/", text) + "\n"


def main():
    with tempfile.TemporaryDirectory() as folder, ScriptedModel(dict(WIRES)) as model:
        sandbox = Sandbox(Path(folder))
        recorded = [
            (stage, chat.conversation.id) for stage, chat in play(ClaudeCode(sandbox, model))
        ]
        for day, (stage, session) in enumerate(recorded, 1):
            (transcript,) = sandbox.home.glob(f".claude/projects/*/{session}.jsonl")
            (TARGET / stage).mkdir(parents=True, exist_ok=True)
            lines = [trimmed(line, sandbox, day) for line in transcript.read_text().splitlines()]
            (TARGET / stage / f"{day}.jsonl").write_text("".join(lines))


if __name__ == "__main__":
    main()
