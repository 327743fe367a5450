"""ShareKube, compatible with the operator of that name."""

from enum import StrEnum

from pydantic import Field

from kubetempo.api.base import AGE, Column, Condition, CustomResource, Generation, Model, Timestamp
from kubetempo.api.marks import PREVIEW_FINALIZER
from kubetempo.api.objects import Kind

MAX_RESOURCES = 1000


class Resource(Model):
    """An object to copy."""

    kind: str
    """In any letter case, or as its plural."""
    name: str
    namespace: str | None = None
    """By default the ShareKube's."""
    api_version: str | None = None
    """Needed only if two API groups have this kind."""


class TransformationRule(Model):
    kind: str
    remove_fields: tuple[str, ...] = Field(default=(), json_schema_extra={"maxItems": 100})
    """Dotted paths, such as spec.replicas, that copies of this kind go without."""


class TargetCluster(Model):
    name: str
    """What messages call the cluster."""
    kubeconfig_secret: str
    """A Secret in this namespace, with the key kubeconfig, value or config, or a single key."""


class AccessControl(Model):
    restrict: bool = False
    """Make Roles and RoleBindings for exactly the kinds that are copied."""
    allowed_source_namespaces: tuple[str, ...] = ()
    """Patterns that narrow where this preview reads. They grant nothing."""
    allowed_target_namespaces: tuple[str, ...] = ()
    """Patterns that narrow where this preview writes. They grant nothing."""


class SyncMode(StrEnum):
    ONCE = "Once"
    CONTINUOUS = "Continuous"


class ShareKubeSpec(Model):
    target_namespace: str
    """Where the copies go. It is created if it is missing, and never deleted."""
    ttl: str
    """How long the copies live, such as 90m, 1h30m or 7d."""
    resources: tuple[Resource, ...] = Field(json_schema_extra={"maxItems": MAX_RESOURCES})
    transformation_rules: tuple[TransformationRule, ...] = Field(
        default=(), json_schema_extra={"maxItems": 100}
    )
    target_cluster: TargetCluster | None = None
    access_control: AccessControl | None = None
    include_dependencies: bool = False
    """Also copy the ConfigMaps, Secrets, ServiceAccount and claims that the workloads refer to."""
    sync: SyncMode = SyncMode.ONCE
    """Once, the default, leaves a copy alone after it is made. Continuous follows the sources."""


class Phase(StrEnum):
    PROCESSING = "Processing"
    READY = "Ready"
    PARTIAL = "Partial"
    ERROR = "Error"
    EXPIRING = "Expiring"
    EXPIRED = "Expired"


class Location(Model):
    """Where objects of one kind may have been made. It is recorded before any is."""

    api_version: str
    kind: str
    namespace: str
    kubeconfig_secret: str | None = None

    @classmethod
    def of(cls, kind: Kind, namespace: str, kubeconfig_secret: str | None = None) -> "Location":
        return cls(
            api_version=kind.api_version,
            kind=kind.kind,
            namespace=namespace,
            kubeconfig_secret=kubeconfig_secret,
        )

    @property
    def type(self) -> Kind:
        return Kind(self.api_version, self.kind)


class Needs(Model):
    """What a workload referred to when it was copied, each as Kind/namespace/name."""

    workload: str
    required: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()


class ShareKubeStatus(Model):
    phase: str | None = None
    """Processing, Ready, Partial, Error, Expiring or Expired."""
    creation_time: Timestamp | None = None
    """When copying began."""
    expiration_time: Timestamp | None = None
    """creationTime plus ttl."""
    copied_resources: tuple[str, ...] | None = None
    """Each as Kind/sourceNamespace/name."""
    dynamic_permissions: tuple[str, ...] | None = None
    """The Roles that were made, each as namespace/name."""
    conditions: tuple[Condition, ...] | None = None
    observed_generation: Generation | None = None
    locations: tuple[Location, ...] | None = None
    dependencies: tuple[Needs, ...] | None = None


class ShareKube(CustomResource):
    """A preview environment: copies of some objects, which are deleted after a time."""

    KIND = Kind("sharekube.dev/v1alpha1", "ShareKube")
    PLURAL = "sharekubes"
    FEATURE = "sharekube"
    FINALIZER = PREVIEW_FINALIZER
    COLUMNS = (
        Column("Target", ".spec.targetNamespace"),
        Column("TTL", ".spec.ttl"),
        Column("Phase", ".status.phase"),
        AGE,
        Column("Expires", ".status.expirationTime", wide=True),
        Column("Message", '.status.conditions[?(@.type=="Ready")].message', wide=True),
    )

    spec: ShareKubeSpec
    status: ShareKubeStatus | None = None

    @property
    def observed(self) -> ShareKubeStatus:
        return self.status or ShareKubeStatus()

    @property
    def kubeconfig_secret(self) -> str | None:
        return self.spec.target_cluster.kubeconfig_secret if self.spec.target_cluster else None
