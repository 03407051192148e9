"""A token server for Google, Entra ID and AWS STS, with made-up credentials that lead to it."""

import datetime
import ipaddress
import json
import ssl
import threading
from contextlib import suppress
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa

_ASSUMED_ROLE = """<AssumeRoleResponse><AssumeRoleResult><Credentials>
<AccessKeyId>ASIAROLE</AccessKeyId><SecretAccessKey>role-secret</SecretAccessKey>
<SessionToken>{token}</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration>
</Credentials></AssumeRoleResult></AssumeRoleResponse>"""


@cache
def private_key():
    return rsa.generate_private_key(65537, 2048)


def _key_text():
    encoding, form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    return private_key().private_bytes(encoding, form, serialization.NoEncryption()).decode()


def _certificate_text():
    name = x509.Name.from_rfc4514_string("CN=Token server")
    address = x509.IPAddress(ipaddress.ip_address("127.0.0.1"))
    valid = datetime.datetime(2020, 1, 1), datetime.datetime(2999, 1, 1)
    builder = x509.CertificateBuilder(name, name, private_key().public_key(), 1, *valid)
    builder = builder.add_extension(x509.SubjectAlternativeName([address]), critical=False)
    certificate = builder.sign(private_key(), hashes.SHA256())
    return certificate.public_bytes(serialization.Encoding.PEM).decode()


class TokenServer:
    """Issues `token-1`, `token-2` and so on over TLS, with a certificate of its own."""

    def __init__(self, folder):
        self.requests = []
        """The path and the form of each request."""
        self.lifetime = 3600
        self.refusal = None
        self.asked = threading.Event()
        self.stall = None
        self.certificate = folder / "token-server.pem"
        self.certificate.write_text(_certificate_text() + _key_text())
        self._folder = folder

    def __enter__(self):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.certificate)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        self._server.tokens = self
        self.url = f"https://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def service_account(self):
        """The path of a Google key file whose tokens come from here."""
        account = {
            "type": "service_account",
            "project_id": "own-project",
            "client_email": "robot@own-project.example",
            "private_key": _key_text(),
            "token_uri": f"{self.url}/token",
        }
        path = self._folder / "account.json"
        path.write_text(json.dumps(account))
        return str(path)

    def answer(self, path, form):
        self.requests.append((path, form))
        self.asked.set()
        if self.stall:
            self.stall.wait()
        token = f"token-{len(self.requests)}"
        if self.refusal:
            return 400, json.dumps({"error": "invalid_grant", "error_description": self.refusal})
        if form.get("Action") == "AssumeRole":
            return 200, _ASSUMED_ROLE.format(token=token)
        return 200, json.dumps({"access_token": token, "expires_in": self.lifetime})


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        status, text = self.server.tokens.answer(self.path, dict(parse_qsl(body)))
        with suppress(OSError):  # The client cancelled.
            self.send_response(status)
            self.send_header("Content-Type", "application/json" if text[0] == "{" else "text/xml")
            self.send_header("Content-Length", str(len(text)))
            self.end_headers()
            self.wfile.write(text.encode())
