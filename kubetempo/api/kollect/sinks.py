"""The three kinds of sink, and KollectConnectionTest."""

from typing import Any, ClassVar, Literal

from pydantic import ConfigDict, Field

from kubetempo.api.base import (
    AGE,
    STORED,
    Column,
    Condition,
    CustomResource,
    Model,
    Timestamp,
    rule,
)
from kubetempo.api.kollect.common import (
    API_VERSION,
    Count,
    Interval,
    Name,
    ObjectRef,
    Status,
    at_most,
    condition_column,
)
from kubetempo.api.objects import Kind
from kubetempo.contract import Key


def _one_block(needed: list[str], optional: dict[str, list[str]]) -> dict[str, Any]:
    """Rules that a spec has the block named after its type, and none for another type."""
    rules = [
        *(
            (f"(self.type == '{b}') == has(self.{b})", f"type {b}, and no other, needs spec.{b}")
            for b in needed
        ),
        *(
            (f"!has(self.{b}) || self.type in {types}", f"spec.{b} is for {' or '.join(types)}")
            for b, types in optional.items()
        ),
    ]
    return {"x-kubernetes-validations": [{"rule": r, "message": m} for r, m in rules]}


class Tls(Model):
    insecure_skip_verify: bool = False
    ca_bundle: str | None = Field(default=None, json_schema_extra={"format": "byte"})
    """Base64 of PEM certificates."""
    ca_secret_ref: ObjectRef | None = None
    """A Secret with the key tls.crt, ca.crt or ca.pem."""


class Naming(Model):
    template: str | None = None


class Provisioning(Model):
    mode: Literal["ensure", "existing"] = "ensure"
    naming: Naming | None = None


class Serialization(Model):
    format: Literal["json", "yaml", "ndjson", "parquet", "csv"] | None = None
    compression: Literal["none", "gzip", "snappy", "zstd"] = "none"


class Index(Model):
    enabled: bool | None = None
    path_template: str | None = None


class Filename(Model):
    group_in_path: Literal["auto", "always", "never"] = "auto"
    lowercase_kind: bool = True
    max_segment_length: int = Field(default=63, json_schema_extra={"minimum": 1, "maximum": 255})


class Layout(Model):
    """How rows become files in Git."""

    mode: Literal["document", "perResource", "split"] = Field(
        default="document", json_schema_extra=STORED
    )
    content: Literal["item", "attributes", "manifest"] = Field(
        default="item", json_schema_extra=STORED
    )
    path_template: str | None = None
    index: Index = Index()
    filename: Filename = Filename()


class SinkSpec(Model):
    type: str
    endpoint: str = ""
    secret_ref: ObjectRef | None = None
    """Credentials. A Secret of another namespace must allow this one: kubetempo.dev/allow-read."""
    cluster: str = ""
    """What this cluster is called in the sink."""
    connection_test: bool = True
    export_min_interval: Interval | None = None
    path_template: str | None = None
    provisioning: Provisioning = Provisioning()
    options: dict[str, str] = Field(
        default_factory=dict,
        json_schema_extra={"maxProperties": 64}
        | rule(
            "self.all(k, !k.matches('(?i)passw|token|secret|credential|(api|private)[-_]?key'))",
            "credentials belong in a Secret",
        ),
    )
    """Not supported."""
    tls: Tls | None = None
    serialization: Serialization = Serialization()
    layout: Layout | None = None

    @property
    def credentials(self) -> ObjectRef | None:
        """A reference in the type's own block wins over `secretRef`."""
        return self.secret_ref


class GitAuth(Model):
    type: Literal["token", "ssh"] | None = None
    secret_ref: ObjectRef | None = None


class Author(Model):
    name: str = "kollect"
    email: str = "kollect@kollect.dev"


class Git(Model):
    branch: str | None = None
    """By default that of the endpoint's #branch=NAME, or main."""
    push_policy: Literal["Commit", "ForcePush"] = "Commit"
    auth: GitAuth = GitAuth()
    commit_message: str | None = None
    commit_body: str | None = None
    commit_trailers: tuple[str, ...] = at_most(100)
    author: Author = Author()
    clone_depth: int = Field(default=1, json_schema_extra={"minimum": 1})
    prune: bool = False
    engine: Literal["go-git", "cli"] | None = None
    force_basic_auth: bool = False


class MergeRequest(Model):
    mode: Literal["direct", "merge_request"] = "direct"
    """merge_request is not supported."""
    target_branch: str | None = None
    branch_prefix: str | None = None
    title_template: str | None = None
    auto_merge: bool = False


class GitLab(Model):
    merge_request: MergeRequest = MergeRequest()


class ObjectStore(Model):
    format: Literal["json", "parquet"] = "json"
    """parquet is not supported."""
    hot_attributes: tuple[str, ...] = ()


class SnapshotSinkSpec(SinkSpec):
    model_config = ConfigDict(
        json_schema_extra=_one_block(
            [], {"git": ["git", "gitlab"], "gitlab": ["gitlab"], "objectStore": ["s3", "gcs"]}
        )
    )

    type: Literal["git", "gitlab", "s3", "gcs"]
    git: Git = Git()
    gitlab: GitLab = GitLab()
    object_store: ObjectStore = ObjectStore()

    @property
    def credentials(self) -> ObjectRef | None:
        return self.git.auth.secret_ref or self.secret_ref


