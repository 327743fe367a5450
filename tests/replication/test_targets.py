"""Which namespaces get a replica."""

import pytest

from kubetempo.contract import MAX_REFUSALS
from tests.support.cluster import unique
from tests.support.replication import KEYS, MATCHING, TO, listed
from tests.support.waiting import eventually


async def holders_are(expected, among):
    async def check():
        assert [n.name for n in among if await n.get("ConfigMap", "shared")] == [
            n.name for n in expected
        ]
        return True

    await eventually(check)


async def test_replicas_equal_the_list_at_every_step(home, ns, source):
    a, b = both = await home.namespaces(2)
    shared = await source(ns, f" {a} ,, {b.name.upper()},\r\n{a},")
    await holders_are([a, b], both)
    for value, expected in ((b.name, [b]), ("", []), (a.name, [a]), (None, [])):
        await shared.annotate({TO: value})
        await holders_are(expected, both)
    await shared.workflow.state("COMPLETED")


async def test_a_late_namespace_is_served_each_time_it_appears(home, ns, source):
    name = unique("late")
    shared = await source(ns, name)
    assert f"{name}: the namespace does not exist" in await shared.reports("NamespaceNotFound")
    assert await home.at("").get("Namespace", name) is None
    await (await home.namespace(name=name)).has("ConfigMap", "shared")
    await home.at("").delete("Namespace", name)
    await home.at("").lacks("Namespace", name)
    await (await home.namespace(name=name)).has("ConfigMap", "shared")
    await eventually(lambda: _is_ready(shared))


async def _is_ready(shared):
    status = await shared.workflow.status()
    return status.last.state == "Ready" and not status.refusals


async def test_globs_and_exclusions(home, ns, source):
    team = unique("team")
    a, legacy, other = [
        await home.namespace(name=n) for n in (f"{team}-a", f"{team}-legacy", f"x-{team}-a")
    ]
    shared = await source(ns, f"{team}-*", f"!{legacy}")
    new = await home.namespace(name=f"{team}-new")
    await holders_are([a, new], [a, legacy, other, new])
    await shared.annotate({TO: listed(f"{team}-*", f"!{team}-?")})
    await holders_are([legacy, new], [a, legacy, other, new])


async def test_a_selector_adds_to_the_list_and_follows_labels(home, ns, source):
    label, cluster = unique("env"), home.at("")
    named, plain = await home.namespaces(2)
    dev = await home.namespace(labels={label: "dev", "tier": "1"})
    everyone = [named, plain, dev]
    await source(ns, named, annotations={MATCHING: f"{label} in (dev, qa),tier"})
    await holders_are([named, dev], everyone)
    await cluster.patch("Namespace", plain.name, metadata={"labels": {label: "qa", "tier": "2"}})
    await holders_are([named, plain, dev], everyone)
    await cluster.patch("Namespace", dev.name, metadata={"labels": {label: "prod"}})
    await holders_are([named, plain], everyone)


async def test_a_terminating_namespace_is_passed_over_without_retries(home, ns, source):
    a, b, dying = await home.namespaces(3)
    await dying.create("ConfigMap", "anchor", {"finalizers": ["example.com/hold"]})
    await home.at("").delete("Namespace", dying.name)
    shared = await source(ns, a, b, dying)
    await holders_are([a, b], [a, b, dying])
    outcome = await shared.workflow.resync()
    assert (outcome.state, outcome.counts) == ("Blocked", {"unchanged": 2, "refused": 1})
    assert outcome.refusals[dying.name].reason == "NamespaceTerminating"
    assert "Retry after" not in await shared.workflow.history_text()
    await dying.patch("ConfigMap", "anchor", metadata={"finalizers": None})


