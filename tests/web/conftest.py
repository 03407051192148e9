import os
import threading
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from support.command import configure


class Site:
    """A web server on loopback. A body is bytes, text, or an iterator of chunks."""

    def __init__(self, stack):
        self.pages, self.requests = {}, []
        server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), _Handler))
        server.site, self.url = self, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        stack.callback(server.shutdown)

    def serve(self, path, body="", content_type="text/html", status=200, **headers):
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        self.pages[path] = status, {"Content-Type": content_type, **named}, body
        return self.url + path


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        self.server.site.requests.append((self.path, self.headers))
        status, headers, body = self.server.site.pages.get(self.path.split("?")[0], (404, {}, ""))
        body = body.encode() if isinstance(body, str) else body
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.writelines([body] if isinstance(body, bytes) else body)


@pytest.fixture
def new_site(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with ExitStack() as stack:
        yield lambda: Site(stack)


@pytest.fixture
def site(new_site):
    """One that the rules let fetch_page reach."""
    site = new_site()
    configure({"permission": {"webfetch": {f"{site.url}/*": "allow"}}})
    return site