class Postgres(Model):
    database_ref: ObjectRef
    """A Secret with the key dsn, url, connectionString or DATABASE_URL."""
    table: str
    schema_: str = Field(default="public", alias="schema")
    """It must exist. By default public."""


class MongoDB(Model):
    database_ref: ObjectRef
    database: str
    collection: str


class BigQuery(Model):
    project: str
    dataset: str
    table: str
    location: str | None = None
    secret_ref: ObjectRef | None = None


class DatabaseSinkSpec(SinkSpec):
    model_config = ConfigDict(json_schema_extra=_one_block(["postgres", "bigquery", "mongodb"], {}))

    type: Literal["postgres", "bigquery", "mongodb"]
    """Only postgres is supported."""
    postgres: Postgres | None = None
    mongodb: MongoDB | None = None
    bigquery: BigQuery | None = None

    @property
    def credentials(self) -> ObjectRef | None:
        return self.postgres.database_ref if self.postgres else self.secret_ref


class Kafka(Model):
    brokers: tuple[str, ...] = Field(json_schema_extra={"minItems": 1, "maxItems": 100})
    """Each as HOST:PORT."""
    topic: str
    secret_ref: ObjectRef | None = None


class Nats(Model):
    url: str | None = None
    """By default spec.endpoint."""
    subject: str
    stream: str | None = None
    """By default kollect_events."""
    secret_ref: ObjectRef | None = None


class EventSinkSpec(SinkSpec):
    model_config = ConfigDict(json_schema_extra=_one_block(["kafka", "nats"], {}))

    type: Literal["kafka", "nats"]
    kafka: Kafka | None = None
    nats: Nats | None = None

    @property
    def credentials(self) -> ObjectRef | None:
        block = self.kafka or self.nats
        return (block.secret_ref if block else None) or self.secret_ref


class SinkResource(CustomResource):
    FAMILY: ClassVar[str]
    FEATURE = "inventory-sink"
    COLUMNS = (
        Column("Type", ".spec.type"),
        condition_column("ConnectionVerified")._replace(name="Verified"),
        AGE,
        condition_column("ConnectionVerified", "message", wide=True),
    )

    spec: SinkSpec
    status: Status | None = None

    @property
    def key(self) -> Key:
        return Key(self.FEATURE, self.metadata.namespace, self.metadata.name, self.FAMILY)

    @property
    def observed(self) -> Status:
        return self.status or Status()

    @property
    def verification(self) -> Condition | None:
        """The result of the last connection check, unless the spec has been edited since."""
        found = self.observed.condition("ConnectionVerified")
        return found if found and found.observed_generation == self.metadata.generation else None


class KollectSnapshotSink(SinkResource):
    """A Git repository or a bucket that holds inventories as files."""

    KIND = Kind(API_VERSION, "KollectSnapshotSink")
    PLURAL = "kollectsnapshotsinks"
    SHORT_NAME = "ksnap"
    FAMILY = "snapshot"

    spec: SnapshotSinkSpec


class KollectDatabaseSink(SinkResource):
    """A table that holds inventories as rows."""

    KIND = Kind(API_VERSION, "KollectDatabaseSink")
    PLURAL = "kollectdatabasesinks"
    SHORT_NAME = "kdb"
    FAMILY = "database"

    spec: DatabaseSinkSpec


class KollectEventSink(SinkResource):
    """A topic or a subject that gets inventories as messages."""

    KIND = Kind(API_VERSION, "KollectEventSink")
    PLURAL = "kollecteventsinks"
    SHORT_NAME = "kevt"
    FAMILY = "event"

    spec: EventSinkSpec


FAMILIES: dict[str, type[SinkResource]] = {
    model.FAMILY: model for model in (KollectSnapshotSink, KollectDatabaseSink, KollectEventSink)
}


class TestedSink(Model):
    model_config = ConfigDict(
        json_schema_extra=rule(
            "[has(self.snapshotSinkRef), has(self.databaseSinkRef), has(self.eventSinkRef)]"
            ".exists_one(given, given)",
            "name exactly one sink",
        )
    )

    snapshot_sink_ref: Name | None = None
    database_sink_ref: Name | None = None
    event_sink_ref: Name | None = None


class ConnectionTestSpec(Model):
    sink_ref: TestedSink
    profile_ref: str | None = None
    """Has no effect."""
    owner_sink: bool = True
    """Delete the test along with the sink."""
    ttl_seconds_after_finished: int = Field(
        default=300, json_schema_extra=STORED | {"minimum": 0, "maximum": 2**31 - 1}
    )
    """When the test deletes itself. By default 300."""


class ConnectionTestStatus(Status):
    latency_ms: Count | None = None
    completed: bool | None = None
    completed_at: Timestamp | None = None


class KollectConnectionTest(CustomResource):
    """Tries a sink once."""

    KIND = Kind(API_VERSION, "KollectConnectionTest")
    PLURAL = "kollectconnectiontests"
    SHORT_NAME = "kconntest"
    FEATURE = "inventory-test"
    COLUMNS = (
        Column("Sink", ".spec.sinkRef"),
        condition_column("ConnectionVerified")._replace(name="Verified"),
        AGE,
    )

    spec: ConnectionTestSpec
    status: ConnectionTestStatus | None = None

    @property
    def observed(self) -> ConnectionTestStatus:
        return self.status or ConnectionTestStatus()
