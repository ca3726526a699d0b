"""Claude Code's transcripts and hook calls, in the shapes that 2.1.358 gives them,
without running it.
"""

import json
import subprocess
import time
import uuid
from datetime import UTC, datetime

from rematch_claude_code.live import CHILD_EVENTS
from rematch_core.testing.host import JsonProcess


class Transcript:
    def __init__(self, cwd, at=None):
        self.cwd = str(cwd)
        self.id = str(uuid.uuid4())
        self.rows = []
        self.at = at or time.time() - 3600

    def row(self, kind, **fields):
        self.at += 1
        stamp = datetime.fromtimestamp(self.at, UTC).isoformat()
        common = {
            "uuid": str(uuid.uuid4()),
            "timestamp": stamp,
            "sessionId": self.id,
            "cwd": self.cwd,
        }
        self.rows.append({"type": kind, **common, **fields})
        return self

    def prompt(self, text, **fields):
        return self.row("user", message={"role": "user", "content": text}, **fields)

    def reply(self, text):
        return self.row(
            "assistant",
            message={"model": "claude-opus-5-6", "content": [{"type": "text", "text": text}]},
        )

    def call(self, name, arguments, output="", error=False, **fields):
        use = {
            "type": "tool_use",
            "id": f"toolu_{uuid.uuid4().hex}",
            "name": name,
            "input": arguments,
        }
        result = {
            "type": "tool_result",
            "tool_use_id": use["id"],
            "content": output,
            "is_error": error,
        }
        self.row("assistant", message={"model": "claude-opus-5-6", "content": [use]})
        return self.row("user", message={"role": "user", "content": [result]}, **fields)

    def shell(self, command, output="", **fields):
        return self.call("Bash", {"command": command}, output, **fields)

    def corrected(self, correction="no, use pnpm here, not npm"):
        return self.prompt("add a").shell("npm install a").prompt(correction).shell("pnpm add a")

    def bytes(self):
        return "".join(json.dumps(row) + "\n" for row in self.rows).encode()

    def save(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        (path := folder / f"{self.id}.jsonl").write_bytes(self.bytes())
        return path


class Child:
    """The installed session child, spoken to as the host does."""

    def __init__(self, sandbox, cwd, nested=False):
        self.sandbox = sandbox
        self.id = str(uuid.uuid4())
        self.common = {"session_id": self.id, "cwd": str(cwd), "transcript_path": ""}
        self.launcher = str(sandbox.root.harness("claude-code") / "launch")
        # A shell plays the host, since the user's commands are refused in any process below the
        # host.
        host = '"$CHILD" serve; true'
        # The outer host's own child gets a moment to start, and is kept open for as long as the
        # test needs.
        outer = f"""sleep 60 | "$CHILD" serve >/dev/null 2>&1 & sleep 1; sh -c '{host}'; true"""
        env = sandbox.env | {"CHILD": self.launcher}
        self.process = JsonProcess(["sh", "-c", outer if nested else host], cwd, env)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.close()

    def command_hook(self, event, **fields):
        payload = json.dumps({**self.common, "hook_event_name": event, **fields})
        done = subprocess.run(
            ["sh", "-c", '"$CHILD" hook; exit $?'],
            input=payload,
            env=self.sandbox.env | {"CHILD": self.launcher},
            capture_output=True,
            text=True,
        )
        assert (done.returncode, done.stderr) == (0, "")
        return json.loads(done.stdout or "{}")

    def start(self, source="startup"):
        return self.command_hook("SessionStart", source=source)

    def event(self, event, **fields):
        fields = {
            name: value if isinstance(value, str) else json.dumps(value)
            for name, value in fields.items()
        }
        arguments = (
            dict.fromkeys(CHILD_EVENTS[event], "")
            | self.common
            | {"hook_event_name": event}
            | fields
        )
        self.process.send(
            {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"arguments": arguments}}
        )
        content = self.process.until(lambda reply: True)["result"]["content"]
        return json.loads(content[0]["text"]) if content else {}

    def prompt(self, text):
        return context(self.event("UserPromptSubmit", prompt=text, prompt_id=str(uuid.uuid4())))

    def call(self, name, arguments, output=None, **fields):
        """Returns the reason if the call is denied."""
        call = uuid.uuid4().hex
        answer = self.event(
            "PreToolUse", tool_name=name, tool_input=arguments, tool_use_id=call, **fields
        )
        if output is not None:
            self.event("PostToolBatch", tool_calls=[{"tool_use_id": call, "tool_response": output}])
        return answer.get("hookSpecificOutput", {}).get("permissionDecisionReason", "")

    def shell(self, command, output=None, **fields):
        return self.call("Bash", {"command": command}, output, **fields)


def context(answer):
    return answer.get("hookSpecificOutput", {}).get("additionalContext", "")
