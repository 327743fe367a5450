"""The thin client, against a real API server."""

import json
import random
import sys
from contextlib import aclosing

import pytest
import yaml
from aiohttp import web

from kubetempo.api.objects import CONFIG_MAP
from kubetempo.config import Egress
from kubetempo.kube.client import Selection
from kubetempo.kube.home import HomeOptions, connect_home
from kubetempo.kube.remote import Remotes
from kubetempo.problems import Problem
from tests.support.cluster import allow, b64
from tests.support.proxy import proxy_to


def saved(folder, kubeconfig, name="kubeconfig"):
    (folder / name).write_text(yaml.safe_dump(kubeconfig))
    return folder / name


def as_secret(kubeconfig):
    return {"metadata": {"name": "far"}, "data": {"value": b64(yaml.safe_dump(kubeconfig))}}


async def read(client, namespace, name="a"):
    return await (await client.place(CONFIG_MAP, namespace.name, name)).get()


async def test_apply_keeps_every_character(far):
    characters = [chr(code) for code in range(0x10000) if not 0xD800 <= code < 0xE000]
    seeded = random.Random(1)
    characters += [chr(seeded.randrange(0x10000, 0x110000)) for _ in range(1000)]
    data = {"all": "".join(characters), "spaced": " ".join(characters)}
    body = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": data}
    await far.apply(body, "test")
    assert (
        json.loads(await far.cluster.kubectl("-n", far.name, "get", "cm/a", "-o", "json"))["data"]
        == data
    )


async def test_a_429_is_waited_out_and_then_reported(remote, far, tmp_path):
    await far.create("ConfigMap", "a")
    async with (
        proxy_to(remote) as proxy,
        connect_home(HomeOptions(saved(tmp_path, proxy.kubeconfig()))) as client,
    ):
        refusals = 2

        async def throttle(*_):
            nonlocal refusals
            refusals -= 1
            return web.Response(status=429, headers={"Retry-After": "0"}) if refusals >= 0 else None

        proxy.intercept = throttle
        assert await read(client, far)
        refusals = 100
        with pytest.raises(Problem) as caught:
            await read(client, far)
        assert caught.value.reason == "Throttled"


async def test_a_404_from_a_proxy_is_not_absence(remote, far, tmp_path):
    async with (
        proxy_to(remote) as proxy,
        connect_home(HomeOptions(saved(tmp_path, proxy.kubeconfig()))) as client,
    ):
        assert await read(client, far) is None

        async def lose_the_backend(*_):
            return web.Response(status=404, text="default backend")

        proxy.intercept = lose_the_backend
        with pytest.raises(Problem):
            await read(client, far)


async def test_a_rotated_token_file_is_read_again(remote, far, tmp_path):
    await far.create("ConfigMap", "a")
    kubeconfig = remote.local.kubeconfig_for("")
    kubeconfig["users"][0]["user"] = {"tokenFile": "token"}
    (tmp_path / "token").write_text("expired\n")
    async with connect_home(HomeOptions(saved(tmp_path, kubeconfig))) as client:
        with pytest.raises(Problem, match="does not accept the credentials"):
            await read(client, far)
        (tmp_path / "token").write_text(await far.account(allow("get", "configmaps")) + "\n")
        assert await read(client, far)


async def test_flags_select_entries_and_impersonate(remote, far, tmp_path):
    await far.create("ConfigMap", "a")
    await far.grant("alice", allow("get", "configmaps"))
    kubeconfig = remote.local.kubeconfig_for(remote.local.admin_token)
    kubeconfig["users"].append({"name": "nobody", "user": {"token": "wrong"}})
    kubeconfig["clusters"].append({"name": "nowhere", "cluster": {"server": "https://127.0.0.1:1"}})
    kubeconfig["contexts"].append(
        {"name": "broken", "context": {"cluster": "nowhere", "user": "nobody"}}
    )
    path = saved(tmp_path, kubeconfig | {"current-context": "broken"})

    async def reason(**options):
        try:
            async with connect_home(HomeOptions(path, **options)) as client:
                return "ok" if await read(client, far) else "absent"
        except Problem as problem:
            return problem.reason

    assert await reason(context="local") == "ok"
    assert await reason(cluster="local") == "Unauthorized"
    assert await reason(cluster="local", user="local") == "ok"
    assert await reason(context="local", as_user="alice") == "ok"
    assert await reason(context="local", as_user="bob") == "Forbidden"
    assert await reason(context="local", as_user="bob", as_groups=("x", "system:masters")) == "ok"
    assert await reason(context="local", user="misspelt") == "InvalidKubeconfig"


async def test_the_first_of_several_kubeconfigs_names_the_context(remote, tmp_path, monkeypatch):
    first = saved(tmp_path, remote.local.kubeconfig_for("token", "first"))
    context = {
        "name": "other",
        "context": {"cluster": "local", "user": "local", "namespace": "second"},
    }
    second = saved(tmp_path, {"current-context": "other", "contexts": [context]}, "second")
    monkeypatch.setenv("KUBECONFIG", f"{first}:{second}")
    async with connect_home(HomeOptions()) as client:
        assert client.namespace == "first"


async def test_an_allowed_plugin_is_run_again_when_its_token_fails(remote, far, tmp_path):
    await far.create("ConfigMap", "a")
    answer = tmp_path / "answer"
    kubeconfig = remote.local.kubeconfig_for("")
    plugin = {"apiVersion": "client.authentication.k8s.io/v1", "command": sys.executable}
    plugin["args"] = ["-c", f"print(open({str(answer)!r}).read())"]
    kubeconfig["users"][0]["user"] = {"exec": plugin}
    async with aclosing(
        Remotes(Egress(execCommands=[sys.executable], allowLoopback=True))
    ) as remotes:
        client = remotes.client(as_secret(kubeconfig), "value")
        with pytest.raises(Problem, match="exited with status 1"):
            await read(client, far)
        answer.write_text(json.dumps({"status": {"token": "expired"}}))
        with pytest.raises(Problem, match="does not accept the credentials"):
            await read(client, far)
        answer.write_text(json.dumps({"status": {"token": remote.local.admin_token}}))
        assert await read(client, far)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
async def test_loopback_is_refused_in_a_pod(remote, far, monkeypatch, host):
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    kubeconfig = remote.local.kubeconfig_for(remote.local.admin_token)
    kubeconfig["clusters"][0]["cluster"]["server"] = remote.local.server.replace("127.0.0.1", host)
    async with aclosing(Remotes(Egress())) as remotes:
        with pytest.raises(Problem, match=r"egress\.allowLoopback"):
            await read(remotes.client(as_secret(kubeconfig), "value"), far)


@pytest.mark.parametrize("cached", [False, True])
async def test_pages_shrink_for_large_objects_and_miss_none(remote, far, cached):
    names = {f"big-{n}" for n in range(30)}
    for name in names:
        last = await far.create(
            "ConfigMap", name, {"labels": {"big": "yes"}}, data={"k": "x" * 200_000}
        )
    resource = await remote.admin.discovery.resolve(CONFIG_MAP)
    floor = last["metadata"]["resourceVersion"] if cached else ""
    big = Selection(remote.admin, resource, far.name, labels="big", not_older_than=floor)
    pages = [page async for page in big.pages()]
    assert sorted(item["metadata"]["name"] for page in pages for item in page["items"]) == sorted(
        names
    )
    assert max(len(page["items"]) for page in pages) <= 10
    await remote.at("").delete("Namespace", far.name)
