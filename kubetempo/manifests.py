"""What a cluster needs installed: the CRDs, the admission policy and the controller's rights."""

from collections.abc import Iterable

import yaml

from kubetempo.api.base import CustomResource
from kubetempo.api.crd import definition
from kubetempo.api.kollect.inventory import KollectClusterInventory, KollectInventory
from kubetempo.api.kollect.profile import KollectProfile
from kubetempo.api.kollect.scope import KollectClusterScope, KollectScope
from kubetempo.api.kollect.sinks import FAMILIES, KollectConnectionTest
from kubetempo.api.kollect.target import KollectClusterTarget, KollectTarget
from kubetempo.api.objects import Object
from kubetempo.api.resourcesync import ResourceSync, SinkerContainer
from kubetempo.api.sharekube import ShareKube
from kubetempo.config import Config
from kubetempo.rules import admission

NAME = "kubetempo"
_RBAC = "rbac.authorization.k8s.io"
READ_VERBS = ["get", "list", "watch"]
COPY_VERBS = [*READ_VERBS, "create", "patch", "delete"]  # an apply that creates needs two verbs

_RECONCILED: tuple[type[CustomResource], ...] = (
    KollectInventory,
    KollectClusterInventory,
    KollectTarget,
    KollectClusterTarget,
    *FAMILIES.values(),
    KollectConnectionTest,
)
_KOLLECT: tuple[type[CustomResource], ...] = (
    KollectProfile,
    KollectScope,
    KollectClusterScope,
    *_RECONCILED,
)


def crds() -> list[Object]:
    others = [definition(ResourceSync), definition(SinkerContainer), definition(ShareKube)]
    return [*others, *map(definition, _KOLLECT)]


def definitions(config: Config) -> list[Object]:
    """The CRDs, the admission policy, and the role that the policy asks of service accounts."""
    replicate = [
        policy_rule(entry.group, entry.resources, ["replicate"]) for entry in config.watches
    ]
    role = _role("ClusterRole", {"name": admission.REPLICATOR_ROLE}, replicate)
    return [*crds(), *admission.policy(config), role]


def cluster_role(config: Config) -> Object:
    """The least that the controller needs for this configuration."""
    sinker, syncs = ResourceSync.KIND.group, ResourceSync.PLURAL
    copied = {"": {"configmaps", "secrets"}, sinker: {SinkerContainer.PLURAL}}
    for entry in (*config.watches, *config.sync_resources, *config.previews.resources):
        copied.setdefault(entry.group, set()).update(entry.resources)
    policies = ["validatingadmissionpolicies", "validatingadmissionpolicybindings"]
    rules = [
        policy_rule(sinker, [syncs], [*READ_VERBS, "patch"]),
        policy_rule(sinker, [f"{syncs}/status"], ["patch"]),
        policy_rule(sinker, [f"{syncs}/finalizers"], ["update"]),  # for blockOwnerDeletion
        policy_rule(ShareKube.KIND.group, [ShareKube.PLURAL], [*READ_VERBS, "patch"]),
        policy_rule(ShareKube.KIND.group, [f"{ShareKube.PLURAL}/status"], ["patch"]),
        *(policy_rule(group, sorted(resources), COPY_VERBS) for group, resources in copied.items()),
        *_inventory_rules(config),
        policy_rule("", ["namespaces"], READ_VERBS),
        policy_rule("", ["events"], ["create"]),
        policy_rule(admission.POLICY.group, policies, READ_VERBS),
    ]
    if config.previews.resources:
        rules += [
            policy_rule("", ["namespaces"], ["create"]),
            # For accessControl.restrict. Without `escalate` it can hand out only what it holds.
            policy_rule(_RBAC, ["roles", "rolebindings"], COPY_VERBS),
        ]
    return _role("ClusterRole", {"name": NAME}, rules)


def _inventory_rules(config: Config) -> list[Object]:
    group, reconciled = KollectInventory.KIND.group, [model.PLURAL for model in _RECONCILED]
    rules = [
        policy_rule(group, [model.PLURAL for model in _KOLLECT], READ_VERBS),
        policy_rule(group, [*reconciled, *(f"{name}/status" for name in reconciled)], ["patch"]),
        # Changing an object's owners needs the right to delete it, as does a test's TTL.
        policy_rule(group, [KollectConnectionTest.PLURAL], ["delete"]),
        *(policy_rule(e.group, e.resources, READ_VERBS) for e in config.inventories.resources),
    ]
    if config.inventories.read_api:
        rules += [
            policy_rule("authentication.k8s.io", ["tokenreviews"], ["create"]),
            policy_rule("authorization.k8s.io", ["subjectaccessreviews"], ["create"]),
        ]
    return rules


def rbac(config: Config, namespace: str = NAME) -> list[Object]:
    """An account in `namespace`, and its rights."""
    lease_rules = [
        policy_rule("coordination.k8s.io", ["leases"], ["create"]),
        policy_rule("coordination.k8s.io", ["leases"], ["get", "patch"])
        | {"resourceNames": [NAME]},
    ]
    here = {"name": NAME, "namespace": namespace}
    return [
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}},
        {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": here},
        *_bound(cluster_role(config), here),
        *_bound(_role("Role", here, lease_rules), here),
    ]


def to_yaml(objects: Iterable[Object]) -> str:
    return yaml.dump_all(objects, Dumper=_PlainDumper, sort_keys=False, width=100)


class _PlainDumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def policy_rule(group: str, resources: Iterable[str], verbs: list[str]) -> Object:
    return {"apiGroups": [group], "resources": list(resources), "verbs": verbs}


def _role(kind: str, metadata: Object, rules: list[Object]) -> Object:
    return {"apiVersion": f"{_RBAC}/v1", "kind": kind, "metadata": metadata, "rules": rules}


def _bound(role: Object, account: Object) -> list[Object]:
    binding = {
        "apiVersion": role["apiVersion"],
        "kind": f"{role['kind']}Binding",
        "metadata": role["metadata"],
        "roleRef": {"apiGroup": _RBAC, "kind": role["kind"], "name": role["metadata"]["name"]},
        "subjects": [{"kind": "ServiceAccount", **account}],
    }
    return [role, binding]
