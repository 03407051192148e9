"""Proxies and a TLS server on loopback, which stand for a company's network.

`HOST` is a made-up name that only these proxies resolve, always to loopback. They refuse any other.
"""

import base64
import select
import socket
import socketserver
import ssl
import threading
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

HOST = "service.invalid"


class Authority:
    """A certificate authority of its own. `file` holds its certificate."""

    def __init__(self, folder, name="Company CA"):
        self._folder, self._name = folder, name
        self._key = ec.generate_private_key(ec.SECP256R1())
        self.file = folder / f"{name}.pem"
        signs = x509.KeyUsage(False, False, False, False, False, True, True, False, False)
        extensions = [(x509.BasicConstraints(ca=True, path_length=None), True), (signs, True)]
        self.file.write_bytes(self._issue(name, self._key, extensions, days=1))

    def server_context(self, host=HOST, days=1):
        key = ec.generate_private_key(ec.SECP256R1())
        names = x509.SubjectAlternativeName([x509.DNSName(host)])
        form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
        private = key.private_bytes(*form, serialization.NoEncryption())
        path = self._folder / "server.pem"
        path.write_bytes(private + self._issue(host, key, [(names, False)], days))
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(path)
        return context

    def _issue(self, subject, key, extensions, days):
        now = datetime.now(UTC)
        builder = x509.CertificateBuilder(
            issuer_name=x509.Name.from_rfc4514_string(f"CN={self._name}"),
            subject_name=x509.Name.from_rfc4514_string(f"CN={subject}"),
            public_key=key.public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=now - timedelta(days=2),
            not_valid_after=now + timedelta(days=days),
        )
        own = x509.SubjectKeyIdentifier.from_public_key(key.public_key())
        issuers = x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key())
        for extension, is_critical in [*extensions, (own, False), (issuers, False)]:
            builder = builder.add_extension(extension, is_critical)
        return builder.sign(self._key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)


class _Relay(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), None)
        self.port = self.server_address[1]
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *failure):
        self.shutdown()
        self.server_close()

    def finish_request(self, request, client_address):
        with suppress(OSError):
            self.serve(request)

    def relay(self, client, port, first=b""):
        with socket.create_connection(("127.0.0.1", port)) as server:
            server.sendall(first)
            while True:
                for source in select.select([client, server], [], [])[0]:
                    if not (data := source.recv(1 << 16)):
                        return
                    (server if source is client else client).sendall(data)


class TlsFront(_Relay):
    """Serves the plain server at `url` over TLS. Its own `url` has the name `host`."""

    def __init__(self, url, context, host=HOST):
        super().__init__()
        self._target, self._context = urlsplit(url), context
        self.url = f"https://{host}:{self.port}{self._target.path}"

    def serve(self, client):
        with self._context.wrap_socket(client, server_side=True) as secured:
            self.relay(secured, self._target.port)


class _Proxy(_Relay):
    def __init__(self, login=None):
        """`login` is the "user:password" that it demands."""
        super().__init__()
        self.login, self.hosts = login, []

    def url(self, login=None):
        return f"{self.scheme}://{f'{login}@' if login else ''}127.0.0.1:{self.port}"


class HttpProxy(_Proxy):
    """Tunnels on CONNECT, and forwards a plain request."""

    scheme = "http"

    def serve(self, client):
        head = b""
        while not head.endswith(b"\r\n\r\n"):
            if not (byte := client.recv(1)):
                return
            head += byte
            if not head[:1].isalpha():
                client.sendall(b"HTTP/1.0 400 Bad Request\r\n\r\n")
                return
        method, target, rest = head.decode().split(" ", 2)
        url = urlsplit(f"//{target}" if method == "CONNECT" else target)
        self.hosts.append(url.hostname)
        if self.login and base64.b64encode(self.login.encode()) not in head:
            challenge = b"Proxy-Authenticate: Basic\r\nConnection: close\r\n\r\n"
            client.sendall(b"HTTP/1.0 407 Proxy Authentication Required\r\n" + challenge)
        elif url.hostname != HOST:
            # Some proxies quote the request on their error pages.
            client.sendall(b"HTTP/1.0 403 Forbidden\r\n\r\n" + head)
        elif method == "CONNECT":
            client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            self.relay(client, url.port)
        else:
            path = target.removeprefix(f"http://{url.netloc}")
            self.relay(client, url.port, f"{method} {path} {rest}".encode())


class SocksProxy(_Proxy):
    """Speaks RFC 1928 and RFC 1929, and takes host names only."""

    scheme = "socks5"

    def serve(self, client):
        def read(size):
            if len(data := client.recv(size, socket.MSG_WAITALL)) < size:
                raise ConnectionError
            return data

        def read_counted():
            return read(read(1)[0])

        read(1)
        method = 2 if self.login else 0
        if method not in read_counted():
            client.sendall(b"\x05\xff")
            return
        client.sendall(bytes([5, method]))
        if self.login:
            read(1)
            if b":".join([read_counted(), read_counted()]) != self.login.encode():
                client.sendall(b"\x01\x01")
                return
            client.sendall(b"\x01\x00")
        is_name = read(4)[3] == 3
        self.hosts.append(host := read_counted().decode() if is_name else "an address")
        if host != HOST:
            client.sendall(b"\x05\x04\x00\x01" + bytes(6))
            return
        port = int.from_bytes(read(2))
        client.sendall(b"\x05\x00\x00\x01" + bytes(6))
        self.relay(client, port)
