"""No preview reads from, or places anything in, a namespace that has not agreed."""

import asyncio

from kubetempo.api.objects import annotations_of, labels_of
from tests.support.cluster import allow, unique
from tests.support.previews import ALLOW_PREVIEWS, ALLOW_READ, run_command_in, workload

ENFORCE = "pod-security.kubernetes.io/enforce"
RESTRICT = {"restrict": True}


async def test_reading_needs_a_grant_and_a_secret_needs_its_own(home, ns, share):
    theirs = await home.namespace(annotations={ALLOW_READ: "someone-else"})
    await theirs.create("Secret", "password")
    await theirs.create(
        "Deployment", "shop", spec=workload(imagePullSecrets=[{"name": "password"}])
    )
    mark = home.audit.mark()
    demo = await share(
        ns, f"Deployment/{theirs}/shop", includeDependencies=True, accessControl=RESTRICT
    )
    refusal = await demo.reaches("Error", "NotGranted")
    guess = await share(ns, f"Deployment/{theirs}/nope", name="guess")
    assert (await guess.reaches("Error")).partition(": ")[2] == refusal.partition(": ")[2]
    assert not [
        r for r in home.audit.since(mark) if r.namespace == theirs.name and "role" in r.resource
    ]
    assert "password" not in str(await demo.status())

    await run_command_in(refusal, home)
    refusal = await demo.reaches("Partial", "NotGranted")
    assert await demo.target.get("Deployment", "shop")
    assert await demo.target.get("Secret", "password") is None
    await run_command_in(refusal, home)
    await demo.reaches("Ready")
    granted = annotations_of(await home.at("").get("Namespace", theirs.name))[ALLOW_READ]
    assert granted == f"someone-else,{ns}"
    assert ALLOW_READ not in annotations_of(await demo.target.get("Secret", "password"))


async def test_a_withdrawn_grant_freezes_the_copy(home, ns, share):
    theirs = await home.namespace(annotations={ALLOW_READ: ns.name})
    await theirs.create("ConfigMap", "a", data={"k": "1"})
    demo = await share(ns, f"ConfigMap/{theirs}/a", sync="Continuous")
    await demo.reaches("Ready")
    await home.at("").annotate("Namespace", theirs.name, {ALLOW_READ: None})
    await demo.reaches("Partial", "NotGranted")
    await theirs.patch("ConfigMap", "a", data={"k": "2"})
    await demo.workflow.resync()
    assert (await demo.target.get("ConfigMap", "a"))["data"] == {"k": "1"}


async def test_an_existing_target_must_agree_but_cannot_prevent_clean_up(home, ns, share):
    target = await home.namespace("preview")
    await ns.create("Deployment", "shop", spec=workload())
    demo = await share(ns, "Deployment/shop", target=target)
    refusal = await demo.reaches("Error", "NotGranted")
    assert await target.get("Deployment", "shop") is None
    await run_command_in(refusal, home)
    await demo.reaches("Ready")

    await home.at("").annotate("Namespace", target.name, {ALLOW_PREVIEWS: None})
    await demo.reaches("Error", "NotGranted")
    assert await target.get("Deployment", "shop")
    await demo.expire()
    assert await target.get("Deployment", "shop") is None


async def test_a_trusted_namespace_needs_no_grant(home, ns, share):
    trusted, target = await home.namespace("trusted"), await home.namespace()
    await ns.create("Secret", "a")
    await (await share(trusted, f"Secret/{ns}/a", target=target)).reaches("Ready")


async def test_of_tenants_that_race_for_a_new_namespace_one_gets_it(home, controller, share):
    target, tenants = home.at(unique("preview")), await home.namespaces(4)
    for tenant in tenants:
        await tenant.create("ConfigMap", tenant.name)
    previews = await asyncio.gather(*(share(t, f"ConfigMap/{t}", target=target) for t in tenants))
    winner = annotations_of(await home.at("").has("Namespace", target.name))
    for preview in previews:
        won = preview.namespace.name == winner["kubetempo.dev/created-for"]
        await preview.reaches(*(["Ready"] if won else ["Error", "NotGranted"]))
        assert bool(await target.get("ConfigMap", preview.namespace.name)) == won


