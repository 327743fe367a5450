"""How to start the tools that kubetempo is compared with: their defaults, but on loopback."""

import argparse
import shutil
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmarks.bench import Bench, fresh_bench
from benchmarks.contenders import Contender
from kubetempo import manifests
from workers.local.processes import LOOPBACK, Process, environment_without, free_port, spawn


@dataclass(frozen=True)
class Peer:
    name: str
    arguments: Callable[[Bench], list[str]]
    program: str = "its program"
    """What the path in its option leads to."""

    def at(self, program: Path) -> Contender:
        """It gets kubetempo's CRDs, which take its objects as they are, and no admission policy."""
        stage = partial(fresh_bench, manifests.crds(), temporal=False)
        return Contender(self.name, stage, partial(self.run, program))

    @asynccontextmanager
    async def run(self, program: Path, bench: Bench) -> AsyncIterator[Process]:
        """The block begins once the peer has spoken to the API server."""
        environment = environment_without("KUBE", "AWS_", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY")
        environment["KUBECONFIG"] = str(bench.kubeconfig)
        environment["XDG_CACHE_HOME"] = str(bench.folder / "cache")  # for Kollect's Git mirrors
        mark, log = bench.audit.mark(), bench.folder / f"{self.name}.log"

        async def has_spoken() -> bool:
            return bench.audit.mark() > mark

        async with spawn([program, *self.arguments(bench)], log, env=environment) as process:
            await process.wait_until(has_spoken)
            yield process


Programs = Mapping[Peer, Path]
"""The peers that the user has given."""


def given(programs: Programs, *peers: Peer) -> list[Contender]:
    return [peer.at(programs[peer]) for peer in peers if peer in programs]


def _address() -> str:
    return f"{LOOPBACK}:{free_port()}"


def _uni_replicator(bench: Bench) -> list[str]:
    config = bench.folder / "uni-replicator.yaml"
    config.write_text("watches: [{apiVersion: v1, resources: [configmaps, secrets]}]")
    return [f"--config={config}"]


SINKER = Peer("Sinker", lambda _: [f"--admin-addr={_address()}"])
UNI_REPLICATOR = Peer("uni-replicator", _uni_replicator)
KUBERNETES_REPLICATOR = Peer(
    "kubernetes-replicator",
    lambda bench: [f"--kubeconfig={bench.kubeconfig}", f"--status-addr={_address()}"],
)
CLUSTER_SECRET = Peer(
    "ClusterSecret", lambda _: [], "a script that runs `kopf run -A` on its handlers"
)
SHAREKUBE = Peer(
    "ShareKube",
    lambda _: [f"--metrics-bind-address={_address()}", f"--health-probe-bind-address={_address()}"],
)
KOLLECT = Peer(
    "Kollect",
    lambda _: ["--validating-webhooks-enabled=false", f"--health-probe-bind-address={_address()}"],
    "a build of it that allows sinks on loopback",
)
PEERS = (SINKER, UNI_REPLICATOR, KUBERNETES_REPLICATOR, CLUSTER_SECRET, SHAREKUBE, KOLLECT)


def add_options(parser: argparse.ArgumentParser, peers: tuple[Peer, ...] = PEERS) -> None:
    for peer in peers:
        option = f"--{peer.name.lower()}"
        parser.add_argument(
            option, dest=peer.name, type=_program, metavar="PATH", help=peer.program
        )


def programs_of(options: argparse.Namespace) -> Programs:
    return {peer: path for peer in PEERS if (path := vars(options).get(peer.name))}


def _program(text: str) -> Path:
    """Absolute, since a peer runs in a folder of its own."""
    if not (found := shutil.which(Path(text).expanduser())):
        raise argparse.ArgumentTypeError(f"{text} is not a program that can be run")
    return Path(found).absolute()
