"""Loopback servers that misbehave in front of, or in place of, a real API server."""

import asyncio
from contextlib import asynccontextmanager, suppress

import aiohttp
from aiohttp import web

from workers.local.processes import LOOPBACK, free_port


class Proxy:
    """Forwards plain HTTP to a real API server."""

    def __init__(self, cluster, session, port):
        self.url = f"http://{LOOPBACK}:{port}"
        self.intercept = None
        """An async function of the request and its query. It may edit the query, or answer."""
        self._cluster = cluster
        self._session = session
        self._open = set()

    def kubeconfig(self, token=None, namespace="default"):
        local = self._cluster.local
        kubeconfig = local.kubeconfig_for(token or local.admin_token, namespace)
        kubeconfig["clusters"][0]["cluster"] = {"server": self.url}
        return kubeconfig

    def stall_open_responses(self):
        """They stay open for ever and carry no more data. New requests are served."""
        self._open = set()

    def reset_open_responses(self):
        for transport in filter(None, self._open):
            transport.abort()

    async def handle(self, request):
        query = dict(request.query)
        try:
            if self.intercept and (answer := await self.intercept(request, query)) is not None:
                return answer
            return await self._relay(request, query)
        except (aiohttp.ClientError, ConnectionError):
            return hang_up(request)

    async def forward(self, request, query):
        """The API server's response, of which the client gets nothing."""
        tls = (await self._cluster.admin.transport.access()).tls
        headers = [
            (k, v) for k, v in request.headers.items() if k not in ("Host", "Content-Length")
        ]
        return await self._session.request(
            request.method,
            self._cluster.local.server + request.path,
            params=query,
            data=await request.read() or None,
            headers=headers,
            ssl=tls,
        )

    async def _relay(self, request, query):
        transport = request.transport
        self._open.add(transport)
        async with await self.forward(request, query) as upstream:
            response = web.StreamResponse(status=upstream.status)
            with suppress(ConnectionError):
                await response.prepare(request)
                async for chunk in upstream.content.iter_any():
                    if transport not in self._open:
                        break
                    await response.write(chunk)
            if transport not in self._open:
                await asyncio.Future()
        self._open.discard(transport)
        return response


def hang_up(request):
    if request.transport:
        request.transport.abort()
    return web.Response()


@asynccontextmanager
async def http_server(handler, port):
    server = web.Server(handler, handler_cancellation=True, access_log=None)
    runner = web.ServerRunner(server, shutdown_timeout=0.05)
    await runner.setup()
    await web.TCPSite(runner, LOOPBACK, port).start()
    try:
        yield
    finally:
        await runner.cleanup()


@asynccontextmanager
async def proxy_to(cluster, port=None):
    port = port or free_port()
    session = aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0), skip_auto_headers=["Accept-Encoding"]
    )
    proxy = Proxy(cluster, session, port)
    async with session, http_server(proxy.handle, port):
        yield proxy
