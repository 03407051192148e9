"""The one set of trusted certificates, and advice for a server that it does not vouch for."""

import os
import ssl
from functools import cache

from kodine.errors import NetworkError

# OpenSSL's codes come first. Then come those of Windows and macOS, which check for themselves.
_OUT_OF_DATE = (9, 10, 0x800B0101, -67818, -67819)
_WRONG_NAME = (62, 64, 0x800B010F, -67602)

_MEND_FILE = "Set it to a PEM file of certificates, or unset it."


def tls_context() -> ssl.SSLContext:
    """Trusts what SSL_CERT_FILE and SSL_CERT_DIR name, or else the system's store.

    The first call reads files for some 50 ms. Raises NetworkError if a variable cannot be used.
    """
    if error := missing_certificates():
        raise error
    return _load(os.environ.get("SSL_CERT_FILE", ""), os.environ.get("SSL_CERT_DIR", ""))


def unused_tls_context() -> ssl.SSLContext:
    """A context that trusts nobody and reads no file, for a client that makes no TLS connection."""
    return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def missing_certificates() -> NetworkError | None:
    """What is wrong if the variables name nothing that exists. It reads no file."""
    file, folders = os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR")
    if file and not os.path.exists(file):
        return NetworkError(f"SSL_CERT_FILE names {file}, which does not exist", _MEND_FILE)
    if folders and not file and not any(map(os.path.isdir, folders.split(os.pathsep))):
        return NetworkError(
            f"SSL_CERT_DIR names {folders}, which is not a folder",
            "Set it to a folder of certificates, or unset it.",
        )
    return None


def explain_certificate(error: ssl.SSLCertVerificationError) -> NetworkError:
    """Says why a certificate was refused, with the next step for that reason."""
    code = getattr(error, "verify_code", None)
    reason = getattr(error, "verify_message", None) or str(error)
    if code in _OUT_OF_DATE:
        advice = "Check this machine's clock, or have the certificate renewed."
    elif code in _WRONG_NAME:
        advice = "Use the host name that the certificate was issued for."
    elif os.environ.get("SSL_CERT_FILE"):
        advice = "If you trust its issuer, add that certificate to the file in SSL_CERT_FILE."
    elif os.environ.get("SSL_CERT_DIR"):
        advice = (
            "If you trust its issuer, add that certificate to the folder in SSL_CERT_DIR, "
            "and run `openssl rehash` on the folder."
        )
    else:
        advice = (
            "If you trust its issuer, such as your company, add that certificate to the "
            "system's store, or name a PEM file that holds it in SSL_CERT_FILE."
        )
    return NetworkError(f"the certificate is not trusted: {reason.rstrip('.')}", advice)


@cache
def _load(file: str, folders: str) -> ssl.SSLContext:
    if not file and not folders:
        import httpx2

        return httpx2.create_ssl_context()
    try:
        # httpx2 would ignore the folders whenever there is a file.
        return ssl.create_default_context(cafile=file or None, capath=folders or None)
    except OSError as error:
        is_malformed = isinstance(error, ssl.SSLError)
        problem = "holds no PEM certificate" if is_malformed else "cannot be read"
        raise NetworkError(f"SSL_CERT_FILE names {file}, which {problem}", _MEND_FILE) from None
