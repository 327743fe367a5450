"""Reaching the server of a Kafka, NATS or S3 sink, and saying why that failed."""

import os
import re
import ssl
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple, TypeVar

from activities.sinks.base import Settings, invalid, transient
from activities.sinks.network import resolve, tls_for
from kubetempo.config import Egress
from kubetempo.problems import Problem

CONNECT_SECONDS = 5.0
"""To connect and log in. A probe has time to name a hung server, and to try another."""
ANSWER_SECONDS = 30.0
"""How long a server may stay silent after that."""
MAX_ANSWER_BYTES = 2**20
HOST = re.compile(r"[\w.:-]{1,253}", re.ASCII)
_MAX_SERVERS = 100

T = TypeVar("T")


class Server(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def listed(text: str) -> list[str]:
    if text.count(",") >= _MAX_SERVERS:
        raise invalid(f"a sink may name at most {_MAX_SERVERS} servers")
    return [entry.strip() for entry in text.split(",")]


def unreachable(server: str, error: BaseException) -> Problem:
    match error:
        case TimeoutError():
            cause = "did not answer in time"
        case ssl.SSLCertVerificationError():
            cause = f"has a certificate that spec.tls does not trust ({error.verify_message})"
        case ssl.SSLError():
            cause = "failed the TLS handshake"
        case OSError(errno=int(number)) if number > 0:
            cause = f"is unreachable ({os.strerror(number).lower()})"
        case _:
            cause = "broke off the connection, or speaks another protocol"
    return transient(f"{server} {cause}")


def tls_of(settings: Settings, host: str) -> ssl.SSLContext:
    tls = settings.spec.tls
    return tls_for(host, settings.authority, verify=not (tls and tls.insecure_skip_verify))


class Dialler:
    """Servers of which any one will do. One that fails is tried last from then on."""

    def __init__(self, servers: Iterable[Server], egress: Egress) -> None:
        self._servers = list(servers)
        self._egress = egress

    async def dial(self, connect: Callable[[Server, str], Awaitable[T]]) -> T:
        """Call `connect` with each server and each of its checked addresses, until one answers."""
        causes: dict[Server, str] = {}
        for server in self._servers.copy():
            with _noting(causes, server):
                for address in await resolve(server.host, server.port, self._egress):
                    with _noting(causes, server):
                        return await connect(server, address)
            self._servers.remove(server)
            self._servers.append(server)
        raise transient("; ".join(sorted(causes.values())[:3]))


@contextmanager
def _noting(causes: dict[Server, str], server: Server) -> Iterator[None]:
    try:
        yield
    except Problem as problem:
        if problem.reason != "Progressing":  # a refusal would be the same at the next server
            raise
        causes[server] = problem.message
