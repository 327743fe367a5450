"""KollectScope and KollectClusterScope: limits on what is collected, and where it goes."""

from pydantic import Field

from kubetempo.api.base import CustomResource, Model
from kubetempo.api.kollect.common import API_VERSION, GVK, Interval, Name, distinct
from kubetempo.api.objects import Kind


class ScopeSpec(Model):
    """An empty list does not restrict."""

    allowed_gvks: tuple[GVK, ...] = Field(default=(), alias="allowedGVKs")
    allowed_namespaces: tuple[Name, ...] = distinct(10_000)
    denied_namespaces: tuple[Name, ...] = distinct(10_000)
    snapshot_sink_refs: tuple[Name, ...] = distinct(1000)
    database_sink_refs: tuple[Name, ...] = distinct(1000)
    event_sink_refs: tuple[Name, ...] = distinct(1000)
    min_export_interval: Interval | None = None
    """A floor for the intervals of this namespace's inventories."""


class ClusterScopeSpec(ScopeSpec):
    """An empty list does not restrict."""

    allowed_static_ref_namespaces: tuple[Name, ...] = distinct(10_000)
    """Where the profiles and sinks of cluster-wide targets and inventories may be."""


class KollectScope(CustomResource):
    """Limits the targets and inventories of its namespace. Of several, the first by name counts."""

    KIND = Kind(API_VERSION, "KollectScope")
    PLURAL = "kollectscopes"
    SHORT_NAME = "kscope"

    spec: ScopeSpec


class KollectClusterScope(CustomResource):
    """Limits the cluster-wide targets and inventories. Of several, the first by name counts."""

    KIND = Kind(API_VERSION, "KollectClusterScope")
    PLURAL = "kollectclusterscopes"
    SHORT_NAME = "kcscope"
    NAMESPACED = False

    spec: ClusterScopeSpec


Scope = KollectScope | KollectClusterScope
