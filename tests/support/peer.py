"""A raw JSON-RPC peer over a child's stdio, on which the MCP and ACP test clients are built."""

import itertools
import json
import queue
import subprocess
import threading
from contextlib import suppress

from support.stopping import STOPPABLE


class RpcError(Exception):
    def __init__(self, error):
        super().__init__(error)
        self.code, self.message = error["code"], error["message"]


class Pending:
    def __init__(self, peer, request_id):
        self.peer, self.id, self.box = peer, request_id, queue.SimpleQueue()

    def result(self, timeout=90):
        reply = self.box.get(timeout=timeout)
        if reply is None:
            raise ConnectionError("stdout closed; stderr:\n" + "".join(self.peer.stderr[-30:]))
        if "error" in reply:
            raise RpcError(reply["error"])
        return reply["result"]


class Peer:
    """`handlers` answer the child's requests, by method, each on a thread of its own."""

    def __init__(self, argv, cwd, handlers, env=None):
        self.handlers, self.messages, self.noise, self.stderr = handlers, [], [], []
        self.methods = {}
        self._ids, self._pending, self._writing = itertools.count(1), {}, threading.Lock()
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self.process = subprocess.Popen(argv, cwd=cwd, env=env, **pipes, **STOPPABLE)
        self._readers = [_spawn(self._read_errors), _spawn(self._read)]

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.close()
        if failure[0] is None:
            assert self.noise == []
            assert "Traceback" not in "".join(self.stderr), "".join(self.stderr)

    def close(self):
        with suppress(OSError):
            self.process.stdin.close()
        try:
            self.process.wait(20)
        finally:
            self.process.kill()
        for reader in self._readers:
            reader.join(5)

    def begin(self, method, params=None):
        pending = Pending(self, next(self._ids))
        self._pending[pending.id], self.methods[pending.id] = pending, method
        self.send({"id": pending.id, "method": method, "params": params or {}})
        if not self._readers[1].is_alive():
            pending.box.put(None)
        return pending

    def request(self, method, params=None):
        return self.begin(method, params).result()

    def notify(self, method, params=None):
        self.send({"method": method, "params": params or {}})

    def received(self, method):
        return [m.get("params") for m in list(self.messages) if m.get("method") == method]

    def send(self, message):
        with self._writing, suppress(OSError, ValueError):
            self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
            self.process.stdin.flush()

    def _read_errors(self):
        for line in self.process.stderr:
            self.stderr.append(line.decode(errors="replace"))

    def _read(self):
        for line in self.process.stdout:
            try:
                message = json.loads(line.decode())
                message["jsonrpc"]
            except (ValueError, KeyError, TypeError):
                self.noise.append(line)
                continue
            self.messages.append(message)
            if "method" in message and "id" in message:
                _spawn(self._answer, message)
            elif pending := "method" not in message and self._pending.pop(message["id"], None):
                pending.box.put(message)
        self._readers[0].join(2)
        for pending in list(self._pending.values()):
            pending.box.put(None)

    def _answer(self, message):
        try:
            reply = {"result": self.handlers[message["method"]](message.get("params"))}
        except Exception as error:
            reply = {"error": {"code": -32603, "message": repr(error)}}
        self.send({"id": message["id"], **reply})


def _spawn(target, *arguments):
    thread = threading.Thread(target=target, args=arguments, daemon=True)
    thread.start()
    return thread
