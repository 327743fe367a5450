"""Whatever is wrong with a ShareKube, its status names the cause and the fix."""

import pytest

from tests.support.previews import ALLOW_READ, entries, workload


@pytest.mark.parametrize(
    ("ttl", "words"),
    [("soon", "such as 30s"), ("-1h", "such as 30s"), ("0s", "longer than zero"), ("", "such as")],
)
async def test_nothing_is_made_without_a_deadline(home, ns, share, ttl, words):
    await ns.create("ConfigMap", "a")
    demo = await share(ns, "ConfigMap/a", ttl=ttl)
    assert words in await demo.reaches("Error", "InvalidTTL")
    assert await home.at("").get("Namespace", demo.target.name) is None
    await demo.edit(ttl=" 1d ")
    await demo.reaches("Ready")


async def test_each_failure_is_named_and_holds_up_no_other(home, ns, share):
    other = await home.namespace(annotations={ALLOW_READ: ns.name})
    for namespace in (ns, other):
        await namespace.create("ConfigMap", "a")
    wrong = {
        "Ingress/shop": "previews.resources",
        "ConfigMap/late": "does not exist, and is copied once it does",
        f"ConfigMap/{other}/a": f"the same name as that of ConfigMap/{ns}/a",
        "ConfigMap/Not_A_Namespace/b": "lower-case",
        "ConfigMap/kube-root-ca.crt": "never copied",
        "ConfigMap/..": "cannot be the name",
    }
    await ns.has("ConfigMap", "kube-root-ca.crt")
    demo = await share(ns, "ConfigMap/a", *wrong, "configmap/a")
    await demo.reaches("Partial")
    copied = await demo.condition("ResourcesCopied")
    lines = copied["message"].splitlines()
    assert (copied["status"], len(lines)) == ("False", len(wrong))
    assert all(any(words in line for line in lines) for words in wrong.values())
    assert (await demo.status())["copiedResources"] == [f"ConfigMap/{ns}/a"]

    await demo.edit(resources=entries("ConfigMap/late"))
    await demo.reaches("Error", "SourceNotFound")
    await ns.create("ConfigMap", "late")
    await demo.reaches("Ready")
    copied = await demo.condition("ResourcesCopied")
    assert (copied["status"], copied["reason"]) == ("True", "AllResourcesCopied")
    assert "SourceNotFound" in {event["reason"] for event in await ns.events("demo")}
    columns = (await home.kubectl("-n", ns.name, "get", "sharekube")).split()
    assert columns[:9] == f"NAME TARGET TTL PHASE AGE demo {demo.target} 1h Ready".split()


@pytest.mark.parametrize(
    ("target", "reason", "words"),
    [
        ("preview-PR_7", "InvalidName", "lower-case"),
        ("", "InvalidName", "lower-case"),
        ("staging-7", "NotGranted", "previews may create only these: preview, preview-*"),
        (None, "SourceIsTarget", "Choose another target"),
    ],
)
async def test_an_unusable_target(home, ns, share, target, reason, words):
    await ns.create("ConfigMap", "a")
    demo = await share(ns, "ConfigMap/a", target=ns if target is None else home.at(target))
    assert words in await demo.reaches("Error", reason)
    await demo.delete()
    assert await ns.get("ConfigMap", "a")


async def test_too_many_dependencies_are_refused_before_any_is_read(home, ns, share):
    uses = [{"configMapRef": {"name": f"c{n}"}} for n in range(1000)]
    await ns.create("Deployment", "shop", spec=workload({"envFrom": uses}))
    mark = home.audit.mark()
    demo = await share(ns, "Deployment/shop", includeDependencies=True)
    assert "at most 1000" in await demo.reaches("Error", "TooManyResources")
    assert "c0" not in {request.name for request in home.audit.since(mark)}
