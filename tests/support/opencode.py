"""The real OpenCode, driven through its server."""

import json
import re
import subprocess
import time
from contextlib import suppress
from urllib.request import Request, urlopen

import psutil

from rematch_core.testing import open_terminal
from rematch_core.testing.host import Conversation, Host
from rematch_core.testing.sandbox import wait_for
from rematch_core.testing.scripted import Use
from rematch_core.traces.files import Traces, read_part
from rematch_core.traces.records import Firing, TurnEnd
from support.places import host_programs

MENU = "Close"
_OFFLINE = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")


def open_menu(terminal):
    terminal.see("Ask anything")
    terminal.type("/rematch")
    terminal.see("Review rematch's entries")
    terminal.press("Enter")
    terminal.see("rematch entries in this session")
    terminal.press("Enter")


def open_only_entry(terminal):
    terminal.see(MENU)
    terminal.press("Down", "Enter")
    terminal.see(MENU, present=False)


def painted(terminal):
    """The screen, once it is no longer half drawn."""
    terminal.see(" ok ")
    before = None
    while (screen := terminal.screen()) != before:
        before = screen
        time.sleep(0.2)
    return screen


def reach_question(terminal):
    """Returns the pages that came before it."""
    wait_for(lambda: re.search(r"rematch( \(1/\d+\))? +esc", terminal.screen()), "the first page")
    count = int(found[1]) if (found := re.search(r"\(1/(\d+)\)", terminal.screen())) else 1
    pages = []
    for number in range(1, count + 1):
        terminal.see(f"({number}/{count})" if count > 1 else " ok ")
        pages.append(painted(terminal))
        terminal.press("Enter")
    terminal.see("Decide later")
    return "\n".join(pages)


class OpenCodeConversation(Conversation):
    def __init__(self, host, cwd, resume):
        self._sandbox = host.sandbox
        command = [host.program, "serve", "--hostname", "127.0.0.1", "--port", "0"]
        self.process = subprocess.Popen(
            command, cwd=cwd, env=host.sandbox.env, stdout=subprocess.PIPE, text=True
        )
        self._url = next(
            found[0]
            for line in self.process.stdout
            if (found := re.search(r"http://127[\d.:]+", line))
        )
        self.id = resume or self.call("/session", {"title": "a test"})["id"]
        self._answered = 0

    def call(self, path, body=None):
        data = None if body is None else json.dumps(body).encode()
        with urlopen(
            Request(self._url + path, data, {"Content-Type": "application/json"}), timeout=90
        ) as reply:
            return json.loads(reply.read() or "null")

    def post(self, action, body=None):
        return self.call(f"/session/{self.id}/{action}", body or {})

    def begin(self, prompt):
        self._answered = len(self._replies())
        self.post("prompt_async", {"parts": [{"type": "text", "text": prompt}]})

    def finish(self):
        wait_for(self._is_over, "the turn to end")
        # A hook answers the end of a turn just after the host has gone idle, and so starts another.
        time.sleep(0.3)
        if [type(record) for record in self._traced()[-2:]] == [TurnEnd, Firing]:
            wait_for(lambda: isinstance(self._traced()[-1], TurnEnd), "the reminder's turn")
        wait_for(self._is_over, "the turn to end")

    def interrupt(self):
        self.post("abort")

    def close(self):
        try:
            self.call("/instance/dispose", {})
            wait_for(lambda: not self._children(), "the session child to exit")
        finally:
            self.process.terminate()
            self.process.communicate(timeout=90)

    def _children(self):
        launchers = psutil.Process(self.process.pid).children()
        return [child for child in launchers if child.is_running() and _is_launcher(child)]

    def _replies(self):
        return [
            m["info"]
            for m in self.call(f"/session/{self.id}/message")
            if m["info"]["role"] == "assistant"
        ]

    def _is_over(self):
        time.sleep(0.05)
        replies = self._replies()[self._answered :]
        return (
            replies
            and "completed" in replies[-1]["time"]
            and self.id not in self.call("/session/status")
        )

    def _traced(self):
        part = Traces(self._sandbox.root).part(f"opencode/{self.id}")
        return list(read_part(part)) if part.exists() else []


def _is_launcher(process):
    with suppress(psutil.Error):
        return any(word.endswith("launch") for word in process.cmdline())
    return False


class OpenCode(Host):
    name = "opencode"

    def __init__(self, sandbox, model):
        super().__init__(sandbox, model)
        self.program = host_programs(self.name) / "opencode"
        self.folder = sandbox.home / ".config" / "opencode"
        self.folder.mkdir(parents=True)
        self.configure()
        sandbox.env |= {f"OPENCODE_DISABLE_{name}": "1" for name in _OFFLINE} | {
            "npm_config_offline": "true"
        }
        model.aside = lambda request: (
            "A title" if "You are a title generator" in request.text else None
        )

    def configure(self, **settings):
        options = {"baseURL": f"{self.model.url}/v1", "apiKey": "dummy-key-for-the-scripted-model"}
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": options,
            "models": {"scripted": {}, "other": {}},
        }
        base = {
            "$schema": "https://opencode.ai/config.json",
            "share": "disabled",
            "snapshot": False,
        }
        base |= {
            "model": "lab/scripted",
            "enabled_providers": ["lab"],
            "provider": {"lab": provider},
        }
        base["permission"] = {"external_directory": {f"{self.sandbox.env['TMPDIR']}/*": "allow"}}
        (self.folder / "opencode.json").write_text(json.dumps(base | settings))

    def start(self, cwd, resume=""):
        return OpenCodeConversation(self, cwd, resume)

    def run(self, cwd, prompt, *arguments):
        """`opencode run`, which takes one prompt and exits."""
        command = [self.program, "run", *arguments]
        env = self.sandbox.env | {"PWD": str(cwd)}
        done = subprocess.run(
            command, cwd=cwd, env=env, input=prompt, capture_output=True, text=True, timeout=90
        )
        self.sandbox.settle()
        return done

    def headless(self, prompt):
        return [str(self.program), "run", prompt]

    def approve(self, cwd, name):
        with self.terminal(cwd) as terminal:
            open_menu(terminal)
            open_only_entry(terminal)
            reach_question(terminal)
            terminal.press("Down", "Enter")
            terminal.see("Approved.")

    def terminal(self, cwd, columns=80, rows=24):
        return open_terminal(self.sandbox, cwd, [self.program, cwd], columns, rows)

    def shell(self, command):
        return Use("bash", {"command": command, "description": "Run it"})

    def write(self, path, line):
        return Use("write", {"filePath": path, "content": line})

    def read(self, path):
        return Use("read", {"filePath": str(path)})

    def task(self, agent, prompt):
        return Use("task", {"subagent_type": agent, "prompt": prompt, "description": "Delegate it"})

    def configuration(self):
        return [self.folder]
