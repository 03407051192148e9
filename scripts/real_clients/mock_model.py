"""A model server on loopback whose replies a scenario chooses, one request at a time."""

import json
import queue
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from model_formats import reply_to


class MockModel(ThreadingHTTPServer):
    """Puts each request of the conversation on `requests`, and answers it from `replies`.

    A reply is a ToolCall, or None to end the turn. Every request is also appended to `log`.
    """

    def __init__(self, log):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.log = log
        self.requests = queue.Queue()
        self.replies = queue.Queue()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        path = self.path.partition("?")[0]
        with self.server.log.open("a") as log:
            log.write(json.dumps({"path": path, "body": body}) + "\n")
        events = reply_to(path, body, None)
        if events is None:
            self.send_error(404)
            return
        # A request without tools is for a title or the like. Codex has its tools in its messages.
        if body.get("tools") or path.endswith("/responses"):
            self.server.requests.put(body)
            events = reply_to(path, body, self.server.replies.get())
        self._stream(events, ends_with_mark=path.endswith("/chat/completions"))

    def _stream(self, events, ends_with_mark):
        text = ""
        for event in events:
            if "type" in event:
                text += f"event: {event['type']}\n"
            text += f"data: {json.dumps(event)}\n\n"
        if ends_with_mark:
            text += "data: [DONE]\n\n"
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *arguments):
        """The log of requests is enough."""
