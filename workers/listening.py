"""Serves an aiohttp application for the length of a block."""

import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web

from kubetempo.problems import Problem


@asynccontextmanager
async def listening(
    app: web.Application, address: str, setting: str, tls: ssl.SSLContext | None = None
) -> AsyncIterator[None]:
    """`setting` is where the user gave the address."""
    host, _, port = address.strip().rpartition(":")
    if not port.isdecimal() or int(port) > 65535:
        raise Problem("InvalidConfiguration", f"{setting} {address!r} is not HOST:PORT")
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1, handler_cancellation=True)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host.strip("[]") or None, int(port), ssl_context=tls).start()
        except OSError as error:
            message = f"cannot listen on {address} ({error.strerror}). Choose another {setting}"
            raise Problem("InvalidConfiguration", message) from None
        yield
    finally:
        await runner.cleanup()
