"""How to reach and authenticate to one API server."""

import ssl
import tempfile
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from math import inf
from weakref import WeakValueDictionary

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


_contexts: WeakValueDictionary[tuple[bytes, bytes, bytes, bool], ssl.SSLContext]
_contexts = WeakValueDictionary()


def tls_context(authority: bytes, certificate: bytes, key: bytes, verify: bool) -> ssl.SSLContext:
    """Shared for as long as it is in use, because connections are pooled per context."""
    given = (authority, certificate, key, verify)
    return _contexts.get(given) or _contexts.setdefault(given, new_tls_context(*given))


def new_tls_context(
    authority: bytes, certificate: bytes, key: bytes, verify: bool
) -> ssl.SSLContext:
    """A context from PEM data."""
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