async def test_a_name_that_a_tenant_chose_earns_no_grant(home, ns, share):
    vault = await home.namespace(annotations={ALLOW_READ: "*-prod"})
    await vault.create("ConfigMap", "a")
    claimed = home.at(f"{unique('preview')}-prod")
    await (await share(ns, target=claimed)).reaches("Ready")
    await (await share(claimed, f"ConfigMap/{vault}/a")).reaches("Error", "NotGranted")
    real = await home.namespace(name=f"{unique('shop')}-prod")
    await (await share(real, f"ConfigMap/{vault}/a")).reaches("Ready")


async def test_a_preview_is_no_way_around_pod_security(home, controller, share):
    own = await home.namespace(labels={ENFORCE: "baseline", "team": "shop"})
    lax = await home.namespace(annotations={ALLOW_READ: own.name})
    await lax.create("ServiceAccount", "robot")
    spec = workload(hostNetwork=True, serviceAccountName="robot")["template"]["spec"]
    await lax.create("Pod", "shop", spec=spec)
    demo = await share(own, f"Pod/{lax}/shop", includeDependencies=True)
    assert "PodSecurity" in await demo.reaches("Partial", "Forbidden")
    labels = labels_of(await home.at("").get("Namespace", demo.target.name))
    assert labels == {ENFORCE: "baseline", "kubernetes.io/metadata.name": demo.target.name}

    await demo.edit(resources=[])
    await demo.reaches("Ready")
    await home.at("").patch("Namespace", own.name, metadata={"labels": {ENFORCE: "restricted"}})
    await run_command_in(await demo.reaches("Error", "NotGranted"), home)
    await demo.reaches("Ready")


async def test_the_allow_lists_narrow_and_grant_nothing(home, ns, share):
    theirs = await home.namespace()
    await ns.create("ConfigMap", "a")
    lists = {"allowedSourceNamespaces": [theirs.name], "allowedTargetNamespaces": ["qa-*"]}
    demo = await share(ns, "ConfigMap/a", f"ConfigMap/{theirs}/b", accessControl=lists)
    assert "allowedTargetNamespaces" in await demo.reaches("Error", "NotAllowed")
    await demo.edit(accessControl={"allowedTargetNamespaces": ["preview-*"]})
    message = await demo.reaches("Error", "NotAllowed")
    assert "allowedSourceNamespaces" in message
    assert f"namespace {theirs} does not let {ns} read it" in message


async def test_restrict_makes_roles_that_do_not_collide_and_go_with_the_preview(home, ns, share):
    rival = await home.namespace()
    shared = await home.namespace(annotations={ALLOW_READ: f"{ns},{rival}"})
    await shared.create("ConfigMap", "a")
    await ns.create("Deployment", "shop", spec=workload())
    demo = await share(ns, f"ConfigMap/{shared}/a", "Deployment/shop", accessControl=RESTRICT)
    await demo.reaches("Ready")
    read, write = "get list watch", "get list watch create patch delete"
    roles = {
        (ns, "sharekube-demo-source"): [allow(read, "deployments", "apps")],
        (shared, "sharekube-demo-source"): [allow(read, "configmaps")],
        (demo.target, "sharekube-demo-target"): [
            allow(write, "configmaps"),
            allow(write, "deployments", "apps"),
        ],
    }
    assert set((await demo.status())["dynamicPermissions"]) == {f"{n}/{r}" for n, r in roles}
    account = {"kind": "ServiceAccount", "name": "kubetempo", "namespace": "kubetempo"}
    for (namespace, name), rules in roles.items():
        assert (await namespace.get("Role", name))["rules"] == rules
        assert (await namespace.get("RoleBinding", f"{name}-binding"))["subjects"] == [account]
    before = await demo.get()
    assert (await demo.workflow.resync()).counts == {"unchanged": 8}
    assert await demo.get() == before

    twin = await share(rival, f"ConfigMap/{shared}/a", accessControl=RESTRICT)
    await twin.reaches("Ready")
    (spare,) = (p for p in (await twin.status())["dynamicPermissions"] if shared.name in p)
    spare = spare.partition("/")[2]
    await demo.expire()
    for namespace, name in roles:
        assert await namespace.get("Role", name) is None
        assert await namespace.get("RoleBinding", f"{name}-binding") is None
    assert not (await twin.workflow.resync()).wrote
    assert await shared.get("RoleBinding", f"{spare}-binding")
    await twin.delete()
    assert await shared.get("Role", spare) is None
