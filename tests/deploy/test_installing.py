"""The chart and the static manifests on a real API server, with their pods run as processes."""

import asyncio
import json
import ssl
from contextlib import AsyncExitStack

import aiohttp
import asyncpg
import pytest
import trustme

from deploy.generate import DEPLOY
from kubetempo import manifests
from kubetempo.problems import Problem
from tests.deploy.chart import NAMESPACE
from tests.deploy.gateway import SERVER_NAME, gateway
from tests.deploy.kubelet import Kubelet
from tests.support.cluster import allow, b64, crd, running_cluster, unique
from tests.support.inventory import collect, export, item, table_maker
from tests.support.previews import preview_maker
from tests.support.replication import TO, source_maker
from tests.support.syncs import spec, sync_maker
from tests.support.waiting import eventually
from workers.local import programs
from workers.local.postgres import local_postgres
from workers.local.processes import LOOPBACK, free_port
from workers.local.temporal import local_temporal
from workers.temporal import connect_temporal

AUTHORITY = trustme.CA()


@pytest.fixture(scope="module")
async def cluster(tmp_path_factory, chart):
    """Sinker's CRD and one of its objects are there before the chart."""
    async with running_cluster(tmp_path_factory.mktemp("deploy") / "cluster") as cluster:
        restricted = {"pod-security.kubernetes.io/enforce": "restricted"}
        await cluster.namespace(name=NAMESPACE, labels=restricted)
        original = crd("ResourceSync")
        original["spec"]["versions"][0]["name"] = "v1alpha1"
        await cluster.install(original)
        await cluster.at("default").create("ResourceSync", "inherited", spec=spec("a", "b"))
        assert "invalid ownership metadata" in await chart.install(cluster, status=1)
        await chart.install(cluster, "--take-ownership", "--force-conflicts")
        await cluster.kubectl("wait", "--for=condition=Established", "crd", "--all")
        yield cluster


@pytest.fixture(scope="module")
async def table():
    async with local_postgres() as server, asyncpg.create_pool(server.dsn, min_size=0) as pool:
        yield table_maker(server, pool)


@pytest.fixture
async def kubelet(cluster, tmp_path):
    async with AsyncExitStack() as stack:
        folder = await programs.fetch(programs.TEMPORAL)
        yield Kubelet(cluster.at(NAMESPACE), tmp_path, folder, stack)
    await cluster.kubectl("-n", NAMESPACE, "delete", "pods", "--all")


@pytest.fixture
def read_api():
    return f"{LOOPBACK}:{free_port()}"


def configuration(read_api):
    """Postgres is on loopback here."""
    return {"egress": {"allowLoopback": True}, "inventories": {"readApi": {"address": read_api}}}


async def use_every_feature(cluster, table, address):
    """Returns the namespace, whose inventory has one row."""
    temporal = await connect_temporal({"target_host": address})
    ns, other = await cluster.namespaces(2)
    await item(ns, "a", "1")
    sync = await sync_maker(temporal)(ns, "a", "b", ("data", "data"))
    await source_maker(temporal)(ns, other, kind="Secret", data={"k": b64("1")})
    preview = await preview_maker(temporal)(ns, "ConfigMap/a")
    await collect(ns)
    rows = await table(ns)
    inventory = await export(ns, temporal, databaseSinkRefs=["db"], httpEndpoint={"enabled": True})

    await sync.reaches("Synced")
    await ns.has("ConfigMap", "b", data={"v": "1"})
    await other.has("Secret", "shared", data={"k": b64("1")})
    await preview.target.has("ConfigMap", "a", data={"v": "1"})
    await rows.holds(a="1")
    await inventory.reaches("Ready", "Exported")
    assert await inventory.exports()

    await preview.delete()
    await preview.target.lacks("ConfigMap", "a")
    await ns.delete("Secret", "shared")
    await other.lacks("Secret", "shared")
    return ns


