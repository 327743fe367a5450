"""The admin server: /live, /ready and /metrics."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

import structlog
from aiohttp import web
from prometheus_client.aiohttp import make_aiohttp_handler

from kubetempo.problems import Problem

log = structlog.get_logger(__name__)


@asynccontextmanager
async def serve_admin(address: str, is_ready: Callable[[], bool]) -> AsyncIterator[None]:
    host, _, port = address.strip().rpartition(":")
    if not port.isdecimal() or int(port) > 65535:
        raise Problem("InvalidConfiguration", f"--admin-addr {address!r} is not HOST:PORT")

    async def live(_: web.Request) -> web.Response:
        return web.Response(text="alive\n")

    async def ready(_: web.Request) -> web.Response:
        return (
            web.Response(text="ready\n")
            if is_ready()
            else web.Response(status=503, text="not ready\n")
        )

    app = web.Application()
    app.router.add_get("/live", live)
    app.router.add_get("/ready", ready)
    app.router.add_get("/metrics", make_aiohttp_handler())
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host.strip("[]") or None, int(port)).start()
        except OSError as error:
            message = f"cannot listen on {address} ({error.strerror}). Choose another --admin-addr"
            raise Problem("InvalidConfiguration", message) from None
        log.info("serving /live, /ready and /metrics", address=address)
        yield
    finally:
        await runner.cleanup()
