"""Who may replicate where, tried as real users and service accounts."""

import shlex

import pytest
import yaml

from kubetempo import manifests
from kubetempo.config import Config
from kubetempo.problems import Problem
from kubetempo.rules import admission
from tests.conftest import SETTINGS
from tests.support.cluster import allow, unique
from tests.support.replication import ALLOW, MANAGED, MATCHING, SOURCE, TO, listed

EDIT = allow("get create patch", "configmaps")


class User:
    """Edits the ConfigMap `shared` of one namespace, with kubectl."""

    def __init__(self, namespace, name, *credentials):
        self.namespace, self.name, self.credentials = namespace, name, credentials

    async def refusal(self, *command):
        try:
            await self.namespace.cluster.kubectl(
                "-n", self.namespace.name, *self.credentials, *command
            )
        except Problem as problem:
            if admission.NAME not in problem.message:
                raise
            return problem.message
        return None

    async def annotate(self, key, value):
        return await self.refusal("annotate", "--overwrite", "configmap/shared", f"{key}={value}")


@pytest.fixture
async def alice(ns):
    name = unique("alice")
    await ns.grant(name, EDIT)
    await ns.create("ConfigMap", "shared", data={"k": "1"})
    return User(ns, name, f"--as={name}")


async def test_a_user_replicates_only_to_where_they_may_create(home, alice):
    t2, t3 = await home.namespaces(2)
    assert f"replicating to {t2} needs the right to create configmaps" in await alice.annotate(
        TO, t2
    )
    await t2.grant(alice.name, allow("create", "configmaps"))
    assert await alice.annotate(TO, listed(alice.namespace, t2)) is None
    await t2.has("ConfigMap", "shared")
    assert f"replicating to {t3}" in await alice.annotate(TO, f"{t2}, {t3.name.upper()}")
    assert await t3.get("ConfigMap", "shared") is None


async def test_the_check_covers_creation_too(home, alice):
    manifest = {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": "new", "annotations": {TO: "default"}},
    }
    (path := home.local.folder / unique("manifest")).write_text(yaml.safe_dump(manifest))
    assert await alice.refusal("create", "-f", str(path))


async def test_twenty_names_are_checked_one_by_one_and_more_need_the_right_everywhere(home, alice):
    targets = await home.namespaces(21)
    for target in targets[:19]:
        await target.grant(alice.name, allow("create", "configmaps"))
    assert f"replicating to {targets[19]}" in await alice.annotate(TO, listed(*targets[:20]))
    for target in targets[19:]:
        await target.grant(alice.name, allow("create", "configmaps"))
    assert "in all namespaces" in await alice.annotate(TO, listed(*targets))
    assert await alice.annotate(TO, listed(*targets[:20])) is None
    assert await alice.annotate(TO, listed(*targets)) is None


async def test_patterns_and_selectors_need_the_right_everywhere(home, alice):
    nowhere = unique("nowhere")
    assert "in all namespaces" in await alice.annotate(TO, f"{nowhere}-*")
    assert "in all namespaces" in await alice.annotate(MATCHING, nowhere)
    await home.at("").grant(alice.name, allow("create", "configmaps"))
    assert await alice.annotate(TO, f"{nowhere}-*") is None
    assert await alice.annotate(MATCHING, nowhere) is None


async def test_narrowing_and_other_edits_need_no_right(ns, alice):
    x = unique("nowhere")
    await ns.annotate("ConfigMap", "shared", {TO: f"{x}-a,{x}-b,{x}-c*,!{x}-cc", MATCHING: x})
    assert await alice.refusal("patch", "configmap/shared", "-p", '{"data":{"k":"2"}}') is None
    assert await alice.annotate(TO, f"{x}-c*, {x}-b, !{x}-cc, !{x}-cd") is None
    assert "dropping an exclusion" in await alice.annotate(TO, f"{x}-c*,!{x}-cd")
    assert "dropping an exclusion" in await alice.annotate(TO, f"{x}-b")  # the selector remains
    assert await alice.annotate(MATCHING, f"{x}!=1")
    assert await alice.annotate(MATCHING, "") is None
    assert await alice.annotate(TO, "") is None


@pytest.mark.parametrize(
    ("before", "after", "cause"),
    [
        ("aa,zz-*,!zz-x", "aa", None),
        ("aa,aaa,!a,!b*", "aa,aaa", None),
        ("aa,bb,!aa", "aa,bb", "replicating to aa"),
        ("aa,bb,! B?", "aa,bb", "replicating to bb"),
        ("aa,bb,!*b", "aa,bb", "replicating to bb"),
        ("kk,!\N{KELVIN SIGN}k", "kk", "replicating to kk"),
        ("aa,zz-*,!zz-x", "zz-*", "in all namespaces"),
    ],
)
async def test_dropping_an_exclusion_needs_a_right_only_if_it_widens(
    ns, alice, before, after, cause
):
    await ns.annotate("ConfigMap", "shared", {TO: before})
    refusal = await alice.annotate(TO, after)
    assert cause in refusal if cause else refusal is None