async def read_rows(url, ns, **options):
    token = await ns.account(allow("get", "kollectinventories", "kollect.dev"))
    headers = {"Authorization": f"Bearer {token}"}

    async def read():
        async with aiohttp.ClientSession(headers=headers) as session:
            response = await session.get(f"{url}/v1alpha1/inventory/{ns}/inventory", **options)
            assert response.ok, await response.text()
            return [row["name"] for row in (await response.json())["items"]]

    return await eventually(read)


async def test_one_pod_does_everything_with_the_embedded_temporal(
    chart, cluster, kubelet, table, read_api
):
    await chart.install(cluster, config=configuration(read_api))
    pod = await kubelet.admit("StatefulSet", "kubetempo")
    running = await kubelet.start(pod)
    await kubelet.ready(pod, running)
    log = map(json.loads, running.process.log.read_text().splitlines())
    (started,) = (entry for entry in log if entry["event"] == "started Temporal")
    ns = await use_every_feature(cluster, table, started["address"])
    assert await kubelet.behind("kubetempo-read-api") == [pod["metadata"]["name"]]
    assert await read_rows(f"http://{read_api}", ns) == ["a"]
    assert not await running.metric("kubetempo_api_requests_total", code="403")

    await running.process.stop(grace=pod["spec"]["terminationGracePeriodSeconds"])
    assert running.process.popen.returncode == 0
    assert (running.process.log.parent / "data/temporal/temporal.db").exists()

    del pod["spec"]["containers"][0]["securityContext"]
    with pytest.raises(Problem, match="PodSecurity"):  # so admitting the pod proved something
        await kubelet.namespace.create("Pod", "careless", spec=pod["spec"])


async def tls_secret(namespace, name):
    issued = AUTHORITY.issue_cert(name)
    files = {"tls.crt": issued.cert_chain_pems[0], "tls.key": issued.private_key_pem}
    data = {key: b64(pem.bytes()) for key, pem in files.items()}
    await namespace.create("Secret", name, type="kubernetes.io/tls", data=data)
    return name


async def test_watchers_and_workers_share_a_temporal_behind_tls_and_an_api_key(
    chart, cluster, kubelet, table, read_api, tmp_path
):
    key, here, enter = unique("key"), kubelet.namespace, kubelet.stack.enter_async_context
    server = await enter(local_temporal(tmp_path / "temporal"))
    data = {"api-key": b64(f"{key}\n"), "root": b64(AUTHORITY.cert_pem.bytes())}
    await here.create("Secret", "temporal", data=data)
    temporal = {
        "address": await enter(gateway(tmp_path / "gateway", server.address, AUTHORITY, key)),
        "apiKeySecret": {"name": "temporal"},
        "tls": {
            "serverName": SERVER_NAME,
            "caSecret": {"name": "temporal", "key": "root"},
            "clientSecret": await tls_secret(here, "client"),
        },
    }
    values = {"config": configuration(read_api), "readApiTlsSecret": await tls_secret(here, "rows")}
    await chart.install(cluster, temporal=temporal, **values)
    assert not await here.get("StatefulSet", "kubetempo")
    roles = ("watcher", "watcher", "worker")
    admitted = [await kubelet.admit("Deployment", f"kubetempo-{role}") for role in roles]
    pods = {pod["metadata"]["name"]: pod for pod in admitted}
    running = {name: await kubelet.start(pod) for name, pod in pods.items()}
    for name, pod in pods.items():
        await kubelet.ready(pod, running[name])  # the standby too, or a rollout would hang
    ns = await use_every_feature(cluster, table, server.address)

    AUTHORITY.configure_trust(trust := ssl.create_default_context())
    url, options = f"https://{read_api}", {"ssl": trust, "server_hostname": "rows"}
    (first,) = await kubelet.behind("kubetempo-read-api")
    assert "serving the read API" in running[first].process.log.read_text()
    assert await read_rows(url, ns, **options) == ["a"]
    for controller in running.values():
        assert not await controller.metric("kubetempo_api_requests_total", code="403")
        assert key not in controller.process.log.read_text()

    async def successors():
        return [name for name in await kubelet.behind("kubetempo-read-api") if name != first]

    await running[first].process.stop(grace=30)
    active = await eventually(successors)
    await kubelet.ready(pods[first], await kubelet.start(pods[first]))
    assert await kubelet.behind("kubetempo-read-api") == active
    assert await read_rows(url, ns, **options) == ["a"]


