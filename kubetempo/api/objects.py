"""Kubernetes objects travel as plain dicts. These read what all of them have."""

from typing import Any, NamedTuple

Object = dict[str, Any]

ABSENT = "absent"
"""The version of an object that does not exist. No pass reports it as seen."""


class Kind(NamedTuple):
    api_version: str
    kind: str

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    def __str__(self) -> str:
        return f"{self.kind} ({self.api_version})"


CONFIG_MAP = Kind("v1", "ConfigMap")
EVENT = Kind("v1", "Event")
NAMESPACE = Kind("v1", "Namespace")
SECRET = Kind("v1", "Secret")


def kind_of(obj: Object) -> Kind:
    return Kind(obj.get("apiVersion", ""), obj.get("kind", ""))


def name_of(obj: Object) -> str:
    return str(obj["metadata"]["name"])


def namespace_of(obj: Object) -> str:
    return str(obj["metadata"].get("namespace", ""))


def uid_of(obj: Object) -> str:
    return str(obj["metadata"].get("uid", ""))


def version_of(obj: Object) -> str:
    return str(obj["metadata"].get("resourceVersion", ""))


def tombstone(uid: str) -> str:
    """The version of an object that has just been deleted."""
    return f"deleted:{uid}"


def labels_of(obj: Object) -> dict[str, str]:
    return obj["metadata"].get("labels") or {}


def annotations_of(obj: Object) -> dict[str, str]:
    return obj["metadata"].get("annotations") or {}


def is_terminating(obj: Object) -> bool:
    return "deletionTimestamp" in obj["metadata"]
