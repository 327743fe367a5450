"""The HTTP read API: inventories' rows from memory, for callers whom RBAC lets read them."""

import asyncio
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import structlog
from aiohttp import web

from kubetempo.collecting.collector import Collector
from kubetempo.config import ReadApi
from kubetempo.kube.client import Client
from kubetempo.problems import Problem
from workers.listening import listening
from workers.readapi.routes import Routes

log = structlog.get_logger(__name__)

_REREAD_SECONDS = 60  # certificates are renewed in place


@asynccontextmanager
async def serve_inventories(
    settings: ReadApi, home: Client, collector: Collector
) -> AsyncIterator[None]:
    app = web.Application()
    app.add_routes(Routes(home, collector).table())
    tls = None
    if settings.certificate_file:
        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        _load_certificate(tls, settings)
    async with listening(app, settings.address, "inventories.readApi.address", tls):
        log.info("serving the read API", address=settings.address, tls=bool(tls))
        renewing = asyncio.create_task(_renew(tls, settings))
        try:
            yield
        finally:
            renewing.cancel()


async def _renew(tls: ssl.SSLContext | None, settings: ReadApi) -> None:
    while tls:
        await asyncio.sleep(_REREAD_SECONDS)
        with suppress(Problem):  # half written. A trial first, as a failed load spoils a context
            _load_certificate(ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), settings)
            _load_certificate(tls, settings)


def _load_certificate(tls: ssl.SSLContext, settings: ReadApi) -> None:
    try:
        tls.load_cert_chain(str(settings.certificate_file), settings.key_file, password="")
    except OSError as error:
        cause = "not a PEM certificate and its key" if isinstance(error, ssl.SSLError) else error
        message = f"inventories.readApi: cannot use {settings.certificate_file}: {cause}"
        raise Problem("InvalidConfiguration", message) from None
