"""Who may do what. An object acts freely in its own namespace, and needs a grant beyond it.

Each check raises `Blocked` with the command or the setting that would allow the action.
"""

import re
import shlex
from functools import lru_cache

from pydantic_core import SchemaError, SchemaValidator, core_schema

from kubetempo.api import marks
from kubetempo.api.objects import Kind, Object, annotations_of, labels_of, name_of
from kubetempo.config import Config
from kubetempo.problems import Blocked
from kubetempo.rules.globs import matches_any, matches_namespace, namespace_patterns, split_list

_RBAC_GROUP = "rbac.authorization.k8s.io"
_POD_SECURITY = "pod-security.kubernetes.io/"
_ENFORCE = f"{_POD_SECURITY}enforce"
_MAX_PATTERN_LENGTH = 16_384
_MAX_CLASSES = 32  # ignoring case in one can take milliseconds
_CLASS = re.compile(r"\[|\\[dpsw]", re.IGNORECASE)
_MAX_QUOTED_LENGTH = 200
# The controller acts on these with its own rights, so writing one borrows them.
_PRIVILEGED_ANNOTATIONS = (
    marks.REPLICATE_TO,
    marks.REPLICATE_TO_MATCHING,
    marks.CREATED_FOR,
    *marks.GRANTS,
)


