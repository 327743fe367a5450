"""What a cluster needs installed: the CRDs, and the rights of the controller."""

from collections.abc import Iterable

import yaml

from kubetempo.api.crd import definition
from kubetempo.api.objects import Kind, Object
from kubetempo.api.resourcesync import ResourceSync, SinkerContainer
from kubetempo.config import Config

NAME = "kubetempo"
_RBAC = "rbac.authorization.k8s.io"
_READ = ["get", "list", "watch"]
_COPY = [*_READ, "create", "patch", "delete"]  # an apply that creates needs both verbs


def definitions() -> list[Object]:
    return [definition(ResourceSync), definition(SinkerContainer)]


def rbac(config: Config, namespace: str = NAME) -> list[Object]:
    """The least that a controller in `namespace` needs for this configuration."""
    sinker = ResourceSync.KIND.group
    cluster_rules = [
        _rule(sinker, [ResourceSync.PLURAL], [*_READ, "patch"]),
        _rule(sinker, [f"{ResourceSync.PLURAL}/status"], ["patch"]),
        _rule(sinker, [f"{ResourceSync.PLURAL}/finalizers"], ["update"]),  # for blockOwnerDeletion
        _rule(sinker, [SinkerContainer.PLURAL], _COPY),
        _rule("", ["configmaps", "secrets"], _COPY),
        _rule("", ["events"], ["create"]),
        *(_rule(Kind(r.api_version, "").group, r.resources, _COPY) for r in config.sync_resources),
    ]
    lease_rules = [
        _rule("coordination.k8s.io", ["leases"], ["create"]),
        _rule("coordination.k8s.io", ["leases"], ["get", "patch"]) | {"resourceNames": [NAME]},
    ]
    here = {"name": NAME, "namespace": namespace}
    return [
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}},
        {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": here},
        *_bound_role("ClusterRole", {"name": NAME}, cluster_rules, here),
        *_bound_role("Role", here, lease_rules, here),
    ]


def to_yaml(objects: Iterable[Object]) -> str:
    return yaml.dump_all(objects, Dumper=_PlainDumper, sort_keys=False, width=100)


class _PlainDumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def _rule(group: str, resources: Iterable[str], verbs: list[str]) -> Object:
    return {"apiGroups": [group], "resources": list(resources), "verbs": verbs}


def _bound_role(kind: str, metadata: Object, rules: list[Object], account: Object) -> list[Object]:
    common = {"apiVersion": f"{_RBAC}/v1", "kind": kind, "metadata": metadata}
    binding = {
        "kind": f"{kind}Binding",
        "roleRef": {"apiGroup": _RBAC, "kind": kind, "name": metadata["name"]},
        "subjects": [{"kind": "ServiceAccount", **account}],
    }
    return [common | {"rules": rules}, common | binding]
