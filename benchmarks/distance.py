"""A proxy on loopback that makes a server seem far away."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing

from yarl import URL

from workers.local.processes import LOOPBACK, free_port


@asynccontextmanager
async def at_a_distance(server: str, round_trip: float) -> AsyncIterator[str]:
    """Gives the URL to use for `server`. A new connection costs a round trip too, as TCP's does."""
    url, port = URL(server), free_port()

    async def relay(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
        # A queue, since timers that are due together may fire in any order.
        under_way: asyncio.Queue[bytes] = asyncio.Queue()

        def deliver() -> None:
            if (chunk := under_way.get_nowait()) and not sink.is_closing():
                sink.write(chunk)
            else:
                sink.close()

        chunk = b"?"
        while chunk:
            try:
                chunk = await source.read(2**20)
            except OSError:
                chunk = b""
            under_way.put_nowait(chunk)
            asyncio.get_running_loop().call_later(round_trip / 2, deliver)

    async def serve(near_in: asyncio.StreamReader, near_out: asyncio.StreamWriter) -> None:
        await asyncio.sleep(round_trip)
        far_in, far_out = await asyncio.open_connection(url.host, url.port)
        await asyncio.gather(relay(near_in, far_out), relay(far_in, near_out))

    with closing(await asyncio.start_server(serve, LOOPBACK, port)):
        yield str(url.with_port(port))
