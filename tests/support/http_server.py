"""`kodine mcp --http` on a free loopback port."""

import json
import os
import re
import subprocess
import threading

from support.command import KODINE, eventually
from support.stopping import STOPPABLE


class Hosted:
    def __init__(self, root, *arguments, token=None):
        self.process = subprocess.Popen(
            [KODINE, "mcp", "--http", "0", *arguments],
            cwd=root,
            env=os.environ | ({"KODINE_TOKEN": token} if token else {}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            **STOPPABLE,
        )
        self._lines = []
        self._reader = threading.Thread(target=self._read_errors, daemon=True)
        self._reader.start()

    def __enter__(self):
        try:
            eventually(lambda: "/mcp" in self.stderr or not self._reader.is_alive(), 90)
            served = re.search(r"(http://\S+)/mcp", self.stderr)
            assert served, self.stderr
            self.url = served[1]
        except BaseException:
            self.process.kill()
            raise
        return self

    def __exit__(self, *failure):
        self.process.terminate()
        try:
            self.process.wait(45)
        finally:
            self.process.kill()
        self._reader.join(5)
        assert failure[0] or "Traceback" not in self.stderr, self.stderr

    @property
    def stderr(self):
        return "".join(self._lines)

    def _read_errors(self):
        with self.process.stderr as lines:
            for line in lines:
                self._lines.append(line.decode(errors="replace"))


def stateless_call(http, url, name, arguments, **more):
    """One round of a tool call, from a stateless client that can show forms."""
    envelope = {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {"elicitation": {"form": {}}},
    }
    params = {"name": name, "arguments": arguments, "_meta": envelope, **more}
    headers = {
        "Accept": "application/json, text/event-stream",
        "MCP-Protocol-Version": "2026-07-28",
        "Mcp-Method": "tools/call",
        "Mcp-Name": name,
    }
    body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    reply = http.post(url, json=body, headers=headers).raise_for_status()
    return json.loads(reply.text.strip().splitlines()[-1].removeprefix("data:"))["result"]
