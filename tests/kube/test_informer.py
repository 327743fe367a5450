"""List and watch through a proxy that breaks things."""

import asyncio
from contextlib import asynccontextmanager

import yaml
from aiohttp import web

from kubetempo.kube.client import Selection
from kubetempo.kube.home import HomeOptions, connect_home
from kubetempo.kube.informer import Informer, Scope
from tests.support.cluster import kind
from tests.support.proxy import proxy_to
from tests.support.waiting import eventually


class Mirror:
    def __init__(self):
        self.specs = {}
        self.changes = []
        self.problems = []

    def changed(self, change):
        self.changes.append(change.name)
        if change.obj:
            self.specs[change.name] = change.obj["spec"]
        else:
            del self.specs[change.name]

    def health_changed(self, problem):
        self.problems.append(problem and problem.reason)


@asynccontextmanager
async def mirrored(namespace, folder):
    async with proxy_to(namespace.cluster) as proxy:
        (folder / "kubeconfig").write_text(yaml.safe_dump(proxy.kubeconfig()))
        async with connect_home(HomeOptions(folder / "kubeconfig")) as client:
            mirror, scope = (
                Mirror(),
                Scope(client, kind("Widget"), namespace.name, metadata_only=False),
            )
            running = asyncio.create_task(Informer(scope, mirror, watch_seconds=30).run())
            await eventually(lambda: mirror.problems == [None])
            yield proxy, mirror
            running.cancel()


async def test_after_a_410_exactly_what_was_missed_is_reported(far, tmp_path):
    for name in ("same", "edited", "deleted"):
        await far.create("Widget", name, spec={"n": 1})
    async with mirrored(far, tmp_path) as (proxy, mirror):
        listed, expired = False, []

        async def expire_until_relisted(_, query):
            nonlocal listed
            listed = listed or "watch" not in query
            if not listed:
                expired.append(query["resourceVersion"])
                query["resourceVersion"] = "1"  # the real server answers that with 410

        async def outage(request, _):
            request.transport.abort()
            return web.Response()

        proxy.intercept = outage
        proxy.reset_open_responses()
        await eventually(lambda: len(mirror.problems) > 1)
        mirror.changes.clear()
        await far.patch("Widget", "edited", spec={"n": 2})
        await far.delete("Widget", "deleted")
        await far.create("Widget", "new", spec={"n": 1})
        assert "deleted" in mirror.specs, "a failed request is no sign of absence"

        proxy.intercept = expire_until_relisted
        await eventually(lambda: "deleted" in mirror.changes)
        assert expired
        assert mirror.specs == {"same": {"n": 1}, "edited": {"n": 2}, "new": {"n": 1}}
        assert sorted(mirror.changes) == ["deleted", "edited", "new"]


async def test_an_event_of_six_megabytes_arrives(far):
    resource = await far.cluster.admin.discovery.resolve(kind("ConfigMap"))
    data = {"k": "<" * 1_000_000}  # the server writes each as six bytes
    await far.create("ConfigMap", "big", data=data)
    async with Selection(far.cluster.admin, resource, far.name, "big").watch("", 10) as events:
        assert (await anext(events))["object"]["data"] == data