@pytest.mark.parametrize(
    ("annotations", "cause"),
    [
        ({TO: "a b"}, "'a b' is not a namespace"),
        ({TO: "!a"}, "it only excludes"),
        ({TO: None, MATCHING: "env in dev"}, "cannot read 'env in dev'"),
        ({KEYS: ""}, "it is empty"),
    ],
)
async def test_a_malformed_annotation_is_reported_and_changes_nothing(
    home, ns, source, annotations, cause
):
    there = await home.namespace()
    shared = await source(ns, there)
    replica = await there.has("ConfigMap", "shared")
    await shared.patch(metadata={"annotations": annotations}, data={"k": "2"})
    assert cause in await shared.reports("InvalidAnnotation")
    assert await there.get("ConfigMap", "shared") == replica
    await shared.annotate({TO: there.name, MATCHING: None, KEYS: None})
    await there.has("ConfigMap", "shared", data={"k": "2"})


async def test_a_foreign_object_is_never_touched(home, ns, source):
    served, taken = await home.namespaces(2)
    theirs = await taken.create("ConfigMap", "shared", data={"k": "theirs"})
    shared = await source(ns, served, taken)
    assert f"ConfigMap {taken}/shared exists already" in await shared.reports("TargetExists")
    await served.has("ConfigMap", "shared")
    for targets in ([served], [served, taken]):
        await shared.annotate({TO: listed(*targets)})
        await shared.workflow.resync()
    await shared.delete()
    await shared.workflow.state("COMPLETED")
    assert await taken.get("ConfigMap", "shared") == theirs

    await source(ns, taken)
    await shared.workflow.resync()
    await taken.delete("ConfigMap", "shared")
    await taken.has("ConfigMap", "shared", data={"k": "1"})


async def test_of_two_sources_the_holder_keeps_the_target(home, ns, source, sync):
    other, there = await home.namespaces(2)
    first = await source(ns, there, data={"k": "first"})
    replica = await there.has("ConfigMap", "shared")
    second = await source(other, there, data={"k": "second"})
    assert f"held by the replication from namespace {ns}" in await second.reports("TargetHeld")
    await there.create("ConfigMap", "a")
    intruder = await sync(there, "a", "shared")
    await intruder.reaches("TargetHeld")
    await intruder.delete()
    assert await there.get("ConfigMap", "shared") == replica
    await first.delete()
    await there.has("ConfigMap", "shared", data={"k": "second"})


async def test_one_failing_namespace_is_retried_and_holds_up_no_other(home, ns, source):
    prefix = unique("quota")
    full, fine = await home.namespaces(2, prefix)
    await full.refuse_new_config_maps()
    shared = await source(ns, f"{prefix}-*")
    assert "quota" in await shared.reports("Forbidden")
    await fine.has("ConfigMap", "shared")
    await (await home.namespace(prefix)).has("ConfigMap", "shared")
    assert list((await shared.workflow.status()).refusals) == [full.name]
    await full.delete("ResourceQuota", "none")
    await full.has("ConfigMap", "shared")


async def test_among_many_refusals_a_retry_and_a_new_namespace_are_cheap(home, ns, source):
    prefix = unique("busy")
    full, _ = await home.namespaces(2, prefix)
    await full.refuse_new_config_maps()
    absent = [f"{prefix}-absent-{n}" for n in range(MAX_REFUSALS + 5)]
    shared = await source(ns, f"{prefix}-*", *absent)
    await shared.reports("Forbidden")

    async def passes(trigger):
        return [p.counts for p in (await shared.workflow.status()).passes if p.trigger == trigger]

    assert (await eventually(lambda: passes("retry")))[0] == {"refused": 1}
    new = await home.namespace(prefix)
    assert await eventually(lambda: passes(f"namespace {new} changed")) == [
        {"created": 1, "refused": 1}
    ]
    await shared.workflow.handle.signal("changed")
    assert await eventually(lambda: passes("full check")) == [
        {"unchanged": 2, "refused": len(absent) + 1}
    ]
    await shared.delete()


async def test_refusals_that_had_no_room_in_the_list_are_not_forgotten(home, ns, source):
    prefix = unique("absent")
    *listed_ones, last = [f"{prefix}-{n:02}" for n in range(MAX_REFUSALS + 1)]
    shared = await source(ns, *listed_ones, last)
    await shared.reports("NamespaceNotFound")
    for name in listed_ones:
        await home.namespace(name=name)

    async def only_the_last_is_refused():
        return list((await shared.workflow.status()).refusals) == [last]

    await eventually(only_the_last_is_refused)
    await shared.delete()
