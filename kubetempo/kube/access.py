"""How to reach and authenticate to one API server."""

import ssl
import tempfile
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from math import inf

Headers = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Access:
    server: str
    tls: ssl.SSLContext
    headers: Headers = field(default=(), repr=False)
    server_name: str | None = None
    proxy: str | None = field(default=None, repr=False)
    expires: float = inf
    """When to authenticate again, in seconds since the epoch."""


Authenticate = Callable[[], Awaitable[Access]]


def impersonation(user: str | None, groups: Sequence[str]) -> Headers:
    as_user = (("Impersonate-User", user),) if user else ()
    return as_user + tuple(("Impersonate-Group", group) for group in groups)


@lru_cache(maxsize=256)
def tls_context(authority: bytes, certificate: bytes, key: bytes, verify: bool) -> ssl.SSLContext:
    """A context from PEM data. It is cached because connections are pooled per context."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if not verify:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    elif authority:
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # as in Go: any given CA is a root
        context.load_verify_locations(cadata=authority.decode("ascii", errors="ignore"))
    else:
        context.load_default_certs()
    if certificate or key:
        with tempfile.NamedTemporaryFile() as pem:  # the ssl module reads keys only from files
            pem.write(certificate + b"\n" + key)
            pem.flush()
            context.load_cert_chain(pem.name, password="")  # never prompt on the terminal
    return context
