"""One connection to one Kafka broker.

aiokafka's producer dials whatever a cluster advertises, lets the broker create topics, and goes on
sending after a cancellation. So only its wire protocol is used.
"""

import asyncio
import logging
import ssl
from dataclasses import dataclass
from typing import Any

from aiokafka import errors
from aiokafka.conn import AIOKafkaConnection, ScramAuthenticator

from activities.sinks import servers
from activities.sinks.base import terminal
from activities.sinks.servers import Server, unreachable
from kubetempo.problems import Problem

_MAX_SCRAM_ITERATIONS = 16_384  # Kafka's own limit

logging.getLogger("aiokafka.conn").disabled = True  # it logs requests: credentials and rows


@dataclass(frozen=True, repr=False)
class Login:
    mechanism: str
    username: str
    password: str


class Connection:
    def __init__(
        self, server: Server, address: str, tls: ssl.SSLContext | None, login: Login | None
    ) -> None:
        self.server = server
        self._login = login
        self._advice = (
            "" if tls and login else ". If it needs TLS or a login, set spec.tls or a secretRef"
        )
        self._transport: asyncio.WriteTransport | None = None
        self._wire = _Wire(
            address,
            server.port,
            client_id="kubetempo",
            request_timeout_ms=servers.ANSWER_SECONDS * 1000,
            ssl_context=tls,
            security_protocol=("SASL_" if login else "") + ("SSL" if tls else "PLAINTEXT"),
            sasl_mechanism=login and login.mechanism,
            sasl_plain_username=login and login.username,
            sasl_plain_password=login and login.password,
        )

    async def open(self) -> None:
        try:
            async with asyncio.timeout(servers.CONNECT_SECONDS):
                _, writer = await self._wire.connect()
        except Exception as error:  # a server that is not Kafka can trip the parser anywhere
            raise self._explain(error) from None
        self._transport = writer.transport

    async def ask(self, request: Any) -> Any:
        try:
            return await self._wire.send(request)
        except Exception as error:
            raise self._explain(error) from None

    def close(self) -> None:
        if self._transport:
            self._transport.abort()  # closing would wait for a hung broker to take what is unsent
        self._wire.close()

    def _explain(self, error: Exception) -> Problem:
        broker = f"the Kafka broker {self.server}"
        match error:
            case Problem():
                return error
            case errors.SaslAuthenticationFailed():
                return terminal(f"{broker} refused the username, password or mechanism")
            case errors.UnsupportedSaslMechanismError() if self._login:
                return terminal(
                    f"{broker} does not offer {self._login.mechanism}. "
                    "Name one that it offers in the Secret's key mechanism"
                )
            case errors.IllegalSaslStateError():
                return terminal(f"{broker} takes no login on this port. Remove the secretRef")
        problem = unreachable(broker, error)
        if isinstance(error, errors.KafkaConnectionError):  # Kafka hangs up without a word
            return Problem(problem.reason, problem.message + self._advice)
        return problem


class _Wire(AIOKafkaConnection):  # type: ignore[misc]
    """A tenant chooses the server, so it may not choose how much memory or time we spend."""

    def _create_reader_task(self) -> Any:
        read = self._reader.readexactly

        async def read_bounded(size: int) -> Any:
            if size > servers.MAX_ANSWER_BYTES:
                raise EOFError
            return await read(size)

        self._reader.readexactly = read_bounded
        return super()._create_reader_task()

    def authenticator_scram(self) -> ScramAuthenticator:
        scram = super().authenticator_scram()
        derive = scram.create_salted_password

        def derive_bounded(salt: bytes, iterations: int) -> None:
            if iterations > _MAX_SCRAM_ITERATIONS:
                raise terminal(f"a Kafka broker asks for {iterations:,} SCRAM iterations: too many")
            derive(salt, iterations)

        scram.create_salted_password = derive_bounded
        return scram
