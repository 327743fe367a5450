"""The labels, annotations and field managers that mean something to kubetempo."""

SUSPEND = "kubetempo.dev/suspend"
ABANDON = "kubetempo.dev/force-delete"
"""Finishes the deletion of a preview or an inventory that cannot be cleaned up."""

# Grants
ALLOW_READ = "kubetempo.dev/allow-read"
ALLOW_PREVIEWS = "kubetempo.dev/allow-previews"
ALLOW_REPLICAS = "kubetempo.dev/allow-replicas"
ALLOWED_NAMESPACES = "sinker.influxdata.io/allowed-namespaces"
GRANTS = (ALLOW_READ, ALLOW_PREVIEWS, ALLOW_REPLICAS, ALLOWED_NAMESPACES)

# Syncs
SYNC_MANAGER = "sinker.influxdata.io"
SYNC_FINALIZER = "sinker.influxdata.io/target"
DISABLE_TARGET_DELETION = "sinker.influxdata.io/disable-target-deletion"
FORCE_DELETE = "sinker.influxdata.io/force-delete"
DELETE_ADOPTED_TARGET = "kubetempo.dev/delete-adopted-target"

# Replication
REPLICA_MANAGER = "uni-replicator"
REPLICATE_TO = "replicator.kuoss.github.io/replicate-to"
REPLICATE_TO_MATCHING = "kubetempo.dev/replicate-to-matching"
REPLICATE_KEYS = "kubetempo.dev/keys"
REPLICA = "replicator.kuoss.github.io/managed"
REPLICA_SOURCE = "replicator.kuoss.github.io/source-namespace"
REPLICA_HASH = "replicator.kuoss.github.io/source-hash"

# Previews
PREVIEW_FINALIZER = "sharekube.dev/finalizer"
REFRESH = "kubetempo.dev/refresh"
REFRESHED = "kubetempo.dev/refreshed"
CREATED_FOR = "kubetempo.dev/created-for"
PREVIEW_SOURCE = "kubetempo.dev/copy-of"
PREVIEW_NAME = "sharekube.dev/owner-name"
PREVIEW_NAMESPACE = "sharekube.dev/owner-namespace"

OWNERSHIP = (
    REPLICA,
    REPLICA_SOURCE,
    REPLICA_HASH,
    PREVIEW_NAME,
    PREVIEW_NAMESPACE,
    PREVIEW_SOURCE,
    REFRESHED,
)
"""Marks that say who holds an object. Only that holder may write them."""
