"""Many small inventories, each with its own namespace, target and sink, and one Postgres."""

import asyncio
from collections.abc import AsyncIterator, Awaitable
from contextlib import AsyncExitStack
from dataclasses import replace

from benchmarks.bench import cpu_seconds, until
from benchmarks.contenders import KUBETEMPO, Entrant, in_turns
from benchmarks.inventory_shops import Shop, new_round, open_shops, time_until
from benchmarks.peers import KOLLECT, Programs, given
from benchmarks.results import Row
from kubetempo.concurrency import for_each

_TEAMS = [f"team-{n}" for n in range(150)]  # Kollect's start grows with the cube of this
_ROWS = 10
_CONNECTIONS = "SELECT count(*) - 1 FROM pg_stat_activity WHERE backend_type = 'client backend'"


async def many_small(programs: Programs) -> AsyncIterator[Row]:
    async with AsyncExitStack() as stack:
        shops = await stack.enter_async_context(open_shops([KUBETEMPO, *given(programs, KOLLECT)]))
        for shop in shops:
            await _prepare(shop)
        entrants = {shop.name: await stack.enter_async_context(shop.running()) for shop in shops}
        peaks = dict.fromkeys(entrants, 0)

        async def rest(shop: Shop) -> None:
            await _cool_down(entrants[shop.name])

        async def time(shop: Shop, change: Awaitable[None], rows: int, round_: str | None) -> float:
            async def is_done() -> bool:
                peaks[shop.name] = max(peaks[shop.name], await shop.sql.fetchval(_CONNECTIONS))
                return await shop.rows(round_) == rows

            return await time_until(change, is_done, every=0.05)

        async def create(shop: Shop) -> float:
            return await time(shop, _declare(shop), len(_TEAMS) * _ROWS, None)

        async def edit(shop: Shop) -> float:
            round_ = new_round()
            edits = for_each(_TEAMS, lambda team: shop.edit(team, 0, round_))
            return await time(shop, edits, len(_TEAMS), round_)

        created = await in_turns(shops, 1, create, rest)
        yield Row(f"{len(_TEAMS)} inventories of {_ROWS} rows, created to exported", created)
        edited = await in_turns(shops, 5, edit, rest)
        noted = {n: replace(f, note=f"up to {peaks[n]} connections") for n, f in edited.items()}
        yield Row("One change in each of them at once", noted)


async def _prepare(shop: Shop) -> None:
    async def prepare(team: str) -> None:
        await shop.prepare(team)
        await shop.stock(team, range(_ROWS))

    await for_each(_TEAMS, prepare, lanes=4)


async def _declare(shop: Shop) -> None:
    async def declare(team: str) -> None:
        await shop.add_database(team)
        await shop.add_target(team)
        await shop.add_inventory(team, databaseSinkRefs=["db"])

    await for_each(_TEAMS, declare)


async def _cool_down(entrant: Entrant) -> None:
    """Not until it is silent: Kollect writes each inventory's status twice a minute."""

    async def is_cool() -> bool:
        before = cpu_seconds(entrant.process)
        await asyncio.sleep(1)
        return cpu_seconds(entrant.process) - before < 0.1

    await until(is_cool)
