"""The real Pi and omp, driven over their RPC mode or in a terminal."""

import subprocess

from rematch_core.testing import open_terminal
from rematch_core.testing.host import Conversation, Host, JsonProcess
from rematch_core.testing.scripted import Use
from support.places import PROJECT, host_programs


def recorded(name):
    """The files of a session recorded from the real host, and of its fork."""
    return sorted((PROJECT / "tests" / "fixtures" / name).glob("*.jsonl"))


def prepare(host):
    """A repository, with the adapter installed and no model for reflection."""
    for name in ("npm", "pnpm"):
        host.sandbox.program(name, f'echo "{name} $*" >> "{host.sandbox.folder}/tmp/ran"')
    host.sandbox.run("config", "set", "model.runner", "none")
    host.sandbox.run("install", host.name)
    return host.sandbox.repo("shop", "pnpm-lock.yaml")


def traces(sandbox):
    """The records of each stored session of these hosts."""
    with sandbox.app() as app:
        return [
            list(app.traces.read(s.key))
            for s in app.sessions.recent()
            if s.harness in ("pi", "omp")
        ]


class RpcConversation(Conversation):
    def __init__(self, command, cwd, env, is_over):
        self.host = JsonProcess(command, cwd, env)
        self._is_over = is_over
        state = self.request("get_state")["data"]
        self.id = state["sessionId"]
        self.file = state.get("sessionFile")

    def request(self, kind, **fields):
        self.host.send({"type": kind, **fields})
        return self.host.until(
            lambda message: message["type"] == "response" and message["command"] == kind
        )

    def begin(self, prompt):
        self.host.send({"type": "prompt", "message": prompt})

    def finish(self):
        self.host.until(self._is_over)

    def interrupt(self):
        self.host.send({"type": "abort"})

    def close(self):
        self.host.close()

    def shown(self, method, text=""):
        """Wait for a notice or a dialog."""
        return self.host.until(
            lambda message: message.get("method") == method and text in str(message)
        )

    def choose(self, dialog, choice):
        answer = {"value": choice} if choice else {"cancelled": True}
        self.host.send({"type": "extension_ui_response", "id": dialog["id"], **answer})


class FamilyHost(Host):
    runtime: str
    default_folder: str

    def __init__(self, sandbox, model):
        super().__init__(sandbox, model)
        programs = host_programs(self.name)
        self.program = programs / self.name
        self.options = []
        (sandbox.bin / self.runtime).symlink_to(programs / self.runtime)
        models = [{"id": "scripted"}, {"id": "other"}]
        lab = {
            "baseUrl": f"{model.url}/v1",
            "api": "openai-completions",
            "apiKey": "dummy",
            "models": models,
        }
        self.providers = {"providers": {"lab": lab}}
        self.use_folder(sandbox.home / self.default_folder)

    def use_folder(self, folder):
        """Put the host's settings in an agent folder. The test tells the host to look there."""
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)

    def command(self, *arguments):
        return [str(self.program), "--model", "lab/scripted", *self.options, *map(str, arguments)]

    def start(self, cwd, resume=""):
        command = self.command("--mode", "rpc", *([self.resume_option, resume] if resume else []))
        return RpcConversation(command, cwd, self.sandbox.env, self.is_over)

    def print(self, cwd, prompt, *arguments, **env):
        env = self.sandbox.env | env
        command = self.command("-p", *arguments)
        done = subprocess.run(
            command, cwd=cwd, env=env, input=prompt, capture_output=True, text=True, timeout=60
        )
        self.sandbox.settle()
        return done

    def headless(self, prompt):
        return self.command("-p", prompt)

    def approve(self, cwd, name):
        with self.session(cwd) as chat:
            rpc = chat.conversation
            rpc.begin(f"/rematch {name}")
            rpc.choose(rpc.shown("select"), "Approve")
            rpc.shown("notify", "Approved")

    def terminal(self, cwd):
        return open_terminal(self.sandbox, cwd, self.command())

    def extension(self, source):
        (self.folder / "extensions").mkdir(exist_ok=True)
        (self.folder / "extensions" / "users-own.ts").write_text(source)

    def shell(self, command):
        return Use("bash", {"command": command})

    def write(self, path, line):
        return Use("write", {"path": path, "content": line})

    def read(self, path):
        return Use("read", {"path": str(path)})

    def configuration(self):
        return [self.folder]
