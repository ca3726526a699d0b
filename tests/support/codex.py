"""The real Codex, driven through `codex app-server`, which is also what its terminal
interface talks to.
"""

import itertools
import json
import subprocess
import time
from contextlib import closing

from rematch_core.testing import open_terminal
from rematch_core.testing.host import Conversation, Host, JsonProcess
from rematch_core.testing.scripted import Use
from rematch_core.testing.wires import event_stream, new_id
from support.places import host_programs

CONFIG = """\
model_provider = "scripted"
check_for_update_on_startup = false
approval_policy = "never"
sandbox_mode = "danger-full-access"
allow_login_shell = false

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
wire_api = "responses"
env_key = "SCRIPTED_API_KEY"

[analytics]
enabled = false
"""


def responses(request, say):
    """The Responses protocol.

    A tool's name may be `namespace.name`; one with only an `input` takes free text.
    """
    content = [{"type": "output_text", "text": say.text}]
    items = (
        [{"type": "message", "id": new_id("msg"), "role": "assistant", "content": content}]
        if say.text
        else []
    )
    for use in say.uses:
        namespace, _, name = use.tool.rpartition(".")
        call = {"call_id": new_id("call"), "name": name} | (
            {"namespace": namespace} if namespace else {}
        )
        if use.input.keys() == {"input"}:
            items.append({"type": "custom_tool_call", "id": new_id("ctc"), **call, **use.input})
        else:
            items.append(
                {
                    "type": "function_call",
                    "id": new_id("fc"),
                    **call,
                    "arguments": json.dumps(use.input),
                }
            )
    response = {"id": new_id("resp")} | (
        {"headers": {"openai-model": say.model}} if say.model else {}
    )
    usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
    return event_stream(
        [
            {"type": "response.created", "response": response},
            *({"type": "response.output_item.done", "item": item} for item in items),
            {"type": "response.completed", "response": response | {"usage": usage}},
        ]
    )


class AppServer(JsonProcess):
    def __init__(self, program, cwd, env):
        super().__init__([str(program), "app-server"], cwd, env)
        self._numbers = itertools.count(1)
        self.call("initialize", clientInfo={"name": "rematch-tests", "version": "1"})
        self.send({"method": "initialized"})

    def call(self, method, **params):
        number = next(self._numbers)
        self.send({"id": number, "method": method, "params": params})
        reply = self.until(lambda message: message.get("id") == number and "method" not in message)
        assert "result" in reply, reply
        return reply["result"]

    def hooks(self, cwd):
        return self.call("hooks/list", cwds=[str(cwd)])["data"][0]["hooks"]

    def trust_hooks(self, cwd):
        """What the user's "Trust all" does."""
        if state := {
            h["key"]: {"trusted_hash": h["currentHash"]}
            for h in self.hooks(cwd)
            if not is_trusted(h)
        }:
            edit = {"keyPath": "hooks.state", "value": state, "mergeStrategy": "upsert"}
            self.call("config/batchWrite", edits=[edit], reloadUserConfig=True)


def is_trusted(hook):
    return hook["trustStatus"] == "trusted"


class CodexConversation(Conversation):
    def __init__(self, server, method, **params):
        self.server = server
        self.id = server.call(method, **params)["thread"]["id"]

    def begin(self, prompt):
        self.turn = self.server.call(
            "turn/start", threadId=self.id, input=[{"type": "text", "text": prompt}]
        )["turn"]

    def finish(self):
        def is_over(message):
            return (
                message.get("method") == "turn/completed"
                and message["params"]["turn"]["id"] == self.turn["id"]
            )

        if not any(map(is_over, self.server.seen)):
            self.server.until(is_over)

    def interrupt(self):
        self.server.call("turn/interrupt", threadId=self.id, turnId=self.turn["id"])

    def close(self):
        self.server.close()

    def hook_runs(self):
        return [
            message["params"]["run"]
            for message in self.server.seen
            if message.get("method") == "hook/completed"
        ]

    def shown(self):
        """What hooks have shown to the user."""
        entries = [entry for run in self.hook_runs() for entry in run["entries"]]
        return "\n".join(entry["text"] for entry in entries if entry["kind"] != "context")


