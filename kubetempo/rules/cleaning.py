"""What a copy loses: all that belongs to the original's identity, keepers or place."""

import re
from base64 import b64encode
from collections.abc import Callable
from typing import Any

from kubetempo.api import marks
from kubetempo.api.objects import (
    CONFIG_MAP,
    SECRET,
    Kind,
    Object,
    annotations_of,
    kind_of,
    labels_of,
)
from kubetempo.config import Cleaning
from kubetempo.problems import Blocked
from kubetempo.rules.globs import matches_any

# No configuration keeps these: they would leak filtered keys, forge a holder or lend a right.
ALWAYS_DROPPED = (
    "kubectl.kubernetes.io/last-applied-configuration",
    "kubetempo.dev/*",
    "replicator.kuoss.github.io/*",
    "sharekube.dev/*",
    *marks.GRANTS,
)

DROPPED = (
    # Tools that would take the copy for their own, and prune or overwrite it
    "argocd.argoproj.io/*",
    "app.kubernetes.io/instance",
    "*.toolkit.fluxcd.io/*",
    "meta.helm.sh/*",
    "helm.sh/*",
    "app.kubernetes.io/managed-by",
    "cert-manager.io/*",
    "*.cert-manager.io/*",
    "applyset.kubernetes.io/*",
    "kapp.k14s.io/*",
    "objectset.rio.cattle.io/*",
    "banzaicloud.com/last-applied",
    # Instructions for other replicators
    "replicator.v1.mittwald.de/*",
    "reflector.v1.k8s.emberstack.com/*",
    "kubed.appscode.com/*",
    "clustersecret.io/*",
    # Bookkeeping of the cluster's own controllers
    "deployment.kubernetes.io/*",
    "deprecated.daemonset.template.generation",
    "pv.kubernetes.io/*",
    "volume.kubernetes.io/selected-node",
    "volume.kubernetes.io/storage-provisioner",
    "volume.beta.kubernetes.io/storage-provisioner",
    "kubernetes.io/metadata.name",
)

ROOT_CA_CONFIG_MAPS = ("kube-root-ca.crt", "openshift-service-ca.crt")
# How Kubernetes and OpenShift name the Secrets that they make for an account
_GENERATED = re.compile(r"-(token|dockercfg)-[bcdfghjklmnpqrstvwxz2456789]{5}$")
_JOB_LABELS = tuple(
    prefix + label
    for prefix in ("", "batch.kubernetes.io/")
    for label in ("controller-uid", "job-name")
)


def refuse_uncopyable(source: Object) -> None:
    kind = kind_of(source)
    if kind == SECRET and source.get("type") == "kubernetes.io/service-account-token":
        raise Blocked(
            "NotCopyable",
            "a service-account token is never copied whole: it is the credential of one account in "
            "one namespace. Create a token for an account where it is needed",
        )
    if kind == CONFIG_MAP and source["metadata"].get("name") in ROOT_CA_CONFIG_MAPS:
        raise Blocked(
            "NotCopyable",
            f"{source['metadata']['name']} is never copied: "
            "the cluster keeps one in every namespace",
        )


def clean(source: Object, settings: Cleaning) -> Object:
    """The content, labels and annotations that a copy of `source` has. `source` is not changed."""
    refuse_uncopyable(source)

    def kept(entries: dict[str, str]) -> dict[str, str]:
        return {key: value for key, value in entries.items() if not _is_dropped(key, settings)}

    copy = _without(source, "status")
    copy["metadata"] = {
        "labels": kept(labels_of(source)),
        "annotations": kept(annotations_of(source)),
    }
    kind = kind_of(source)
    if kind == ("v1", "ServiceAccount"):
        copy = _without_tokens(copy)
    release = _ALLOCATED.get((kind.group, kind.kind))
    if release and isinstance(copy.get("spec"), dict):
        copy["spec"] = release(copy["spec"])
    if release is _release_job:
        copy["metadata"]["labels"] = _without(copy["metadata"]["labels"], *_JOB_LABELS)
    return copy


def as_manifest(content: Object, kind: Kind, namespace: str, name: str) -> Object:
    """The body of an apply that puts `content` at the given address."""
    metadata = _filled(content["metadata"])
    metadata |= {"name": name, "namespace": namespace} if namespace else {"name": name}
    manifest = content | {"apiVersion": kind.api_version, "kind": kind.kind, "metadata": metadata}
    return _through_data(manifest) if kind == SECRET and "stringData" in manifest else manifest


def _through_data(secret: Object) -> Object:
    """A key that was applied through `stringData` would never be pruned."""
    data, plain = secret.get("data") or {}, secret["stringData"] or {}
    if not (isinstance(data, dict) and isinstance(plain, dict)):
        raise Blocked("Rejected", "a Secret's data and stringData must be objects")
    for key, text in plain.items():
        if not isinstance(text, str | None):
            raise Blocked("Rejected", f"stringData.{key} of a Secret must be a string")
    encoded = {key: b64encode((text or "").encode()).decode() for key, text in plain.items()}
    return _without(secret, "stringData") | {"data": data | encoded}


def _is_dropped(key: str, settings: Cleaning) -> bool:
    return matches_any(key, ALWAYS_DROPPED) or (
        matches_any(key, DROPPED + settings.drop) and not matches_any(key, settings.keep)
    )


def _without(entries: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in entries.items() if key not in keys}


def _filled(entries: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in entries.items() if value}


def _without_tokens(account: Object) -> Object:
    """Secrets that its author has listed stay: Tekton, for one, finds credentials there."""
    listed = [s for s in account.get("secrets") or () if not _GENERATED.search(s.get("name", ""))]
    return _without(account, "secrets") | _filled({"secrets": listed})


def _release_service(spec: Object) -> Object:
    addresses = () if spec.get("clusterIP") == "None" else ("clusterIP", "clusterIPs")
    spec = _without(spec, "healthCheckNodePort", *addresses)
    if spec.get("ports"):
        spec["ports"] = [_without(port, "nodePort") for port in spec["ports"]]
    return spec


def _release_job(spec: Object) -> Object:
    template = spec.get("template") or {}
    if spec.get("manualSelector") or "metadata" not in template:
        return spec
    metadata = template["metadata"] | {"labels": _without(labels_of(template), *_JOB_LABELS)}
    template = _filled(template | {"metadata": _filled(metadata)})
    return _without(spec, "selector") | {"template": template}


_ALLOCATED: dict[tuple[str, str], Callable[[Object], Object]] = {
    ("", "Service"): _release_service,
    ("", "Pod"): lambda spec: _without(spec, "nodeName", "ephemeralContainers"),
    ("", "PersistentVolumeClaim"): lambda spec: _without(spec, "volumeName"),
    ("batch", "Job"): _release_job,
}
