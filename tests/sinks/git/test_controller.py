"""From an object in the cluster to a file in a clone."""

import pytest
import yaml

from tests.support.cluster import b64
from tests.support.git import PER_RESOURCE
from tests.support.inventory import Reconciled, collect, export, item, profile, target
from tests.support.waiting import eventually


@pytest.fixture
def audit(ns, server):
    async def make(token=server.token, **spec):
        await ns.create("Secret", "git", data={"token": b64(token)})
        spec |= {"type": "git", "endpoint": server.url, "secretRef": {"name": "git"}}
        await ns.create("KollectSnapshotSink", "audit", spec=spec)
        return Reconciled(ns, "KollectSnapshotSink", "audit")

    return make


async def holds(repository, files):
    async def check():
        assert await repository.commits()
        assert await repository.files() == files
        return True

    await eventually(check)


async def test_changes_become_commits_and_a_resync_repairs(ns, temporal, audit, repository):
    await collect(ns)
    await item(ns, "a", "on")
    await audit(layout=PER_RESOURCE | {"content": "attributes"})
    inventory = await export(ns, temporal, snapshotSinkRefs=["audit"])
    a, b = (f"default/{ns.name}/configmap/{name}.yaml" for name in "ab")
    await holds(repository, {a: 'v: "on"\n'})

    await item(ns, "b", "two")
    await ns.delete("ConfigMap", "a")
    await holds(repository, {b: "v: two\n"})

    commits = await repository.commits()
    await inventory.workflow.resync()
    assert await repository.commits() == commits
    await repository.edit({b: "edited"})
    await inventory.workflow.resync()
    await holds(repository, {b: "v: two\n"})

    await inventory.delete()
    assert await repository.files() == {b: "v: two\n"}


async def test_whole_objects_become_a_tree_of_manifests(ns, temporal, audit, repository):
    await profile(ns, export={"mode": "Resource", "include": "All"})
    await target(ns)
    await item(ns, "a", "1")
    await audit(cluster="west")
    inventory = await export(ns, temporal, snapshotSinkRefs=["audit"])
    await inventory.reaches("Ready", "Exported")
    manifest = yaml.safe_load((await repository.files())[f"west/{ns.name}/configmap/a.yaml"])
    assert (manifest["kind"], manifest["data"]) == ("ConfigMap", {"v": "1"})


async def test_a_wrong_token_is_reported_and_a_right_one_counts_at_once(
    ns, temporal, audit, server, repository
):
    await collect(ns)
    sink = await audit(token="wrong")
    await export(ns, temporal, snapshotSinkRefs=["audit"])
    message = await sink.reaches("ConnectionVerified", "ConnectionTestFailed")
    assert "refuses the credentials" in message
    await ns.patch("Secret", "git", data={"token": b64(server.token)})
    await sink.reaches("ConnectionVerified", "ConnectionOK")
    await holds(repository, {f"inventory/{ns.name}/inventory.yaml": "[]\n"})
