"""`kubetempo demo`: the examples at work, on a throwaway cluster."""

import asyncio
import os
import shlex
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from rich.console import Console

from kubetempo.problems import Problem
from workers.local import programs
from workers.local.cluster import local_cluster
from workers.local.controller import install, local_controller
from workers.local.git import local_git
from workers.local.postgres import local_postgres
from workers.local.temporal import LocalTemporal, local_temporal

EXAMPLES = Path(__file__).with_name("examples")
_PATIENCE_SECONDS = 30

console = Console(highlight=False, markup=False, soft_wrap=True)


@dataclass(frozen=True)
class _Terminal:
    """Runs commands for an audience, in the environment that the audience is offered."""

    variables: dict[str, str]
    programs: list[Path]

    async def run(self, command: str) -> None:
        output, succeeded = await self._try(command)
        if not succeeded:
            raise Problem("DemoFailed", f"`{command}` failed: {output}")
        self._show(command, output)

    async def expect(self, command: str, *wanted: str) -> None:
        """Repeat a command until it prints what it should."""
        output = ""
        try:
            async with asyncio.timeout(_PATIENCE_SECONDS):
                while not all(text in output for text in wanted):
                    output, _ = await self._try(command)
        except TimeoutError:
            message = f"`{command}` should have printed {wanted}, but printed: {output}"
            raise Problem("DemoFailed", message) from None
        self._show(command, output)

    def exports(self) -> str:
        lines = [f"export {name}={shlex.quote(value)}" for name, value in self.variables.items()]
        path = shlex.quote(os.pathsep.join(map(str, self.programs)))
        return "\n".join([*lines, f'export PATH={path}:"$PATH"'])

    async def _try(self, command: str) -> tuple[str, bool]:
        process = await asyncio.create_subprocess_shell(
            f"{self.exports()}\n{command}",
            cwd=EXAMPLES,
            # Nothing of the user's own settings, and no file in their home folder.
            env={
                "PATH": os.environ["PATH"],
                "HOME": str(Path(self.variables["KUBECONFIG"]).parent),
            },
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
        )
        output, _ = await process.communicate()
        return output.decode(), process.returncode == 0

    def _show(self, command: str, output: str) -> None:
        console.print(f"$ {command}", style="cyan")
        console.print(output.rstrip())


async def run_demo(once: bool) -> None:
    await programs.fetch(programs.KUBERNETES)
    with tempfile.TemporaryDirectory(prefix="kubetempo-demo-") as name:
        folder = Path(name)
        _heading("Starting Kubernetes, Temporal, Postgres, a Git server and kubetempo on loopback")
        async with (
            local_temporal(folder / "temporal", usual_ports=True) as temporal,
            local_postgres() as postgres,
            local_git(folder / "git") as git,
            local_cluster(folder / "cluster") as cluster,
            local_controller(
                folder,
                await install(cluster, {}),
                {},
                "run",
                f"--temporal-address={temporal.address}",
            ) as controller,
        ):
            variables = {
                "KUBECONFIG": str(cluster.kubeconfig),
                "TEMPORAL_ADDRESS": temporal.address,
                "DSN": postgres.dsn,
                "GIT_URL": git.url,
                "GIT_TOKEN": git.token,
                "REPOSITORY": str(git.repository),
            }
            ours = Path(sys.executable).parent
            terminal = _Terminal(
                variables, [cluster.bin, temporal.program.parent, postgres.bin, ours]
            )
            for show in (_show_sync, _show_replication, _show_preview, _show_inventory):
                await show(terminal)
            if once:
                _heading("Every result was as expected")
                return
            _invite(terminal, temporal, controller.process.log)
            async with controller.process.supervised():
                await asyncio.Future()


async def _show_sync(terminal: _Terminal) -> None:
    read = "kubectl get configmap demo-copy -o jsonpath={.data.message}"
    _heading("A ResourceSync copies its source. The manifests are those of deploy/examples")
    await terminal.run("kubectl apply -f resourcesync.yaml")
    await terminal.expect("kubectl get resourcesync demo", "Synced")
    await terminal.expect(read, "hello")

    _heading("The copy follows an edit")
    await terminal.run("""kubectl patch cm demo-source -p '{"data":{"message":"good morning"}}'""")
    await terminal.expect(read, "good morning")

    _heading("A deleted copy comes back")
    await terminal.run("kubectl delete configmap demo-copy --wait=false")
    await terminal.expect(read, "good morning")


async def _show_replication(terminal: _Terminal) -> None:
    replicas = "kubectl get secrets -A -l replicator.kuoss.github.io/managed"
    _heading("An annotation replicates a Secret to every team's namespace")
    await terminal.run("kubectl apply -f replication.yaml")
    await terminal.expect(replicas, "team-a", "team-b")

    _heading("A new namespace gets its replica at once")
    await terminal.run("kubectl create namespace team-c")
    await terminal.expect(replicas, "team-c")


async def _show_preview(terminal: _Terminal) -> None:
    preview, copies = "kubectl -n dev get sharekube shop", "kubectl -n preview-shop get deployments"
    _heading("A ShareKube copies a Deployment, and what it needs, into a preview namespace")
    await terminal.run("kubectl apply -f sharekube.yaml")
    await terminal.expect(preview, "Ready")
    await terminal.expect(f"{copies},configmaps", "deployment.apps/shop", "shop-settings")

    _heading("Its TTL is a durable timer. Shortened, it ends the preview")
    shorten = """--type=merge -p '{"spec":{"ttl":"2s"}}'"""
    await terminal.run(f"kubectl -n dev patch sharekube shop {shorten}")
    await terminal.expect(preview, "Expired")
    await terminal.expect(copies, "No resources found")


async def _show_inventory(terminal: _Terminal) -> None:
    query = "SELECT payload->>'name' AS name, payload->'attributes' AS attributes"
    rows = f'psql "$DSN" -c "{query} FROM inventory_items"'
    credentials = '--from-literal=dsn="$DSN" --from-literal=token="$GIT_TOKEN"'
    _heading("An inventory exports the images of Deployments to Postgres and to Git")
    await terminal.run("kubectl create deployment cart --image=cart:1")
    await terminal.run(f"kubectl create secret generic inventory-sinks {credentials}")
    await terminal.run(
        'sed "s|endpoint: .*|endpoint: $GIT_URL|" inventory.yaml | kubectl apply -f -'
    )
    await terminal.expect("kubectl get kinv", "Exported")
    await terminal.expect(rows, "cart:1")

    _heading("A new image changes one row, and makes one commit")
    await terminal.run("kubectl set image deployment/cart cart=cart:2")
    await terminal.expect(rows, "cart:2")
    await terminal.expect('git -C "$REPOSITORY" show --format=%s --unified=0', "image: cart:2")


def _invite(terminal: _Terminal, temporal: LocalTemporal, log: Path) -> None:
    workflow = "resourcesync/default/demo"
    _heading("Your turn, in another terminal. Ctrl-C here stops everything")
    console.print(
        f"{terminal.exports()}\n"
        "kubetempo status\n"
        "kubectl edit configmap demo-source\n"
        f"kubetempo history {workflow}\n"
        f"temporal workflow signal -w {workflow} --name resync\n\n"
        f"Temporal UI:  {temporal.ui}/namespaces/default/workflows/{quote(workflow, safe='')}\n"
        f"Log:          {log}"
    )


def _heading(text: str) -> None:
    console.print(f"\n{text}", style="bold")
