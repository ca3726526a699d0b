"""The real Claude Code, driven headless or in a terminal."""

import json

from rematch_core.testing import open_terminal
from rematch_core.testing.host import Conversation, Host, JsonProcess
from rematch_core.testing.scripted import Use
from support.places import host_programs

KEY = "dummy-key-for-the-scripted-model"


class ClaudeConversation(Conversation):
    def __init__(self, command, cwd, env):
        self.host = JsonProcess(command, cwd, env)
        self.result = {}

    def begin(self, prompt):
        self.host.send({"type": "user", "message": {"role": "user", "content": prompt}})

    def finish(self):
        self.result = self.host.until(lambda message: message["type"] == "result")
        self.id = self.result["session_id"]

    def interrupt(self):
        self.host.send(
            {"type": "control_request", "request_id": "1", "request": {"subtype": "interrupt"}}
        )

    def close(self):
        self.host.close()


class ClaudeCode(Host):
    name = "claude-code"

    def __init__(self, sandbox, model):
        super().__init__(sandbox, model)
        self.program = host_programs(self.name) / "claude"
        self.options = ["--permission-mode", "manual", "--allowedTools", "Bash,Edit(*.js)"]
        sandbox.env |= {
            "ANTHROPIC_BASE_URL": model.url,
            "ANTHROPIC_API_KEY": KEY,
            "DISABLE_AUTOUPDATER": "1",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_TMPDIR": sandbox.env["TMPDIR"],
        }

    def start(self, cwd, resume=""):
        streams = [
            "-p",
            "--verbose",
            "--input-format",
            "stream-json",
            "--output-format",
            "stream-json",
        ]
        command = [
            str(self.program),
            *streams,
            *(["--resume", resume] if resume else []),
            *self.options,
        ]
        return ClaudeConversation(command, cwd, self.sandbox.env)

    def headless(self, prompt):
        return [str(self.program), "-p", prompt]

    def terminal(self, cwd, columns=200, rows=100):
        settings = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": [KEY[-20:]]},
            "projects": {str(cwd): {"hasTrustDialogAccepted": True}},
        }
        (self.sandbox.home / ".claude.json").write_text(json.dumps(settings))
        self.model.aside = lambda request: None if request.body.get("tools") else "A title"
        return open_terminal(self.sandbox, cwd, [self.program, *self.options], columns, rows)

    def shell(self, command):
        return Use("Bash", {"command": command})

    def write(self, path, line):
        return Use("Write", {"file_path": path, "content": line})

    def read(self, path):
        return Use("Read", {"file_path": str(path)})

    def answer(self, value):
        return Use("StructuredOutput", value)

    def configuration(self):
        return [self.sandbox.home / ".claude"]