class Codex(Host):
    """With the default model, which calls its tools from JavaScript."""

    name = "codex"
    settings = ""

    def __init__(self, sandbox, model):
        super().__init__(sandbox, model)
        # The `codex` in `.bin` only starts this one, and needs Node.js to do it.
        self.program = next(
            host_programs(self.name).parent.glob("@openai/codex-*/vendor/*/bin/codex")
        )
        self.home = sandbox.home / ".codex"
        self.home.mkdir()
        (self.home / "config.toml").write_text(self.settings + CONFIG.format(url=model.url))
        sandbox.env["SCRIPTED_API_KEY"] = "dummy-key-for-the-scripted-model"
        model.wires["/v1/responses"] = responses

    def server(self, cwd):
        return AppServer(self.program, cwd, self.sandbox.env)

    def hooks(self, cwd):
        with closing(self.server(cwd)) as server:
            return server.hooks(cwd)

    def start(self, cwd, resume=""):
        server = self.server(cwd)
        server.trust_hooks(cwd)
        if resume:
            return CodexConversation(server, "thread/resume", threadId=resume)
        return CodexConversation(server, "thread/start", cwd=str(cwd))

    def exec(self, cwd, *arguments):
        """One headless turn, which trusts no hook by itself. Returns its standard output."""
        command = [self.program, "exec", *arguments]
        done = subprocess.run(
            command, cwd=cwd, env=self.sandbox.env, input="", capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        self.sandbox.settle()
        return done.stdout

    def headless(self, prompt):
        return [str(self.program), "exec", prompt]

    def terminal(self, cwd, *, alone=True):
        with closing(self.server(cwd)) as server:
            server.trust_hooks(cwd)
        with (self.home / "config.toml").open("r+") as config:
            if f'[projects."{cwd}"]' not in config.read():  # an earlier session adds it
                config.write(f'\n[projects."{cwd}"]\ntrust_level = "trusted"\n')
        # `!` runs a login shell.
        (self.sandbox.home / ".bash_profile").write_text(f'PATH="{self.sandbox.bin}"\n')
        command = [self.program, "--no-alt-screen", *(["--no-daemon"] if alone else [])]
        # The interface also asks the model for a title, which it wants as JSON.
        self.model.aside = lambda request: (
            '{"title": "Test"}' if "format" in request.body.get("text", {}) else None
        )
        return open_terminal(self.sandbox, cwd, command, 160, 200)

    def is_idle(self):
        """A turn's output is drawn before it ends, and 0.177.4 takes a prompt typed then into
        that turn. If the turn is a `!` command, the prompt is never answered.
        """
        rows = b"".join(path.read_bytes() for path in self.home.glob("sessions/**/*.jsonl"))
        return rows.count(b'"type":"task_started"') == rows.count(b'"type":"task_complete"')

    def approve(self, cwd, name):
        with self.terminal(cwd) as terminal:
            terminal.see("›")
            terminal.run("set-buffer", f"!rematch library approve --yes {name}")
            terminal.run("paste-buffer", "-p")
            terminal.see(f"--yes {name}")

            def approved():
                time.sleep(0.3)  # keys are ignored for a moment after the start, and after a paste
                terminal.press("Enter")
                return "Approved." in terminal.screen()

            terminal.until(approved, "the approval")

    def script(self, code):
        return Use("exec", {"input": f'// @exec: {{"yield_time_ms": 60000}}\n{code}'})

    def shell(self, command):
        return self.script(
            f"text(await tools.exec_command({{cmd: {json.dumps(command)}, yield_time_ms: 30000}}));"
        )

    def write(self, path, line):
        return self.patch(f"*** Begin Patch\n*** Add File: {path}\n+{line}\n*** End Patch")

    def patch(self, text):
        return self.script(f"text(await tools.apply_patch({json.dumps(text)}));")

    def read(self, path):
        return self.shell(f'cat "{path}"')

    def configuration(self):
        return [self.home]


class DirectCodex(Codex):
    """With a model that calls its tools directly."""

    settings = 'model = "gpt-5.5"\n'

    def patch(self, text):
        return Use("apply_patch", {"input": text})

    def shell(self, command):
        return Use("exec_command", {"cmd": command, "yield_time_ms": 30000})
