"""Finds the cluster and the namespace of a sync's source or target."""

from kubetempo.api.objects import SECRET, Object
from kubetempo.api.resourcesync import ClusterRef, ResourceSync
from kubetempo.config import Config
from kubetempo.kube.client import Client
from kubetempo.kube.informer import Scope
from kubetempo.kube.remote import Remotes
from kubetempo.problems import Blocked
from kubetempo.rules.grants import check_kubeconfig


def kubeconfig_secret(home: Client, sync: ResourceSync, cluster: ClusterRef) -> Scope:
    ref = cluster.kube_config.secret_ref
    return Scope(home, SECRET, ref.namespace or sync.metadata.namespace, ref.name)


def connect(
    sync: ResourceSync, cluster: ClusterRef, secret: Object | None, remotes: Remotes, config: Config
) -> tuple[Client, str]:
    """The client and the namespace that `cluster` means, given its kubeconfig Secret."""
    ref, own = cluster.kube_config.secret_ref, sync.metadata.namespace
    namespace = ref.namespace or own
    check_kubeconfig(own, namespace, ref.name, secret, config)
    if secret is None:
        message = f"the kubeconfig Secret {namespace}/{ref.name} does not exist"
        raise Blocked("KubeconfigNotFound", message)
    client = remotes.client(secret, ref.key)
    return client, cluster.namespace or client.namespace
