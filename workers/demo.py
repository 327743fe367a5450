"""`kubetempo demo`: the examples at work, on a throwaway cluster."""

import asyncio
import shlex
import tempfile
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from rich.console import Console

from kubetempo.problems import Problem
from workers.local import programs
from workers.local.cluster import LocalCluster, local_cluster
from workers.local.controller import install, local_controller
from workers.local.temporal import LocalTemporal, local_temporal

EXAMPLES = Path(__file__).with_name("examples")
_PATIENCE_SECONDS = 30

console = Console(highlight=False, markup=False, soft_wrap=True)


@dataclass(frozen=True)
class _Terminal:
    """Runs kubectl for an audience."""

    cluster: LocalCluster

    async def run(self, command: str) -> None:
        self._show(command, await self.cluster.kubectl(*shlex.split(command)))

    async def apply(self, example: str) -> None:
        output = await self.cluster.kubectl("apply", "-f", str(EXAMPLES / example))
        self._show(f"apply -f deploy/examples/{example}", output)

    async def expect(self, command: str, *wanted: str) -> None:
        """Repeat a command until it prints what it should."""
        output = ""
        try:
            async with asyncio.timeout(_PATIENCE_SECONDS):
                while not all(text in output for text in wanted):
                    try:
                        output = await self.cluster.kubectl(*shlex.split(command))
                    except Problem as problem:
                        output = problem.message
        except TimeoutError:
            message = f"`kubectl {command}` should have printed {wanted}, but printed: {output}"
            raise Problem("DemoFailed", message) from None
        self._show(command, output)

    def _show(self, command: str, output: str) -> None:
        console.print(f"$ kubectl {command}", style="cyan")
        console.print(output.rstrip())


async def run_demo(once: bool) -> None:
    await programs.fetch(programs.KUBERNETES)
    with tempfile.TemporaryDirectory(prefix="kubetempo-demo-") as name:
        folder = Path(name)
        _heading("Starting etcd, a Kubernetes API server, Temporal and kubetempo on loopback")
        async with (
            local_temporal(folder / "temporal", usual_ports=True) as temporal,
            local_cluster(folder / "cluster") as cluster,
            local_controller(
                folder,
                await install(cluster, {}),
                {},
                "run",
                f"--temporal-address={temporal.address}",
            ) as controller,
        ):
            for show in (_show_sync, _show_replication, _show_preview):
                await show(_Terminal(cluster))
            if once:
                _heading("Every result was as expected")
                return
            _invite(cluster, temporal, controller.process.log)
            async with controller.process.supervised():
                await asyncio.Future()


async def _show_sync(terminal: _Terminal) -> None:
    read = "get configmap demo-copy -o jsonpath={.data.message}"
    _heading("A ResourceSync copies its source")
    await terminal.apply("resourcesync.yaml")
    await terminal.expect("get resourcesync demo", "Synced")
    await terminal.expect(read, "hello")
    _heading("The copy follows an edit")
    await terminal.run("""patch configmap demo-source -p '{"data":{"message":"good morning"}}'""")
    await terminal.expect(read, "good morning")
    _heading("A deleted copy comes back")
    await terminal.run("delete configmap demo-copy --wait=false")
    await terminal.expect(read, "good morning")


async def _show_replication(terminal: _Terminal) -> None:
    replicas = "get secrets -A -l replicator.kuoss.github.io/managed"
    _heading("An annotation replicates a Secret to every team's namespace")
    await terminal.apply("replication.yaml")
    await terminal.expect(replicas, "team-a", "team-b")
    _heading("A new namespace gets its replica at once")
    await terminal.run("create namespace team-c")
    await terminal.expect(replicas, "team-c")


async def _show_preview(terminal: _Terminal) -> None:
    preview, copies = "-n dev get sharekube shop", "-n preview-shop get deployments,configmaps"
    _heading("A ShareKube copies a Deployment, and what it needs, into a preview namespace")
    await terminal.apply("sharekube.yaml")
    await terminal.expect(preview, "Ready")
    await terminal.expect(copies, "deployment.apps/shop", "shop-settings")
    _heading("Its TTL is a durable timer. Shortened, it ends the preview")
    await terminal.run("""-n dev patch sharekube shop --type=merge -p '{"spec":{"ttl":"2s"}}'""")
    await terminal.expect(preview, "Expired")
    await terminal.expect("-n preview-shop get deployments -o jsonpath={.items}", "[]")


def _invite(cluster: LocalCluster, temporal: LocalTemporal, log: Path) -> None:
    workflow = "resourcesync/default/demo"
    path = shlex.quote(f"{cluster.bin}:{temporal.program.parent}")
    _heading("Your turn, in another terminal. Ctrl-C here stops everything")
    console.print(
        f"export KUBECONFIG={shlex.quote(str(cluster.kubeconfig))}\n"
        f"export TEMPORAL_ADDRESS={temporal.address}\n"
        f'export PATH={path}:"$PATH"\n'
        "kubectl edit configmap demo-source\n"
        f"temporal workflow signal -w {workflow} --name resync\n\n"
        f"Temporal UI:  {temporal.ui}/namespaces/default/workflows/{quote(workflow, safe='')}\n"
        f"Log:          {log}"
    )


def _heading(text: str) -> None:
    console.print(f"\n{text}", style="bold")
