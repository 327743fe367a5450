"""What a cluster needs installed: the CRDs, the admission policy and the controller's rights."""

from collections.abc import Iterable
from itertools import groupby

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
_MODELS: tuple[type[CustomResource], ...] = (ResourceSync, SinkerContainer, ShareKube, *_KOLLECT)


def policy_rule(group: str, resources: Iterable[str], verbs: list[str]) -> Object:
    return {"apiGroups": [group], "resources": list(resources), "verbs": verbs}


PREVIEW_RULES = [
    policy_rule("", ["namespaces"], ["create"]),
    # For accessControl.restrict. Without `escalate` it can hand out only what it holds.
    policy_rule(_RBAC, ["roles", "rolebindings"], COPY_VERBS),
]
READ_API_RULES = [
    policy_rule("authentication.k8s.io", ["tokenreviews"], ["create"]),
    policy_rule("authorization.k8s.io", ["subjectaccessreviews"], ["create"]),
]
LEASE_RULES = [
    policy_rule("coordination.k8s.io", ["leases"], ["create"]),
    policy_rule("coordination.k8s.io", ["leases"], ["get", "patch"]) | {"resourceNames": [NAME]},
]


def crds() -> list[Object]:
    return [definition(model) for model in _MODELS]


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
        rules += PREVIEW_RULES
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
        rules += READ_API_RULES
    return rules


def tenant_roles(*, read_api: bool) -> list[Object]:
    """What the cluster's own `view` and `edit` roles gain. Neither may write a status."""
    # `view` must not see Secrets: a container may hold a copy of one, and so may the rows
    # that the read API serves to whoever can read their inventory.
    private: list[type[CustomResource]] = [SinkerContainer]
    if read_api:
        private += [KollectInventory, KollectClusterInventory]
    # A scope limits the tenant, so it is not the tenant's to edit.
    editable = [model for model in _MODELS if model.NAMESPACED and model is not KollectScope]
    grants = {
        "view": ([model for model in _MODELS if model not in private], READ_VERBS),
        "edit": (editable, [*COPY_VERBS, "update", "deletecollection"]),
    }
    roles = []
    for name, (models, verbs) in grants.items():
        groups = groupby(models, key=lambda model: model.KIND.group)
        rules = [policy_rule(group, (m.PLURAL for m in found), verbs) for group, found in groups]
        labels = {f"{_RBAC}/aggregate-to-{name}": "true"}
        roles.append(_role("ClusterRole", {"name": f"{NAME}-{name}", "labels": labels}, rules))
    return roles


def rbac(config: Config, namespace: str = NAME) -> list[Object]:
    """An account in `namespace`, its rights, and those of tenants."""
    here = {"name": NAME, "namespace": namespace}
    return [
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}},
        {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": here},
        *_bound(cluster_role(config), here),
        *_bound(_role("Role", here, LEASE_RULES), here),
        *tenant_roles(read_api=config.inventories.read_api is not None),
    ]


def to_yaml(objects: Iterable[Object]) -> str:
    return yaml.dump_all(objects, Dumper=_PlainDumper, sort_keys=False, width=100)


class _PlainDumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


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
