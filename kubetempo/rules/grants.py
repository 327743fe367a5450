"""Who may do what. An object acts freely in its own namespace, and needs a grant beyond it.

Each check raises `Blocked` with the command or the setting that would allow the action.
"""

import shlex
from functools import lru_cache

from pydantic_core import SchemaError, SchemaValidator, core_schema

from kubetempo.api import marks
from kubetempo.api.objects import Kind, Object, annotations_of, name_of
from kubetempo.config import Config
from kubetempo.problems import Blocked
from kubetempo.rules.globs import matches_any, split_list

_RBAC_GROUP = "rbac.authorization.k8s.io"
_MAX_PATTERN_LENGTH = 16_384
# The controller acts on these with its own rights, so writing one borrows them.
_PRIVILEGED_ANNOTATIONS = (marks.REPLICATE_TO, marks.REPLICATE_TO_MATCHING, *marks.GRANTS)


def is_trusted(namespace: str, config: Config) -> bool:
    return matches_any(namespace, config.trusted_namespaces)


def check_kind(namespace: str, kind: Kind, namespaced: bool, config: Config) -> None:
    """May an object in `namespace` read or write this kind in the controller's cluster?"""
    if not namespaced:
        _require_trust(namespace, config, f"{kind.kind} is cluster-scoped")
    elif kind.group == _RBAC_GROUP:
        _require_trust(namespace, config, f"a {kind.kind} confers rights")


def check_annotations(namespace: str, content: Object, config: Config) -> None:
    """May an object in `namespace` have the controller write these annotations in its cluster?"""
    for annotation in _PRIVILEGED_ANNOTATIONS:
        if annotation in annotations_of(content):
            _require_trust(namespace, config, f"the annotation {annotation} confers rights")


def check_kubeconfig(
    namespace: str, secret_namespace: str, secret_name: str, secret: Object | None, config: Config
) -> None:
    """May a sync use this Secret? A missing one is refused alike, to keep its absence private."""
    if namespace == secret_namespace or is_trusted(namespace, config):
        return
    pattern = annotations_of(secret).get(marks.ALLOWED_NAMESPACES) if secret else None
    if pattern is not None and _searches(pattern, namespace):
        return
    grant = f"{marks.ALLOWED_NAMESPACES}=^{namespace}$"
    command = ["kubectl", "-n", secret_namespace, "annotate", "secret", secret_name, grant]
    raise Blocked(
        "NotGranted",
        f"Secret {secret_namespace}/{secret_name} does not exist or is not shared with namespace "
        f"{namespace}. Its owner can share it with: {shlex.join(command)} "
        "(if the annotation is there, it must be a valid regular expression that matches)",
    )


def check_replica(source: str, target: Object, policed: bool, config: Config) -> None:
    """May a source in namespace `source` be replicated into the Namespace `target`?

    `policed` says that the admission policy has checked whoever wrote the annotation.
    """
    if marks.ALLOW_REPLICAS in annotations_of(target):
        why = f"its {marks.ALLOW_REPLICAS} does not match {source}"
    elif policed or is_trusted(source, config):
        return
    else:
        why = "no admission policy from `kubetempo manifests` covers this source, so it must agree"
    if not _names(target, marks.ALLOW_REPLICAS, source):
        command = _grant_command(
            ["namespace", name_of(target)], target, marks.ALLOW_REPLICAS, source
        )
        raise Blocked(
            "NotGranted", f"the namespace takes no replicas: {why}. To allow it: {command}"
        )


def _names(granter: Object, annotation: str, namespace: str) -> bool:
    patterns = split_list(annotations_of(granter).get(annotation, "").lower())
    return matches_any(namespace, tuple(patterns))


def _grant_command(what: list[str], granter: Object | None, annotation: str, namespace: str) -> str:
    """The kubectl command that adds `namespace` to a grant, and keeps those that it has."""
    current = split_list(annotations_of(granter).get(annotation, "")) if granter else []
    value = f"{annotation}={','.join([*current, namespace])}"
    return shlex.join(["kubectl", "annotate", "--overwrite", *what, value])


def _require_trust(namespace: str, config: Config, why: str) -> None:
    if not is_trusted(namespace, config):
        raise Blocked(
            "NotGranted",
            f"{why}, and namespace {namespace} is not trusted. To allow it, add {namespace} "
            "to trustedNamespaces in the controller's configuration",
        )


@lru_cache(maxsize=1024)
def _searches(pattern: str, text: str) -> bool:
    """Search with Rust's regex engine, which takes linear time and is Sinker's dialect."""
    if len(pattern) > _MAX_PATTERN_LENGTH:
        return False
    try:
        schema = core_schema.str_schema(pattern=pattern, regex_engine="rust-regex")
        return SchemaValidator(schema).isinstance_python(text)
    except SchemaError:
        return False
