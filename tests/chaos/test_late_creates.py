"""Creates whose worker has lost its workflow meanwhile, or whose answer is lost."""

import asyncio
from contextlib import asynccontextmanager

from aiohttp import web

from tests.support.proxy import hang_up, proxy_to
from tests.support.syncs import KEEP_TARGET, end
from tests.support.waiting import eventually


async def is_create(request):
    return b'"resourceVersion":"1"' in await request.read()


@asynccontextmanager
async def held_creates(proxy, how_many, land_first=(), lose_answer=()):
    """Gives a function that waits for that many. They are let through when the block ends."""
    held, landed, over = [], [], asyncio.Event()

    async def hold(request, query):
        if over.is_set() or len(held) == how_many or not await is_create(request):
            return None
        name = request.path.rpartition("/")[2]
        held.append(name)
        if name not in land_first:
            await over.wait()
        async with await proxy.forward(request, query) as upstream:
            assert upstream.status == 201
            answer = web.Response(status=201, body=await upstream.read())
        await over.wait()
        landed.append(name)
        return hang_up(request) if name in lose_answer else answer

    proxy.intercept = hold
    yield lambda: eventually(lambda: len(held) == how_many)
    over.set()
    await eventually(lambda: len(landed) == how_many)


async def test_a_copy_that_lands_after_the_clean_up_is_removed(lab, far):
    async with proxy_to(lab.cluster) as proxy:
        await asyncio.gather(
            lab.start("watcher"), lab.start("worker", kubeconfig=lab.through(proxy))
        )
        await far.kubeconfig_secret("self", proxy.kubeconfig(namespace=far.name))
        names = ("expired", "deleted", "moved")
        for name in names:
            await far.create("Secret", name)
        async with held_creates(proxy, 5, land_first=["kept"], lose_answer=["deleted"]) as caught:
            kept, stray = [
                await lab.sync(far, end("moved", "Secret"), end(n, "Secret", "self"), name=n)
                for n in ("kept", "stray")
            ]
            previews = [await lab.share(far, f"Secret/{name}", name=name) for name in names]
            expired, deleted, moved = previews
            await caught()
            await far.has("Secret", "kept")
            for each in (kept, stray, *previews):  # sooner than a freeze, and to the same effect
                await each.workflow.handle.terminate()
            await kept.annotate(KEEP_TARGET)
            await moved.edit(targetNamespace=f"{moved.target}-2")
            await asyncio.gather(stray.delete(), kept.delete(), expired.expire(), deleted.delete())
            await moved.reaches("Ready")
        await far.lacks("Secret", "stray", timeout=15)
        for preview in previews:
            await preview.target.lacks("Secret", preview.name, timeout=15)
        assert await far.get("Secret", "kept")
        assert await lab.cluster.at(f"{moved.target}-2").get("Secret", "moved")
    await lab.cluster.at("kubetempo").delete("Lease", "kubetempo")


async def test_a_target_that_is_edited_before_its_create_is_confirmed_is_ours(lab, far):
    """Unless the edit leaves no trace of the create: then it may as well be somebody else's."""
    edits = {"near": {"j": "x", "k": "x"}, "far": {"k": "x"}, "overwritten": {"j": "x", "k": "x"}}

    async def edit_and_hang_up(request, query):
        if not await is_create(request):
            return None
        (await proxy.forward(request, query)).close()
        name = request.path.rpartition("/")[2]
        await far.patch("ConfigMap", name, data=edits[name])
        return hang_up(request)

    async with proxy_to(lab.cluster) as proxy:
        proxy.intercept = edit_and_hang_up
        await lab.start(kubeconfig=lab.through(proxy))
        await far.kubeconfig_secret("self", proxy.kubeconfig(namespace=far.name))
        await far.create("ConfigMap", "a", data={"j": "1", "k": "1"})
        syncs = [
            await lab.sync(
                far, "a", name if name == "near" else end(name, secret="self"), name=name
            )
            for name in edits
        ]
        for sync in syncs:
            await sync.reaches("Synced")
            await far.has("ConfigMap", sync.name, data={"j": "1", "k": "1"})
            await sync.delete()
    assert [name for name in edits if await far.get("ConfigMap", name)] == ["overwritten"]
