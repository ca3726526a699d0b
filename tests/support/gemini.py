"""The real Gemini CLI. A session of one turn is headless, and any other is in its terminal."""

import json
import subprocess
import time
import uuid
from contextlib import ExitStack

from rematch_core.testing import Conversation, Host, Use, open_terminal
from support.places import host_programs

MODEL = "gemini-2.5-flash"
SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "privacy": {"usageStatisticsEnabled": False},
    "model": {"name": MODEL},
}


def generate_content(request, say):
    """Google's protocol, as a wire for the scripted model."""
    parts = [{"text": say.text}] if say.text else []
    parts += [{"functionCall": {"name": use.tool, "args": use.input}} for use in say.uses]
    usage = {"promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110}
    body = {
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
        "usageMetadata": usage,
        "modelVersion": say.model or request.path.rpartition("/")[2].partition(":")[0],
    }
    if ":stream" in request.path:
        return "text/event-stream", f"data: {json.dumps(body)}\n\n"
    return "application/json", json.dumps(body)


def background_answer(request):
    """Summaries and checks that the host asks for by itself."""
    return "{}" if ":generateContent" in request.path else None


class TerminalConversation(Conversation):
    def __init__(self, host, cwd, resume):
        self.id = resume or str(uuid.uuid4())
        self._model = host.model
        self._stack = ExitStack()
        command = [host.program, *host.options, "--resume" if resume else "--session-id", self.id]
        self.terminal = self._stack.enter_context(
            open_terminal(host.sandbox, cwd, command, 150, 90)
        )
        self.terminal.see("Type your message")

    def submit(self, text):
        self.terminal.type(text)
        self.terminal.see("Type your message", present=False)

        # An Enter that comes right after other keys is taken for part of a paste.
        def taken():
            time.sleep(0.1)
            self.terminal.press("Enter")
            time.sleep(0.1)
            return "Type your message" in self.terminal.screen() or not self.terminal.is_open()

        self.terminal.until(taken, f"{text!r} to be submitted")

    def begin(self, prompt):
        self._asked = len(self._model.requests)
        self.submit(prompt)

    def finish(self):
        self.terminal.until(lambda: len(self._model.requests) > self._asked, "a request")
        self.terminal.until(self._is_idle, "the turn to end")

    def _is_idle(self):
        """The title also says so for a moment between two steps."""
        asked = len(self._model.requests)
        for _ in range(4):
            if "Ready" not in self.terminal.title() or "Executing Hook" in self.terminal.screen():
                return False
            time.sleep(0.1)
        return asked == len(self._model.requests) and not self._model.steps

    def interrupt(self):
        self.terminal.press("Escape")
        self.terminal.see("Request cancelled.")

    def close(self):
        with self._stack:
            self.terminal.enter("/quit")
            self.terminal.until(self._has_quit, "the host to exit")

    def _has_quit(self):
        time.sleep(0.2)
        self.terminal.press("Enter")
        return not self.terminal.is_open()


class Gemini(Host):
    name = "gemini"

    def __init__(self, sandbox, model):
        super().__init__(sandbox, model)
        programs = host_programs(self.name)
        self.program = programs / "gemini"
        self.options = ["--yolo"]
        if not (sandbox.bin / "node").exists():
            (sandbox.bin / "node").symlink_to(programs / "node")
        self.folder = sandbox.home / ".gemini"
        self.folder.mkdir()
        self.configure()
        model.wires[":streamGenerateContent"] = generate_content
        model.wires[":generateContent"] = generate_content
        model.aside = background_answer
        sandbox.env |= {
            "GOOGLE_GEMINI_BASE_URL": model.url,
            "GEMINI_API_KEY": "dummy-key-for-the-scripted-model",
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            # These two halve the time that it takes to start.
            "GEMINI_CLI_NO_RELAUNCH": "true",
            "NODE_COMPILE_CACHE": str(programs.parent / ".compile-cache"),
        }

    def configure(self, **settings):
        (self.folder / "settings.json").write_text(json.dumps(SETTINGS | settings))

    def start(self, cwd, resume=""):
        return TerminalConversation(self, cwd, resume)

    def terminal(self, cwd):
        return open_terminal(self.sandbox, cwd, [self.program, *self.options], 150, 120)

    def headless(self, prompt):
        return [str(self.program), *self.options, "-p", prompt]

    def once(self, cwd, prompt, *steps):
        self.model.script(*steps)
        done = subprocess.run(
            self.headless(prompt),
            cwd=cwd,
            env=self.sandbox.env,
            input="",
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, done.stderr
        self.sandbox.settle()
        return self.model.requests[-1].text

    def shell(self, command):
        return Use("run_shell_command", {"command": command})

    def read(self, path):
        return Use("read_file", {"file_path": str(path)})

    def write(self, path, line):
        return Use("write_file", {"file_path": str(path), "content": f"{line}\n"})

    def configuration(self):
        return [self.folder / name for name in ("extensions", "skills", "settings.json")]
