"""Dials only where a tenant's sink may lead."""

import asyncio
import socket
import ssl
from typing import Any

from activities.sinks.base import invalid, transient
from kubetempo.config import Egress
from kubetempo.kube.access import new_tls_context
from kubetempo.rules.egress import check_address, check_host


async def resolve(host: str, port: int, egress: Egress) -> list[str]:
    """The addresses of a host, all checked. Dial these: the name could lead elsewhere next time."""
    check_host(host, egress)
    try:
        found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, ValueError):
        raise transient(f"the name {host} does not resolve") from None
    addresses = list(dict.fromkeys(str(address[0]) for *_, address in found))
    for address in addresses:
        check_address(address, egress)
    return addresses


def tls_for(
    host: str, authority: bytes, *, verify: bool = True, certificate: bytes = b"", key: bytes = b""
) -> ssl.SSLContext:
    """A context that asks for `host` and checks that name, whichever address is dialled."""
    try:
        context = new_tls_context(authority, certificate, key, verify)
    except (ssl.SSLError, ValueError):
        raise invalid("a certificate or key is not valid PEM") from None
    wrap = context.wrap_bio

    def wrap_for_host(incoming: Any, outgoing: Any, *_: Any, **__: Any) -> ssl.SSLObject:
        return wrap(incoming, outgoing, server_hostname=host)

    context.wrap_bio = wrap_for_host  # type: ignore[method-assign]
    return context
