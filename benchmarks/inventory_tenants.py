"""Many small inventories, each with its own namespace, target and sink, and one Postgres."""

from collections.abc import AsyncIterator, Awaitable
from contextlib import AsyncExitStack
from dataclasses import replace

from benchmarks.contenders import KUBETEMPO, in_turns
from benchmarks.inventory_shops import Shop, new_round, open_shops, time_until
from benchmarks.peers import KOLLECT, Programs, given
from benchmarks.results import Row
from kubetempo.concurrency import for_each

_TEAMS = [f"team-{n}" for n in range(200)]
_ROWS = 10
_CONNECTIONS = "SELECT count(*) - 1 FROM pg_stat_activity WHERE backend_type = 'client backend'"


async def many_small(programs: Programs) -> AsyncIterator[Row]:
    async with AsyncExitStack() as stack:
        shops = await stack.enter_async_context(open_shops([KUBETEMPO, *given(programs, KOLLECT)]))
        for shop in shops:
            await _prepare(shop)
            await stack.enter_async_context(shop.running())
        peaks = {shop.name: 0 for shop in shops}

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

        created = await in_turns(shops, 1, create, _settle)
        yield Row(f"{len(_TEAMS)} inventories of {_ROWS} rows, created to exported", created)
        edited = await in_turns(shops, 5, edit, _settle)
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


async def _settle(shop: Shop) -> None:
    await shop.bench.settle()
