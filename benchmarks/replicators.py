"""How each replicator is told to copy a Secret to many namespaces."""

from base64 import b64encode
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from benchmarks.bench import ROUND, Bench, fresh_bench
from benchmarks.contenders import Contender
from benchmarks.peers import CLUSTER_SECRET, KUBERNETES_REPLICATOR, UNI_REPLICATOR, Programs, given
from benchmarks.results import OURS
from kubetempo.api import marks
from kubetempo.api.objects import SECRET, Kind, Object

HOME = "platform"
PREFIX = "app-"
"""Of every target's name. It sorts before `HOME`, or a restarted peer misses its own replicas."""

_CLUSTER_SECRET = Kind("clustersecret.io/v1", "ClusterSecret")
_CLUSTER_SECRET_DEFINITION: Object = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": "clustersecrets.clustersecret.io"},
    "spec": {
        "group": "clustersecret.io",
        "scope": "Cluster",
        "names": {"kind": "ClusterSecret", "plural": "clustersecrets"},
        "versions": [
            {
                "name": "v1",
                "served": True,
                "storage": True,
                "schema": {
                    "openAPIV3Schema": {
                        "type": "object",
                        "x-kubernetes-preserve-unknown-fields": True,
                    }
                },
            }
        ],
    },
}
_WISHES: dict[str, Callable[[list[str]], Object]] = {
    OURS: lambda _: {marks.REPLICATE_TO: f"{PREFIX}*"},
    UNI_REPLICATOR.name: lambda targets: {marks.REPLICATE_TO: ",".join(targets)},
    KUBERNETES_REPLICATOR.name: lambda _: {"replicator.v1.mittwald.de/replicate-to": f"{PREFIX}.*"},
}


def replicators(programs: Programs) -> list[Contender]:
    stage = partial(fresh_bench, [_CLUSTER_SECRET_DEFINITION], temporal=False)
    peers = given(programs, CLUSTER_SECRET, KUBERNETES_REPLICATOR, UNI_REPLICATOR)
    return [replace(peer, stage=stage) for peer in peers]


def secret_data(round_: str, size: int) -> Object:
    return {"value": b64encode(round_.ljust(size, "x").encode()).decode()}


async def publish(
    contender: str, bench: Bench, name: str, round_: str, targets: list[str], size: int = 1000
) -> None:
    """Create or edit a source. Only a replicator that has no patterns needs `targets`."""
    metadata, data = {"labels": {ROUND: round_}}, secret_data(round_, size)
    if contender == CLUSTER_SECRET.name:
        await bench.put(
            _CLUSTER_SECRET, "", name, metadata, data=data, matchNamespace=[f"{PREFIX}.*"]
        )
    else:
        await bench.put(
            SECRET, HOME, name, metadata | {"annotations": _WISHES[contender](targets)}, data=data
        )
