"""ResourceSync and SinkerContainer, compatible with Sinker's."""

from enum import StrEnum
from typing import Any, Literal

from pydantic import ConfigDict, Field

from kubetempo.api.base import AGE, Column, Condition, CustomResource, Generation, Model, rule
from kubetempo.api.marks import SYNC_FINALIZER
from kubetempo.api.objects import Kind

API_VERSION = "sinker.influxdata.io/v1alpha1"
MAX_MAPPINGS = 256

Role = Literal["source", "target"]


class ResourceRef(Model):
    """An object, without its namespace."""

    api_version: str
    kind: str
    name: str

    @property
    def type(self) -> Kind:
        return Kind(self.api_version, self.kind)


class SecretRef(Model):
    """A key of a Secret in the controller's cluster."""

    name: str
    key: str
    namespace: str | None = None
    """By default the ResourceSync's. A Secret elsewhere must allow this namespace in its
    annotation sinker.influxdata.io/allowed-namespaces."""


class KubeConfig(Model):
    secret_ref: SecretRef


class ClusterRef(Model):
    """A cluster, reached with the rights of a kubeconfig."""

    kube_config: KubeConfig
    namespace: str | None = None
    """The object's namespace there. By default that of the kubeconfig's context, or `default`."""


class End(Model):
    resource_ref: ResourceRef
    cluster: ClusterRef | None = None
    """Without it, the object is in this cluster and in the ResourceSync's namespace."""


class Mapping(Model):
    """Copies one value. At least one of the two paths is needed."""

    model_config = ConfigDict(
        json_schema_extra=rule(
            "has(self.fromFieldPath) || has(self.toFieldPath)",
            "a mapping needs fromFieldPath, toFieldPath or both; "
            "to copy the whole object, leave mappings out",
        )
    )

    from_field_path: str | None = None
    """JSONPath into the source, without the leading `$.`. By default the whole source."""
    to_field_path: str | None = None
    """Dotted path in the target, such as data.key or data['tls.crt']. Without it, the selected
    value is an object that becomes the target."""


class ResourceSyncSpec(Model):
    model_config = ConfigDict(
        json_schema_extra=rule(
            "self == oldSelf", "spec is immutable: delete the ResourceSync and create it again"
        )
    )

    source: End
    """The object that is read."""
    target: End
    """The object that is written."""
    mappings: tuple[Mapping, ...] = Field(default=(), json_schema_extra={"maxItems": MAX_MAPPINGS})
    """Applied in order to an empty target. Without any, the whole source is copied."""


class Origin(StrEnum):
    CREATING = "Creating"
    CREATED = "Created"
    ADOPTED = "Adopted"


class TargetRecord(Model):
    """What clean-up must know. It is recorded before the target is written."""

    uid: str | None = None
    origin: Origin | None = None
    """A target that this sync Created is deleted with it. An Adopted one existed before."""


class ResourceSyncStatus(Model):
    conditions: tuple[Condition, ...] | None = None
    observed_generation: Generation | None = None
    source_uid: str | None = None
    """Identifies the source, whichever kubeconfig leads to it."""
    target: TargetRecord | None = None


class ResourceSync(CustomResource):
    """Keeps a target object equal to a source object, or to fields of it."""

    KIND = Kind(API_VERSION, "ResourceSync")
    PLURAL = "resourcesyncs"
    FEATURE = "resourcesync"
    FINALIZER = SYNC_FINALIZER
    COLUMNS = (
        Column("Kind", ".spec.target.resourceRef.kind"),
        Column("Source", ".spec.source.resourceRef.name"),
        Column("Target", ".spec.target.resourceRef.name"),
        Column("Ready", '.status.conditions[?(@.type=="Ready")].status'),
        Column("Reason", '.status.conditions[?(@.type=="Ready")].reason'),
        AGE,
        Column("Origin", ".status.target.origin", wide=True),
        Column("Message", '.status.conditions[?(@.type=="Ready")].message', wide=True),
    )

    spec: ResourceSyncSpec
    status: ResourceSyncStatus | None = None

    def end(self, role: Role) -> End:
        return self.spec.source if role == "source" else self.spec.target

    @property
    def observed(self) -> ResourceSyncStatus:
        return self.status or ResourceSyncStatus()

    @property
    def is_inherited(self) -> bool:
        """Sinker has worked on it and we have not: we record before we add the finalizer."""
        return self.has_finalizer and self.observed.target is None

    @property
    def reason(self) -> str | None:
        """That of its `Ready` condition."""
        return next((c.reason for c in self.observed.conditions or () if c.type == "Ready"), None)

    @property
    def record(self) -> TargetRecord:
        return self.observed.target or TargetRecord()


class SinkerContainer(CustomResource):
    """Holds any structured data, as the source or the target of a ResourceSync."""

    KIND = Kind(API_VERSION, "SinkerContainer")
    PLURAL = "sinkercontainers"

    spec: dict[str, Any]
    """Any JSON object."""
