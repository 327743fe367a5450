"""A real Kubernetes control plane on loopback: etcd, the API server and the garbage collector."""

import asyncio
import base64
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import aiohttp
import yaml

from kubetempo.api.objects import Object
from kubetempo.kube.client import Client
from kubetempo.kube.home import HomeOptions, connect_home
from kubetempo.problems import Problem
from workers.local import programs
from workers.local.processes import LOOPBACK, Process, environment_without, free_port, spawn

_CONTROLLERS = (
    "clusterrole-aggregation",
    "garbagecollector",
    "namespace",
    "pvc-protection",
    "root-ca-cert-publisher",
    "serviceaccount",
    "serviceaccount-token",
)


@dataclass
class LocalCluster:
    folder: Path
    bin: Path
    server: str
    admin_token: str
    admin: Client = field(init=False)
    api_server: Process = field(init=False)
    start_api_server: Callable[[], Awaitable[Process]] = field(init=False)

    @property
    def kubeconfig(self) -> Path:
        """With every right."""
        return self.folder / "kubeconfig"

    def kubeconfig_for(self, token: str, namespace: str = "default") -> Object:
        authority = base64.b64encode((self.folder / "apiserver.crt").read_bytes()).decode()
        cluster = {"server": self.server, "certificate-authority-data": authority}
        context = {"cluster": "local", "user": "local", "namespace": namespace}
        return {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "local",
            "clusters": [{"name": "local", "cluster": cluster}],
            "users": [{"name": "local", "user": {"token": token}}],
            "contexts": [{"name": "local", "context": context}],
        }

    async def restart_api_server(self) -> None:
        """As after a crash. What it had stored is still in etcd."""
        await self.api_server.stop(grace=0)
        self.api_server = await self.start_api_server()
        await self.api_server.wait_until(lambda: _is_up(self))

    async def kubectl(self, *arguments: str, stdin: str = "") -> str:
        process = await asyncio.create_subprocess_exec(
            self.bin / "kubectl",
            f"--kubeconfig={self.kubeconfig}",
            f"--cache-dir={self.folder / 'kubectl-cache'}",
            *arguments,
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
        )
        output, errors = await process.communicate(stdin.encode())
        if process.returncode:
            raise Problem(
                "ProcessFailed", f"kubectl {' '.join(arguments)}: {errors.decode().strip()}"
            )
        return output.decode()


@asynccontextmanager
async def local_cluster(folder: Path, flags: Sequence[str] = ()) -> AsyncIterator[LocalCluster]:
    """Start a cluster whose files live in `folder`. `flags` go to the API server."""
    folder.mkdir(mode=0o700, parents=True)
    port = free_port()
    bin_ = await programs.fetch(programs.KUBERNETES)
    cluster = LocalCluster(folder, bin_, f"https://{LOOPBACK}:{port}", secrets.token_urlsafe())
    (folder / "tokens.csv").write_text(f"{cluster.admin_token},admin,admin,system:masters\n")
    etcd_url, peer_url = (f"http://{LOOPBACK}:{free_port()}" for _ in range(2))
    async with AsyncExitStack() as stack:

        async def start(program: str, *arguments: str) -> Process:
            environment = environment_without("ETCD_", "KUBERNETES_")
            started = spawn(
                [bin_ / program, *arguments], folder / f"{program}.log", env=environment
            )
            return await stack.enter_async_context(started)

        await start("etcd", *_etcd_flags(etcd_url, peer_url))
        cluster.start_api_server = partial(
            start, "kube-apiserver", *_api_server_flags(port, etcd_url), *flags
        )
        api_server = cluster.api_server = await cluster.start_api_server()
        await api_server.wait_until(lambda: asyncio.to_thread((folder / "apiserver.key").exists))
        cluster.kubeconfig.write_text(yaml.safe_dump(cluster.kubeconfig_for(cluster.admin_token)))
        cluster.admin = await stack.enter_async_context(
            connect_home(HomeOptions(cluster.kubeconfig))
        )
        await api_server.wait_until(lambda: _is_up(cluster))
        await start("kube-controller-manager", *_controller_manager_flags())
        yield cluster


def _etcd_flags(client_url: str, peer_url: str) -> list[str]:
    return [
        "--data-dir=etcd",
        f"--listen-client-urls={client_url}",
        f"--advertise-client-urls={client_url}",
        f"--listen-peer-urls={peer_url}",
        f"--initial-advertise-peer-urls={peer_url}",
        f"--initial-cluster=default={peer_url}",
        "--unsafe-no-fsync",  # the data is thrown away
    ]


def _api_server_flags(port: int, etcd_url: str) -> list[str]:
    return [
        f"--etcd-servers={etcd_url}",
        f"--bind-address={LOOPBACK}",
        f"--advertise-address={LOOPBACK}",
        f"--secure-port={port}",
        "--endpoint-reconciler-type=none",
        "--feature-gates=WatchList=false",  # conda-forge's etcd is too old for it
        "--cert-dir=.",
        "--token-auth-file=tokens.csv",
        "--authorization-mode=RBAC",
        "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
        "--service-cluster-ip-range=10.96.0.0/16",
        "--service-account-issuer=https://kubernetes.default.svc",
        # The key that the server makes for itself signs tokens too.
        "--service-account-key-file=apiserver.key",
        "--service-account-signing-key-file=apiserver.key",
    ]


def _controller_manager_flags() -> list[str]:
    return [
        "--kubeconfig=kubeconfig",
        f"--controllers={','.join(_CONTROLLERS)}",
        "--service-account-private-key-file=apiserver.key",
        "--root-ca-file=apiserver.crt",
        "--leader-elect=false",
        "--secure-port=0",
        "--kube-api-qps=500",
        "--kube-api-burst=1000",
    ]


async def _is_up(cluster: LocalCluster) -> bool:
    access = await cluster.admin.transport.access()
    try:
        async with aiohttp.ClientSession() as session:
            response = await session.get(
                f"{cluster.server}/readyz", ssl=access.tls, headers=access.headers
            )
            return await response.text() == "ok"
    except aiohttp.ClientError:
        return False
