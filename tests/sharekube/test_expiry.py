"""The deadline holds, whatever was down when it came."""

from datetime import UTC, datetime, timedelta

from aiohttp import web

from kubetempo.api.objects import uid_of
from tests.support.cluster import allow, unique
from tests.support.previews import ALLOW_PREVIEWS, FINALIZER
from tests.support.proxy import proxy_to
from tests.support.waiting import eventually


async def ended_at(preview):
    await preview.reaches("Expired", timeout=60)
    return (await eventually(lambda: last_deletion(preview))).time


async def last_deletion(preview):
    return next(
        (p for p in (await preview.workflow.status()).passes if "deleted" in p.counts), None
    )


async def test_the_ttl_is_a_timer_that_the_history_shows(ns, share):
    await ns.create("ConfigMap", "a")
    demo = await share(ns, "ConfigMap/a", ttl="1w")
    await demo.reaches("Ready")
    began, deadline = (await demo.status())["creationTime"], await demo.deadline()
    assert deadline - datetime.fromisoformat(began) == timedelta(days=7)

    async def timer():
        events = (await demo.workflow.handle.fetch_history()).events
        return next((e for e in events if e.HasField("timer_started_event_attributes")), None)

    started = await eventually(timer)
    assert f"Expire at {deadline:%Y-%m-%d %H:%M:%S}".encode() in started.user_metadata.summary.data
    lasts = started.timer_started_event_attributes.start_to_fire_timeout.ToTimedelta()
    assert timedelta(days=6, hours=23) < lasts <= timedelta(days=7)

    await demo.delete()
    await demo.workflow.state("COMPLETED")


async def test_a_bad_ttl_leaves_the_deadline_and_a_longer_one_revives(ns, share):
    await ns.create("ConfigMap", "a")
    demo = await share(ns, "ConfigMap/a", ttl="4s")
    await demo.reaches("Ready")
    deadline = await demo.deadline()
    await demo.edit(ttl="for ever")
    await demo.reaches("Error", "InvalidTTL")
    assert await ended_at(demo) >= deadline == await demo.deadline()
    assert (await last_deletion(demo)).trigger == "deadline"
    assert await demo.target.get("ConfigMap", "a") is None
    assert not {"copiedResources", "dependencies"} & (await demo.status()).keys()

    await demo.edit(ttl="1h4s")
    await demo.reaches("Ready")
    assert await demo.deadline() == deadline + timedelta(hours=1)
    assert await demo.target.get("ConfigMap", "a")


async def test_deadlines_outlast_the_controller(lab, far):
    controller = await lab.start()
    await far.create("ConfigMap", "a")
    missed, extended = [await lab.share(far, "ConfigMap/a", name=n, ttl="5s") for n in "ab"]
    await missed.reaches("Ready")
    await extended.reaches("Ready")
    first = await extended.deadline()
    await extended.edit(ttl="11s")
    await extended.reaches("Ready")
    controller.process.popen.kill()

    await eventually(lambda: datetime.now(UTC) > first)
    assert await missed.target.get("ConfigMap", "a")
    await lab.start()
    await missed.reaches("Expired")
    assert await ended_at(extended) >= await extended.deadline() == first + timedelta(seconds=6)
    for preview in (missed, extended):
        assert await preview.target.get("ConfigMap", "a") is None


async def test_deadlines_outlast_temporal(lab, far):
    await lab.start("run", "--resync-period=1s")
    await far.create("ConfigMap", "a")
    short = await lab.share(far, "ConfigMap/a", name="short", ttl="5s")
    long = await lab.share(far, "ConfigMap/a", name="long")
    await short.reaches("Ready")
    await long.reaches("Ready")
    deadline = await short.deadline()
    before = await long.get(), await long.target.get("ConfigMap", "a")

    await lab.stop_temporal()
    await lab.start_temporal()
    assert await ended_at(short) >= deadline == await short.deadline()
    assert await short.target.get("ConfigMap", "a") is None
    assert (await long.workflow.resync()).deadline == await long.deadline()
    assert (await long.get(), await long.target.get("ConfigMap", "a")) == before


async def test_previews_of_the_original_operator_are_taken_over_in_place(lab, far):
    """Its status forgets the copies, and its Roles have no labels but rights that we lack."""
    await far.create("ConfigMap", "a", data={"k": "source"})
    previews, made, bound, restrict = {}, {}, {}, {"restrict": True}
    for name, age in (("running", 0), ("overdue", 2), ("deleted", 0)):
        target = await lab.cluster.namespace(name=unique("preview"))
        metadata = {"finalizers": [FINALIZER]}
        preview = previews[name] = await lab.share(
            far, "ConfigMap/a", name=name, target=target, metadata=metadata, accessControl=restrict
        )
        labels = {"sharekube.dev/owner-name": name, "sharekube.dev/owner-namespace": far.name}
        role, owned = f"sharekube-{name}-source", {"labels": labels}
        made[name] = await target.create("ConfigMap", "a", owned, data={"k": "edited"})
        await target.create("ConfigMap", "clone", owned)
        await far.create("Role", role, rules=[allow("get update", "configmaps")])
        bound[name] = await far.create(
            "RoleBinding", f"{role}-binding", roleRef={"kind": "Role", "name": role}
        )
        status = {
            "phase": "Ready",
            "creationTime": f"{datetime.now(UTC) - timedelta(hours=age):%Y-%m-%dT%H:%M:%SZ}",
            "dynamicPermissions": [f"{far}/{role}"],
        }
        await (await far.place("ShareKube", name)).merge({"status": status}, "status")
    await previews["deleted"].delete(wait=False)

    await lab.start()
    running = previews["running"]
    await running.reaches("Error", "NotGranted")
    await lab.cluster.at("").annotate("Namespace", running.target.name, {ALLOW_PREVIEWS: far.name})
    await running.reaches("Ready")
    copy = await running.target.get("ConfigMap", "a")
    assert (uid_of(copy), copy["data"]) == (uid_of(made["running"]), {"k": "edited"})
    binding = await far.get("RoleBinding", "sharekube-running-source-binding")
    assert (uid_of(binding), binding["subjects"][0]["name"]) == (
        uid_of(bound["running"]),
        "kubetempo",
    )
    await running.delete()
    await previews["overdue"].reaches("Expired")
    await far.lacks("ShareKube", "deleted")
    for name, preview in previews.items():
        assert await preview.target.get("ConfigMap", "a") is None
        assert await preview.target.get("ConfigMap", "clone")
        assert await far.get("Role", f"sharekube-{name}-source") is None
        assert await far.get("RoleBinding", f"sharekube-{name}-source-binding") is None


async def test_a_pass_that_cannot_read_the_sharekube_keeps_the_timer(lab, far):
    async def fail(request, _):
        return web.Response(status=503) if request.path.endswith("/sharekubes/demo") else None

    async with proxy_to(lab.cluster) as proxy:
        await lab.start(kubeconfig=lab.through(proxy))
        demo = await lab.share(far)
        await demo.reaches("Ready")
        proxy.intercept = fail
        outcome = await demo.workflow.resync()
        assert (outcome.state, outcome.deadline) == ("Failing", await demo.deadline())