def is_trusted(namespace: str, config: Config) -> bool:
    """Never one that a preview could have created."""
    claimable = matches_any(namespace, config.previews.namespaces)
    return not claimable and matches_any(namespace, config.trusted_namespaces)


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
    if (
        pattern is not None
        and _searches(pattern, namespace)
        and _is_meant(pattern, namespace, config)
    ):
        return
    _check_names(secret_namespace, secret_name)
    grant = f"{marks.ALLOWED_NAMESPACES}=^{namespace}$"
    command = ["kubectl", "-n", secret_namespace, "annotate", "secret", secret_name, grant]
    raise Blocked(
        "NotGranted",
        f"Secret {secret_namespace}/{secret_name} does not exist or is not shared with namespace "
        f"{namespace}. Its owner can share it with: {shlex.join(command)} "
        "(if the annotation is there, it must be a valid regular expression that matches, "
        f"with at most {_MAX_CLASSES} character classes)",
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
    if not _names(target, marks.ALLOW_REPLICAS, source, config):
        command = _grant_command(target, marks.ALLOW_REPLICAS, source)
        raise Blocked(
            "NotGranted", f"the namespace takes no replicas: {why}. To allow it: {command}"
        )


def may_read(
    reader: str, namespace: Object, resource: str, obj: Object | None, config: Config
) -> bool:
    """May an object in `reader` read `obj`, which is in the Namespace `namespace`?"""
    if reader == name_of(namespace) or is_trusted(reader, config):
        return True
    granters = [obj] if resource == "secrets" else [namespace, obj]
    return any(each and _names(each, marks.ALLOW_READ, reader, config) for each in granters)


def check_read(
    reader: str, namespace: Object, resource: str, name: str, obj: Object | None, config: Config
) -> None:
    """Without a grant the reader learns nothing of `obj`, not even whether it exists."""
    if not may_read(reader, namespace, resource, obj, config):
        _check_names(name_of(namespace), *([name] if resource == "secrets" else []))
        raise read_refusal(reader, namespace, resource, name)


def read_refusal(reader: str, namespace: Object, resource: str, name: str) -> Blocked:
    where = name_of(namespace)
    if resource == "secrets":
        command = _first_grant(["-n", where, "secret", name], marks.ALLOW_READ, reader)
        cause = "a Secret is shared only by its own annotation, and this one is missing or unshared"
    else:
        command = _grant_command(namespace, marks.ALLOW_READ, reader)
        cause = f"namespace {where} does not let {reader} read it"
    return Blocked("NotGranted", f"{cause}. To allow it: {command}")


def check_new_namespace(name: str, config: Config) -> None:
    if not matches_any(name, config.previews.namespaces):
        allowed = ", ".join(config.previews.namespaces) or "none"
        raise Blocked(
            "NotGranted",
            f"namespace {name} does not exist, and previews may create only these: {allowed}. "
            "Choose such a name, or change previews.namespaces in the controller's configuration",
        )


def check_preview(own: Object, target: Object, config: Config) -> None:
    """May a ShareKube in the Namespace `own` put its copies into the Namespace `target`?"""
    asker, name = name_of(own), name_of(target)
    if (
        asker == name
        or is_trusted(asker, config)
        or _names(target, marks.ALLOW_PREVIEWS, asker, config)
    ):
        return
    if annotations_of(target).get(marks.CREATED_FOR) != asker:
        command = _grant_command(target, marks.ALLOW_PREVIEWS, asker)
        message = f"namespace {name} takes no previews from {asker}. To allow it: {command}"
        raise Blocked("NotGranted", message)
    if _strictness(target) < _strictness(own):
        level = labels_of(own).get(_ENFORCE)
        label = f"{_ENFORCE}={level}" if level else f"{_ENFORCE}-"
        raise Blocked(
            "NotGranted",
            f"{asker} now has stricter Pod Security than namespace {name}, which was made for it. "
            f"To allow it: kubectl label --overwrite namespace {name} {label}",
        )


def pod_security(namespace: Object) -> dict[str, str]:
    """The labels that a new namespace takes over, so that a preview is no way around them."""
    return {
        key: value for key, value in labels_of(namespace).items() if key.startswith(_POD_SECURITY)
    }


def _strictness(namespace: Object) -> int:
    # Without the label the cluster's default applies, which may be anything.
    levels = {"privileged": 0, "baseline": 2, "restricted": 3}
    return levels.get(labels_of(namespace).get(_ENFORCE, ""), 1)


def _is_meant(pattern: str, namespace: str, config: Config) -> bool:
    """A pattern admits a preview's namespace only if it admits all, or speaks of previews."""
    claims = [glob for glob in config.previews.namespaces if matches_any(namespace, (glob,))]
    return (
        not claims or _searches(pattern, "") or any(glob.strip("*?-") in pattern for glob in claims)
    )


def _names(granter: Object, annotation: str, namespace: str, config: Config) -> bool:
    entries = split_list(annotations_of(granter).get(annotation, "").lower())
    return namespace in entries or matches_namespace(
        namespace, namespace_patterns(entries), config.previews.namespaces
    )


def _check_names(*names: str) -> None:
    """Somebody will paste the command, where a Secret called --all would share every Secret."""
    for name in names:
        if not re.fullmatch(r"[a-z0-9][-a-z0-9.]{0,252}", name):
            raise Blocked("InvalidName", "that cannot be the name of a Secret or a namespace")


def _grant_command(granter: Object, annotation: str, namespace: str) -> str:
    """The kubectl command that adds `namespace` to a Namespace's grant, and keeps the others."""
    what, current = ["namespace", name_of(granter)], annotations_of(granter).get(annotation, "")
    if len(current) > _MAX_QUOTED_LENGTH:
        return _first_grant(what, annotation, namespace)
    value = f"{annotation}={','.join([*split_list(current), namespace])}"
    return shlex.join(["kubectl", "annotate", "--overwrite", *what, value])


def _first_grant(what: list[str], annotation: str, namespace: str) -> str:
    """Without --overwrite, the command cannot take away a grant that it does not quote."""
    command = shlex.join(["kubectl", "annotate", *what, f"{annotation}={namespace}"])
    return f"{command} # or add {namespace} to that annotation, if it is there"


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
    if len(pattern) > _MAX_PATTERN_LENGTH or len(_CLASS.findall(pattern)) > _MAX_CLASSES:
        return False
    try:
        schema = core_schema.str_schema(pattern=pattern, regex_engine="rust-regex")
        return SchemaValidator(schema).isinstance_python(text)
    except SchemaError:
        return False
