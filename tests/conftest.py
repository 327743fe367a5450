"""One real stack for the whole run.

`home` has a controller that all tests share. `remote` has none: it is the far end of syncs, and
the home of the controllers that a test starts for itself through `lab`.
"""

from contextlib import AsyncExitStack

import pytest
import trustme
from hypothesis import settings

from kubetempo.config import Inventories, Previews
from tests.support.cluster import running_cluster
from tests.support.lab import Lab
from tests.support.previews import preview_maker
from tests.support.replication import source_maker
from tests.support.syncs import sync_maker
from workers.local.controller import install, local_controller
from workers.local.temporal import local_temporal
from workers.temporal import connect_temporal

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")

SETTINGS = {
    "trustedNamespaces": ["trusted-*"],
    "watches": [
        {"apiVersion": "v1", "resources": ["secrets", "configmaps", "services"]},
        {"apiVersion": "test.kubetempo.dev/v1", "resources": ["widgets"]},
        {"apiVersion": "rbac.authorization.k8s.io/v1", "resources": ["roles"]},
    ],
    "syncResources": [
        {"apiVersion": "v1", "resources": ["namespaces", "services", "persistentvolumeclaims"]},
        {"apiVersion": "apps/v1", "resources": ["deployments"]},
        {"apiVersion": "batch/v1", "resources": ["jobs"]},
        {"apiVersion": "rbac.authorization.k8s.io/v1", "resources": ["roles"]},
        {"apiVersion": "test.kubetempo.dev/v1", "resources": ["widgets", "gadgets"]},
        {"apiVersion": "late.kubetempo.dev/v1", "resources": ["latecomers"]},
    ],
    "previews": {
        "resources": [
            *(entry.model_dump(mode="json", by_alias=True) for entry in Previews().resources),
            {"apiVersion": "test.kubetempo.dev/v1", "resources": ["widgets"]},
        ]
    },
    "inventories": {
        "resources": [
            *(entry.model_dump(mode="json", by_alias=True) for entry in Inventories().resources),
            {"apiVersion": "inventory.kubetempo.dev/v1", "resources": ["stragglers"]},
        ],
        "scrubKeys": ["pin"],
    },
}


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("stack")


@pytest.fixture(scope="session")
async def home(folder):
    async with running_cluster(folder / "home") as cluster:
        yield cluster


@pytest.fixture(scope="session")
def client_authority():
    """Issues client certificates that `remote` accepts."""
    return trustme.CA()


@pytest.fixture(scope="session")
async def remote(folder, client_authority):
    client_authority.cert_pem.write_to_path(folder / "clients.pem")
    async with running_cluster(
        folder / "remote", f"--client-ca-file={folder}/clients.pem"
    ) as cluster:
        yield cluster


@pytest.fixture(scope="session")
async def temporal_server(folder):
    async with local_temporal(folder / "temporal") as server:
        yield server


@pytest.fixture(scope="session")
async def temporal(temporal_server):
    return await connect_temporal({"target_host": temporal_server.address})


@pytest.fixture(scope="session")
async def controller(folder, home, temporal_server):
    kubeconfig = await install(home.local, SETTINGS)
    arguments = [f"--temporal-address={temporal_server.address}", "--log-level=debug"]
    async with local_controller(
        folder / "controller", kubeconfig, SETTINGS, "run", *arguments
    ) as running:
        yield running
    assert running.process.popen.returncode == 0
    assert "unexpected error" not in running.process.log.read_text()


@pytest.fixture
async def ns(home, controller):
    return await home.namespace()


@pytest.fixture
async def far(remote):
    """A namespace of the other cluster."""
    return await remote.namespace("far")


@pytest.fixture
def sync(temporal):
    return sync_maker(temporal)


@pytest.fixture
def source(temporal):
    return source_maker(temporal)


@pytest.fixture
def share(temporal):
    return preview_maker(temporal)


@pytest.fixture(scope="session")
async def lab_kubeconfig(remote):
    return await install(remote.local, SETTINGS)


@pytest.fixture
async def lab(remote, lab_kubeconfig, tmp_path):
    async with AsyncExitStack() as stack:
        lab = Lab(remote, lab_kubeconfig, tmp_path, stack)
        await lab.start_temporal()
        yield lab
    await lab.clear()
