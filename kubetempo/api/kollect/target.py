"""KollectTarget and KollectClusterTarget: which objects become rows."""

from typing import ClassVar, Literal

from pydantic import Field

from kubetempo.api.base import AGE, STORED, Column, CustomResource, Model, Timestamp, rule
from kubetempo.api.kollect.common import (
    API_VERSION,
    GVK,
    Count,
    LabelSelector,
    Name,
    Status,
    at_most,
    condition_column,
    distinct,
)
from kubetempo.api.objects import Kind

NOT_EMPTY = rule(
    "(has(self.matchLabels) && size(self.matchLabels) > 0)"
    " || (has(self.matchExpressions) && size(self.matchExpressions) > 0)",
    "must select by at least one label",
)


class ResourceRule(LabelSelector):
    """An object passes if all that the rule says holds."""

    gvk: GVK
    namespace_selector: LabelSelector | None = None
    match_policy: str = Field(default="", json_schema_extra={"maxLength": 4096})
    """CEL on `object`, without a prefix."""


class _Selection(Model):
    included_namespaces: tuple[Name, ...] = distinct(10_000)
    excluded_namespaces: tuple[Name, ...] = distinct(10_000)
    namespace_exclude_selector: LabelSelector | None = None
    resource_rules: tuple[ResourceRule, ...] = at_most(64)
    """If there are any, an object must pass one, and names and labelSelector do not count."""
    suspend: bool = False
    """Takes the target's rows out of its inventories."""


class TargetSpec(_Selection):
    profile_ref: Name
    """A KollectProfile in this namespace."""
    namespace_selector: LabelSelector | None = None
    label_selector: LabelSelector | None = None
    names: tuple[str, ...] = at_most(10_000)
    watch_mode: Literal["All", "OptIn"] = Field(default="All", json_schema_extra=STORED)
    """OptIn collects only what is marked kollect.dev/watch=enabled, or is in such a namespace."""


class ProfileRef(Model):
    name: Name
    namespace: Name


class ClusterTargetSpec(_Selection):
    profile_ref: ProfileRef
    namespace_selector: LabelSelector = Field(json_schema_extra=NOT_EMPTY)

    label_selector: ClassVar[None] = None
    names: ClassVar[tuple[str, ...]] = ()
    watch_mode: ClassVar[str] = "All"


class TargetStatus(Status):
    collected_count: Count | None = None
    collected_count_updated_at: Timestamp | None = None
    matched_namespaces: tuple[str, ...] | None = None
    """The first 100 that the spec selects."""
    effective_namespaces: tuple[str, ...] | None = None
    """The first 100 of those that may be read."""
    ungranted_namespaces: tuple[str, ...] | None = None
    """The first 100 of those that have not agreed to be read."""
    active_resource_rules: int | None = None
    extraction_failures: int | None = None
    last_extraction_error: str | None = None


class _Target(CustomResource):
    FEATURE = "inventory-target"
    COLUMNS = (
        Column("Collected", ".status.collectedCount", "integer"),
        Column("Updated", ".status.collectedCountUpdatedAt", "date"),
        condition_column("Ready"),
        condition_column("Ready", "reason"),
        AGE,
        condition_column("Ready", "message", wide=True),
    )

    status: TargetStatus | None = None

    @property
    def observed(self) -> TargetStatus:
        return self.status or TargetStatus()


class KollectTarget(_Target):
    """Collects objects into the inventories of its namespace."""

    KIND = Kind(API_VERSION, "KollectTarget")
    PLURAL = "kollecttargets"
    SHORT_NAME = "ktgt"
    FINALIZER = "kollect.dev/target-cleanup"

    spec: TargetSpec

    @property
    def profile(self) -> tuple[str, str]:
        return self.metadata.namespace, self.spec.profile_ref


class KollectClusterTarget(_Target):
    """Acts as a KollectTarget in each namespace that it selects, for that namespace's objects."""

    KIND = Kind(API_VERSION, "KollectClusterTarget")
    PLURAL = "kollectclustertargets"
    SHORT_NAME = "kctgt"
    FINALIZER = "kollect.dev/cluster-target-cleanup"
    NAMESPACED = False

    spec: ClusterTargetSpec

    @property
    def profile(self) -> tuple[str, str]:
        return self.spec.profile_ref.namespace, self.spec.profile_ref.name


Target = KollectTarget | KollectClusterTarget
