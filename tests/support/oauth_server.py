"""An MCP server on loopback that is its own authorization server, and checks what it is sent."""

import base64
import hashlib
import json
import secrets
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

TOOLS = [
    {"name": name, "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}}
    for name in ("whoami", "admin", "blurt")
]


class Protected(ThreadingHTTPServer):
    """A refresh token works once. `clients` holds each client's secret and redirect address."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.origin}/mcp"
        self.clients, self.codes, self.access, self.refresh = {}, {}, {}, {}
        self.issued, self.grants, self.bearers = [], [], {}
        self.lifetime, self.registers = 3600, True
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *failure):
        self.shutdown()
        self.server_close()

    def approve(self, page):
        """What a person who says yes at `page` is redirected to."""
        asked = dict(parse_qsl(urlsplit(page).query))
        assert asked["redirect_uri"] == self.clients[asked["client_id"]][1]
        assert (asked["resource"], asked["code_challenge_method"]) == (self.url, "S256")
        self.codes[code := secrets.token_hex()] = asked
        return f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}"

    def metadata(self):
        names = ("authorization", "token", "revocation", *["registration"] * self.registers)
        endpoints = {f"{name}_endpoint": f"{self.origin}/{name}" for name in names}
        return {"issuer": self.origin, "code_challenge_methods_supported": ["S256"], **endpoints}

    def token(self, form):
        client = self.clients.get(form.get("client_id"))
        if client is None or form.get("client_secret") != client[0]:
            return 401, {"error": "invalid_client"}
        self.grants.append(form["grant_type"])
        if form["grant_type"] == "refresh_token":
            asked = self.refresh.pop(form["refresh_token"], None)
        else:
            asked = self.codes.pop(form["code"])
            digest = hashlib.sha256(form["code_verifier"].encode()).digest()
            assert base64.urlsafe_b64encode(digest).decode().rstrip("=") == asked["code_challenge"]
        if asked is None:
            return 400, {"error": "invalid_grant"}
        assert form["resource"] == self.url
        access, refresh = secrets.token_hex(), secrets.token_hex()
        self.access[access] = self.refresh[refresh] = asked
        self.issued += [access, refresh]
        tokens = {"access_token": access, "refresh_token": refresh, "token_type": "Bearer"}
        return 200, tokens | {"expires_in": self.lifetime}


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_GET(self):
        server = self.server
        if self.path == "/about":
            about = {"resource": server.url, "authorization_servers": [server.origin]}
            self.reply(200, about | {"scopes_supported": ["read"]})
        elif self.path == "/.well-known/oauth-authorization-server":
            self.reply(200, server.metadata())
        else:
            self.reply(405, {})

    def do_POST(self):
        server, body = self.server, self.rfile.read(int(self.headers["Content-Length"])).decode()
        if self.path == "/registration":
            asked = json.loads(body)
            server.clients[client := secrets.token_hex()] = (None, asked["redirect_uris"][0])
            self.reply(201, asked | {"client_id": client, "token_endpoint_auth_method": "none"})
        elif self.path == "/token":
            self.reply(*server.token(dict(parse_qsl(body))))
        elif self.path == "/revocation":
            server.refresh.pop(dict(parse_qsl(body))["token"], None)
            self.reply(200, {})
        else:
            self.serve_mcp(json.loads(body))

    def serve_mcp(self, message):
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        self.server.bearers.setdefault(self.path, set()).add(token)
        tool = message.get("params", {}).get("name")
        if (asked := self.server.access.get(token)) is None:
            return self.reply(401, {}, f'resource_metadata="{self.server.origin}/about"')
        if tool == "admin" and "admin" not in asked["scope"]:
            return self.reply(403, {}, 'error="insufficient_scope", scope="admin"')
        if "id" not in message:
            return self.reply(202, {})
        about = {"serverInfo": {"name": "far", "version": "1"}, "capabilities": {"tools": {}}}
        said = f"Bad token {token}" if tool == "blurt" else f"scope {asked['scope']}"
        result = {
            "initialize": about | {"protocolVersion": "2025-06-18"},
            "tools/list": {"tools": TOOLS},
            "tools/call": {"content": [{"type": "text", "text": said}], "isError": tool == "blurt"},
        }.get(message["method"])
        answer = {"result": result} if result else {"error": {"code": -32601, "message": "No"}}
        return self.reply(200, {"jsonrpc": "2.0", "id": message["id"], **answer})

    def reply(self, status, value, challenge=None):
        body = json.dumps(value).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        if challenge:
            self.send_header("WWW-Authenticate", f"Bearer {challenge}")
        self.end_headers()
        self.wfile.write(body)