async def test_view_and_edit_gain_only_what_a_tenant_may_have(chart, cluster):
    await chart.install(cluster)
    for role in ("view", "edit"):
        await cluster.kubectl(
            "create", "clusterrolebinding", role, "--clusterrole", role, "--user", role
        )

    async def may(user, verb, resource):
        plural, _, subresource = resource.partition("/")
        group = "kollect.dev" if plural.startswith("kollect") else "sinker.influxdata.io"
        asked = {"verb": verb, "group": group, "resource": plural, "subresource": subresource}
        review = {"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview"}
        review["spec"] = {"user": user, "resourceAttributes": asked}
        answer = await cluster.kubectl("create", "-f=-", "-o=json", stdin=json.dumps(review))
        return json.loads(answer)["status"]["allowed"]

    await eventually(lambda: may("view", "list", "kollectinventories"))
    expected = {
        "edit create resourcesyncs": True,
        "edit get sinkercontainers": True,
        "edit get kollectscopes": True,
        "edit delete kollectscopes": False,
        "edit create kollectclustertargets": False,
        "edit patch resourcesyncs/status": False,
        "view patch resourcesyncs": False,
        "view get sinkercontainers": False,
    }
    assert (
        dict(zip(expected, await asyncio.gather(*(may(*q.split()) for q in expected)), strict=True))
        == expected
    )
    rendered = await chart.render(config={"inventories": {"readApi": {}}})
    assert "inventories" not in str(rendered["ClusterRole/kubetempo-view"])


async def test_the_policy_of_the_chart_is_enforced(cluster):
    ns = await cluster.namespace()
    await ns.grant("tenant", allow("create", "configmaps"))
    body = {"apiVersion": "v1", "kind": "ConfigMap"}
    body["metadata"] = {"generateName": "a", "annotations": {TO: "default"}}

    async def refused():
        try:
            await cluster.kubectl(
                "--as=tenant", f"-n={ns}", "create", "-f=-", stdin=json.dumps(body)
            )
        except Problem as problem:
            return "replicating to default needs the right" in problem.message

    await eventually(refused)


async def test_crds_and_their_objects_outlive_either_kind_of_installation(chart, cluster, kubelet):
    async def check_that_all_is_kept():
        definitions = json.loads(await cluster.kubectl("get", "crds", "-o=json"))["items"]
        found = {
            d["metadata"]["name"]: d
            for d in definitions
            if "deletionTimestamp" not in d["metadata"]
        }
        for ours in manifests.crds():
            assert found[ours["metadata"]["name"]]["spec"]["versions"] == ours["spec"]["versions"]
        assert await cluster.at("default").get("ResourceSync", "inherited")
        assert not await cluster.at("").get("ClusterRole", "kubetempo")

    await chart.uninstall(cluster)
    await check_that_all_is_kept()
    claim = await cluster.at(NAMESPACE).get("PersistentVolumeClaim", "kubetempo")
    assert "deletionTimestamp" not in claim["metadata"]

    static = DEPLOY / "manifests"
    await cluster.kubectl("apply", "--server-side", "--force-conflicts", f"-f={static}/crds.yaml")
    await cluster.kubectl("apply", f"-k={static}")
    kubelet.namespace = cluster.at("kubetempo")
    pod = await kubelet.admit("StatefulSet", "kubetempo")
    await kubelet.ready(pod, await kubelet.start(pod))
    await cluster.at("default").create("ConfigMap", "a", data={"k": "1"})
    await cluster.at("default").has("ConfigMap", "b", data={"k": "1"})
    await cluster.kubectl("delete", f"-k={static}", "--wait=false")
    await check_that_all_is_kept()