async def test_a_list_of_thousands_can_still_be_edited(ns, alice):
    names = [f"nowhere-{n}" for n in range(5000)]
    await ns.annotate(
        "ConfigMap", "shared", {TO: listed(*names[1:]), "kubetempo.dev/suspend": "true"}
    )
    await ns.annotate("ConfigMap", "shared", {TO: listed(*names)})
    assert await alice.refusal("patch", "configmap/shared", "-p", '{"data":{"k":"2"}}') is None
    assert await alice.annotate(TO, "") is None


async def test_taking_the_label_off_a_replica_counts_as_setting_its_annotation(ns, alice):
    """uni-replicator leaves replicate-to on its replicas."""
    marks = {"labels": {MANAGED: "true"}, "annotations": {TO: "default", SOURCE: "not a namespace"}}
    await ns.patch("ConfigMap", "shared", metadata=marks)
    assert await alice.refusal("label", "configmap/shared", "other=label") is None
    assert await alice.refusal("label", "configmap/shared", f"{MANAGED}-")


async def test_a_service_account_also_needs_the_verb_replicate(home, ns):
    there = await home.namespace()
    await ns.create("ConfigMap", "shared")
    robot = User(
        ns, f"system:serviceaccount:{ns}:robot", f"--token={await ns.account(EDIT, name='robot')}"
    )
    await there.grant(robot.name, EDIT)
    refusal = await robot.annotate(TO, there)
    await home.kubectl(*shlex.split(refusal.partition("Grant it with: kubectl ")[2]))
    assert await robot.annotate(TO, there) is None
    await there.has("ConfigMap", "shared")
    assert await robot.annotate(TO, "default")


async def test_a_trusted_namespace_needs_no_right(home, controller):
    trusted, there = await home.namespace("trusted"), await home.namespace()
    await trusted.grant("bob", EDIT)
    await trusted.create("ConfigMap", "shared")
    assert await User(trusted, "bob", "--as=bob").annotate(TO, there) is None
    await there.has("ConfigMap", "shared")


async def test_rbac_kinds_are_replicated_only_from_a_trusted_namespace(home, ns, source):
    trusted, there = await home.namespace("trusted"), await home.namespace()
    rules = [allow("get", "configmaps")]
    refused = await source(ns, there, kind="Role", name="refused", rules=rules)
    assert "trustedNamespaces" in await refused.reports("NotGranted")
    await source(trusted, there, kind="Role", rules=rules)
    await there.has("Role", "shared", rules=rules)
    assert await there.get("Role", "refused") is None


@pytest.mark.parametrize("prefix", ["t", "trusted"])
async def test_a_namespace_that_objects_freezes_its_replica(home, controller, source, prefix):
    here, there = await home.namespace(prefix), await home.namespace()
    shared = await source(here, there)
    frozen = await there.has("ConfigMap", "shared")
    await home.at("").annotate("Namespace", there.name, {ALLOW: "platform,infra-*"})
    message = await shared.reports("NotGranted")
    await shared.patch(data={"k": "2"})
    await shared.workflow.resync()
    assert await there.get("ConfigMap", "shared") == frozen

    await home.kubectl(*shlex.split(message.partition("To allow it: kubectl ")[2]))
    await there.has("ConfigMap", "shared", data={"k": "2"})
    granted = (await home.at("").get("Namespace", there.name))["metadata"]["annotations"][ALLOW]
    assert granted == f"platform,infra-*,{here}"


async def test_without_the_policy_the_target_must_agree(lab, far):
    cluster = lab.cluster
    agreeing = await cluster.namespace(annotations={ALLOW: "far-*"})
    silent = await cluster.namespace()
    await lab.start()
    await cluster.kubectl("delete", "validatingadmissionpolicybinding", admission.NAME)
    try:
        shared = await lab.source(far, agreeing, silent)
        await agreeing.has("ConfigMap", "shared")
        assert "no admission policy" in await shared.reports("NotGranted")
        assert await silent.get("ConfigMap", "shared") is None
    finally:
        policy = manifests.to_yaml(admission.policy(Config.model_validate(SETTINGS)))
        await cluster.kubectl("apply", "--server-side", "-f", "-", stdin=policy)
    await silent.has("ConfigMap", "shared")

    exempt = await lab.source(await cluster.namespace("trusted"), silent, name="exempt")
    await exempt.reports("NotGranted")  # the policy trusts that namespace; this controller does not


async def test_a_controller_that_may_not_read_the_policy_says_so(lab, far, tmp_path):
    token = await far.account(name="robot")
    rules = allow("get list watch create patch delete", "secrets configmaps namespaces")
    await lab.cluster.at("").grant(f"system:serviceaccount:{far}:robot", rules)
    await far.grant(f"system:serviceaccount:{far}:robot", allow("create", "events"))
    kubeconfig = lab.cluster.local.kubeconfig_for(token)
    (path := tmp_path / "kubeconfig").write_text(yaml.safe_dump(kubeconfig))
    log = (await lab.start(kubeconfig=path)).process.log.read_text()
    assert "get validatingadmissionpolicies" in log
    assert "create events" in log

    agreeing = await lab.cluster.namespace(annotations={ALLOW: far.name})
    shared = await lab.source(far, agreeing, await lab.cluster.namespace())
    assert "kubetempo manifests --rbac" in await shared.reports("Forbidden")
    await agreeing.has("ConfigMap", "shared")
