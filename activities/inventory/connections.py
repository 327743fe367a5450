"""One sink object for each sink resource, made again whenever the resource or a Secret changes."""

import asyncio
from base64 import b64decode
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from activities.sinks import sink_class
from activities.sinks.base import Settings, Sink, invalid
from kubetempo.api.kollect.sinks import SinkResource
from kubetempo.api.objects import SECRET, Object, version_of
from kubetempo.context import Context
from kubetempo.contract import Hint, Key, hint
from kubetempo.problems import Blocked
from kubetempo.rules import grants
from kubetempo.rules.inventory.references import secret_address, secrets_of
from kubetempo.rules.inventory.rows import Snapshot
from kubetempo.rules.inventory.unsupported import check_supported

_CA_KEYS = ("ca.crt", "ca.pem", "tls.crt")

_Secrets = dict[tuple[str, str], Object]


@dataclass
class Connection:
    sink: Sink
    version: str
    holds: dict[Key, Snapshot | None] = field(default_factory=dict)
    """What the sink has of each inventory. `None` while an export is unfinished, or has failed."""
    users: int = 0


class Connections:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._classes: dict[str, type[Sink]] = {}
        self._open: dict[Key, Connection] = {}

    @asynccontextmanager
    async def use(self, resource: SinkResource, seen: list[Hint]) -> AsyncIterator[Connection]:
        """Reads the Secrets afresh, so that a rotation or a withdrawn grant counts at once."""
        check_supported(resource)
        secrets = {at: await self._read(resource, *at, seen) for at in sorted(secrets_of(resource))}
        if resource.spec.type not in self._classes:  # an import takes some tenths of a second
            self._classes[resource.spec.type] = await asyncio.to_thread(
                sink_class, resource.spec.type
            )
        metadata = resource.metadata
        version = "/".join(
            [metadata.uid, str(metadata.generation), *map(version_of, secrets.values())]
        )
        replaced = self._open.get(resource.key)
        if replaced and replaced.version == version:
            connection, replaced = replaced, None
        else:
            connection = self._open[resource.key] = Connection(
                self._make(resource, secrets), version
            )
        connection.users += 1
        try:
            await self._close_if_idle(replaced)
            yield connection
        finally:
            connection.users -= 1
            if self._open.get(resource.key) is not connection:
                await self._close_if_idle(connection)

    async def forget_sink(self, sink: Key) -> None:
        await self._close_if_idle(self._open.pop(sink, None))

    def forget_inventory(self, inventory: Key, but_for: set[Key]) -> None:
        for sink in self._open.keys() - but_for:
            self._open[sink].holds.pop(inventory, None)

    async def aclose(self) -> None:
        await asyncio.gather(*map(self.forget_sink, list(self._open)))

    async def _close_if_idle(self, connection: Connection | None) -> None:
        if connection and not connection.users:
            await connection.sink.close()

    async def _read(
        self, resource: SinkResource, namespace: str, name: str, seen: list[Hint]
    ) -> Object:
        context, reader = self._context, resource.metadata.namespace
        place = await context.home.place(SECRET, namespace, name)
        if secret := await place.get():
            seen.append(hint(f"secret {namespace}/{name}", version_of(secret)))
        try:
            where = {"metadata": {"name": namespace}}
            grants.check_read(reader, where, "secrets", name, secret, context.config)
        except Blocked as refusal:
            raise Blocked("SecretResolveFailed", f"{place}: {refusal.message}") from None
        if secret is None:
            raise Blocked("SecretResolveFailed", f"{place} does not exist")
        return secret

    def _make(self, resource: SinkResource, secrets: _Secrets) -> Sink:
        spec, tls = resource.spec, resource.spec.tls
        secret, authority = {}, b""
        if spec.credentials:
            secret = _data(secrets[secret_address(resource, spec.credentials)])
        if tls and tls.ca_bundle:
            authority = b64decode(tls.ca_bundle)
        elif tls and tls.ca_secret_ref:
            data = _data(secrets[secret_address(resource, tls.ca_secret_ref)])
            if not (authority := b"\n".join(data[key] for key in _CA_KEYS if data.get(key))):
                raise invalid(f"the Secret of spec.tls has none of the keys {', '.join(_CA_KEYS)}")
        egress = self._context.config.egress
        return self._classes[spec.type](
            Settings(resource.metadata.name, spec, egress, secret, authority)
        )


def _data(secret: Object) -> dict[str, bytes]:
    return {key: b64decode(value or "") for key, value in (secret.get("data") or {}).items()}
