"""What the shell offers on Tab. It is silent about whatever goes wrong."""

import asyncio
import re
from collections.abc import Awaitable, Callable

from kubetempo.api.objects import NAMESPACE, name_of
from kubetempo.kube.client import Selection
from kubetempo.problems import Problem
from workers.commands.session import Session

_SECONDS = 3
_PLAIN = re.compile(r"[-\w./~:]+", re.ASCII)  # the name of a Role may hold anything


def offer(session: Session, lookup: Callable[[Session], Awaitable[list[str]]]) -> list[str]:
    async def look() -> list[str]:
        async with session.stack, asyncio.timeout(_SECONDS):
            return await lookup(session)

    try:
        return list(filter(_PLAIN.fullmatch, asyncio.run(look())))
    except (Problem, TimeoutError):
        return []


async def namespaces(session: Session) -> list[str]:
    home = await session.home()
    listed = Selection(home, await home.discovery.resolve(NAMESPACE), metadata_only=True)
    return [name_of(namespace) async for namespace in listed.items()]
