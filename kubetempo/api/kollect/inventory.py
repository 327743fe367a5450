"""KollectInventory and KollectClusterInventory: where rows are exported, and how often."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import ConfigDict, Field, WithJsonSchema

from kubetempo.api.base import (
    AGE,
    STORED,
    Column,
    Condition,
    CustomResource,
    Generation,
    Model,
    Timestamp,
)
from kubetempo.api.kollect.common import (
    API_VERSION,
    Count,
    Interval,
    LabelSelector,
    Name,
    ObjectRef,
    Status,
    at_most,
    condition_column,
    distinct,
)
from kubetempo.api.kollect.target import NOT_EMPTY
from kubetempo.api.objects import Kind

MAX_SINKS = 20

# A CRD's schema cannot say "a string or an object", so these are checked as `SinkRef` by a pass.
_NameOrRef = Annotated[Any, WithJsonSchema({"x-kubernetes-preserve-unknown-fields": True})]


class SinkRef(Model):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    name: str
    namespace: str | None = None
    export_min_interval: str | None = None
    max_export_bytes: int | None = Field(default=None, ge=1)


class HttpEndpoint(Model):
    enabled: bool = False
    """Serve this inventory through the read API, if the controller's configuration has that on."""
    port: int | None = Field(default=None, json_schema_extra={"minimum": 1, "maximum": 65535})
    """Not supported: one port serves every inventory."""


class _Exports(Model):
    snapshot_sink_refs: tuple[_NameOrRef, ...] = at_most(MAX_SINKS)
    """KollectSnapshotSinks, each as a name or as {name, exportMinInterval, maxExportBytes}."""
    database_sink_refs: tuple[_NameOrRef, ...] = at_most(MAX_SINKS)
    """KollectDatabaseSinks, likewise."""
    event_sink_refs: tuple[_NameOrRef, ...] = at_most(MAX_SINKS)
    """KollectEventSinks, likewise."""
    export_min_interval: Interval = Field(default="30s", json_schema_extra=STORED)
    """How often an unchanged payload is exported again: 30s by default, never with 0s. A change
    is exported at once."""
    suspend: bool = False


class InventorySpec(_Exports):
    max_export_bytes: Count | None = Field(default=None, json_schema_extra={"minimum": 1})
    http_endpoint: HttpEndpoint = HttpEndpoint()


class ClusterInventorySpec(_Exports):
    namespace_selector: LabelSelector = Field(json_schema_extra=NOT_EMPTY)
    namespaces: tuple[Name, ...] = distinct(10_000)
    """If there are any, a namespace must be listed as well as selected."""
    target_refs: tuple[Name, ...] = distinct(1000)
    """KollectClusterTargets. Without any, those that targetSelector selects."""
    target_selector: LabelSelector | None = None
    profile_ref: ObjectRef | None = None
    """Only checked against the KollectClusterScope."""
    sink_namespace: Name = Field(default="kollect-system", json_schema_extra=STORED)
    """Where the sinks are, unless a ref names a namespace. By default kollect-system."""
    dedupe: Literal["keepAll", "byResourceUID"] = Field(default="keepAll", json_schema_extra=STORED)
    """byResourceUID keeps one row of an object that several targets collect."""

    max_export_bytes: ClassVar[None] = None
    http_endpoint: ClassVar[HttpEndpoint] = HttpEndpoint()


class SinkExport(Model):
    name: str
    """FAMILY/NAME, such as database/warehouse."""
    namespace: str | None = None
    started: bool | None = None
    """The sink may hold rows. It is recorded before the first export."""
    last_export_time: Timestamp | None = None
    last_checksum: str | None = None
    last_generation: Generation | None = None
    last_sink_version: str | None = None
    """Tells whether the sink or its Secrets have been edited since."""
    conditions: tuple[Condition, ...] | None = None


class InventoryStatus(Status):
    item_count: Count | None = None
    last_export_time: Timestamp | None = None
    sink_exports: tuple[SinkExport, ...] | None = None
    exported_by: str | None = None
    """kubetempo, once it has taken over."""

    @property
    def is_inherited(self) -> bool:
        """Kollect made the last export."""
        return self.last_export_time is not None and self.exported_by is None


class Shard(Model):
    namespace: str
    item_count: Count = 0
    target_count: int = 0
    checksum: str = ""


class ClusterInventoryStatus(InventoryStatus):
    target_count: int | None = None
    namespace_shard_count: int | None = None
    namespace_shards: tuple[Shard, ...] | None = None
    """The first 100."""


class _Inventory(CustomResource):
    FEATURE = "inventory"
    COLUMNS = (
        Column("Items", ".status.itemCount", "integer"),
        condition_column("Ready"),
        condition_column("Synced"),
        condition_column("Synced", "reason"),
        Column("Exported", ".status.lastExportTime", "date"),
        AGE,
        condition_column("Synced", "message", wide=True),
    )


class KollectInventory(_Inventory):
    """Exports the rows of all targets in its namespace to sinks."""

    KIND = Kind(API_VERSION, "KollectInventory")
    PLURAL = "kollectinventories"
    SHORT_NAME = "kinv"
    FINALIZER = "kollect.dev/inventory-cleanup"

    spec: InventorySpec = InventorySpec()
    status: InventoryStatus | None = None

    @property
    def observed(self) -> InventoryStatus:
        return self.status or InventoryStatus()

    @property
    def sink_namespace(self) -> str:
        return self.metadata.namespace


class KollectClusterInventory(_Inventory):
    """Exports the rows of KollectClusterTargets in many namespaces to sinks."""

    KIND = Kind(API_VERSION, "KollectClusterInventory")
    PLURAL = "kollectclusterinventories"
    SHORT_NAME = "kcinv"
    FINALIZER = "kollect.dev/cluster-inventory-cleanup"
    NAMESPACED = False

    spec: ClusterInventorySpec
    status: ClusterInventoryStatus | None = None

    @property
    def observed(self) -> InventoryStatus:
        return self.status or ClusterInventoryStatus()

    @property
    def sink_namespace(self) -> str:
        return self.spec.sink_namespace


Inventory = KollectInventory | KollectClusterInventory
