"""kubetempo itself as a child process, with no more rights than its generated RBAC gives."""

import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import aiohttp
import yaml
from prometheus_client.parser import text_string_to_metric_families

from kubetempo import manifests
from kubetempo.api.objects import Object
from kubetempo.config import Config
from workers.local.cluster import LocalCluster
from workers.local.processes import LOOPBACK, Process, environment_without, free_port, spawn


@dataclass(frozen=True)
class LocalController:
    process: Process
    admin_url: str

    async def get(self, path: str) -> str | None:
        try:
            async with aiohttp.request("GET", self.admin_url + path) as response:
                return await response.text() if response.ok else None
        except aiohttp.ClientError:
            return None

    async def is_ready(self) -> bool:
        return await self.get("/ready") is not None

    def peak_memory(self) -> float:
        """The most that the process has held so far, in MiB. Only Linux keeps that figure."""
        status = Path(f"/proc/{self.process.popen.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) / 1024

    async def metric(self, name: str, **labels: str) -> float:
        """The sum of the samples that have these labels."""
        families = text_string_to_metric_families(await self.get("/metrics") or "")
        samples = (sample for family in families for sample in family.samples)
        return sum(
            s.value for s in samples if s.name == name and labels.items() <= s.labels.items()
        )


async def install(cluster: LocalCluster, settings: Object) -> Path:
    """Apply the manifests for a configuration, and return the controller's kubeconfig."""
    config = Config.model_validate(settings)
    objects = manifests.to_yaml([*manifests.definitions(config), *manifests.rbac(config)])
    await cluster.kubectl("apply", "--server-side", "-f", "-", stdin=objects)
    await cluster.kubectl("wait", "--for=condition=Established", "crd", "--all")
    name = manifests.NAME
    token = await cluster.kubectl("-n", name, "create", "token", name, "--duration=8760h")
    kubeconfig = cluster.folder / "controller.kubeconfig"
    kubeconfig.write_text(yaml.safe_dump(cluster.kubeconfig_for(token.strip(), name)))
    return kubeconfig


@asynccontextmanager
async def local_controller(
    folder: Path, kubeconfig: Path, settings: Object, *arguments: str
) -> AsyncIterator[LocalController]:
    """Run `kubetempo ARGUMENTS`, out of reach of the user's own configuration."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.yaml").write_text(yaml.safe_dump(settings))
    address = f"{LOOPBACK}:{free_port()}"
    command = [sys.executable, "-P", "-m", "workers", *arguments]
    command += [f"--kubeconfig={kubeconfig}", "--config=config.yaml", f"--admin-addr={address}"]
    environment = environment_without(
        "TEMPORAL_", "KUBERNETES_", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"
    )
    environment["TEMPORAL_CONFIG_FILE"] = str(folder / "no-profile.toml")
    async with spawn(command, folder / "kubetempo.log", grace=20, env=environment) as process:
        controller = LocalController(process, f"http://{address}")
        await process.wait_until(controller.is_ready)
        yield controller
