"""The ConfigMaps, Secrets, ServiceAccount and claims that a workload refers to."""

from kubetempo.api.objects import CONFIG_MAP, SECRET, Kind, Object
from kubetempo.rules.cleaning import ROOT_CA_CONFIG_MAPS
from kubetempo.rules.paths import source_path

CLAIM = Kind("v1", "PersistentVolumeClaim")
SERVICE_ACCOUNT = Kind("v1", "ServiceAccount")
KINDS = (CONFIG_MAP, SECRET, SERVICE_ACCOUNT, CLAIM)

_POD_SPECS = ("spec.template.spec", "spec.jobTemplate.spec.template.spec")
# Paths in a pod's spec to a reference, and the reference's key that holds the name.
_REFERENCES = [
    (CONFIG_MAP, "volumes[*].configMap", "name"),
    (CONFIG_MAP, "volumes[*].projected.sources[*].configMap", "name"),
    (SECRET, "volumes[*].secret", "secretName"),
    (SECRET, "volumes[*].projected.sources[*].secret", "name"),
    (SECRET, "volumes[*].csi.nodePublishSecretRef", "name"),
    (SECRET, "imagePullSecrets[*]", "name"),
    (CLAIM, "volumes[*].persistentVolumeClaim", "claimName"),
    (SERVICE_ACCOUNT, "", "serviceAccountName"),
    *(
        (kind, f"{containers}[*].{path}", "name")
        for containers in ("containers", "initContainers")
        for kind, path in (
            (CONFIG_MAP, "env[*].valueFrom.configMapKeyRef"),
            (CONFIG_MAP, "envFrom[*].configMapRef"),
            (SECRET, "env[*].valueFrom.secretKeyRef"),
            (SECRET, "envFrom[*].secretRef"),
        )
    ),
]
_IN_EVERY_NAMESPACE = {
    (SERVICE_ACCOUNT, "default"),
    *((CONFIG_MAP, n) for n in ROOT_CA_CONFIG_MAPS),
}


def references(workload: Object) -> dict[tuple[Kind, str], bool]:
    """Each object by kind and name, and whether the workload can start without it."""
    paths = ("spec",) if workload.get("kind") == "Pod" else _POD_SPECS
    pods = [pod for path in paths for pod in source_path(path).find(workload)]
    found: dict[tuple[Kind, str], bool] = {}
    for kind, path, key in _REFERENCES:
        for reference in (match for pod in pods for match in source_path(path).find(pod)):
            if isinstance(reference, dict) and isinstance(name := reference.get(key), str) and name:
                optional = reference.get("optional") is True
                found[kind, name] = optional and found.get((kind, name), True)
    return {
        target: optional for target, optional in found.items() if target not in _IN_EVERY_NAMESPACE
    }
