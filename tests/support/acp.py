"""Driving a host as an editor does."""

from itertools import count

from rematch_core.testing import Conversation, JsonProcess


class AcpConversation(Conversation):
    """Over the Agent Client Protocol. Any question that the host asks is answered with no."""

    def __init__(self, command, cwd, env, resume=""):
        self.host = JsonProcess(command, cwd, env)
        self._numbers = count(1)
        self._call("initialize", protocolVersion=1, clientCapabilities={})
        place = {"cwd": str(cwd), "mcpServers": []}
        if resume:
            self._call("session/load", sessionId=resume, **place)
        self.id = resume or self._call("session/new", **place)["sessionId"]

    def _send(self, method, **parameters):
        self._number = next(self._numbers)
        message = {"jsonrpc": "2.0", "id": self._number, "method": method, "params": parameters}
        self.host.send(message)

    def _call(self, method, **parameters):
        self._send(method, **parameters)
        return self.finish()

    def begin(self, prompt):
        self._send("session/prompt", sessionId=self.id, prompt=[{"type": "text", "text": prompt}])

    def finish(self):
        while "method" in (message := self.host.until(lambda message: "id" in message)):
            refusal = {"outcome": {"outcome": "cancelled"}}
            self.host.send({"jsonrpc": "2.0", "id": message["id"], "result": refusal})
        assert "result" in message, message
        return message["result"]

    def interrupt(self):
        cancel = {"method": "session/cancel", "params": {"sessionId": self.id}}
        self.host.send({"jsonrpc": "2.0", **cancel})

    def close(self):
        self.host.close()
