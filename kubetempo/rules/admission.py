"""The admission policy that lets people replicate only to where they could write themselves."""

from kubetempo.api import marks
from kubetempo.api.objects import Kind, Object, annotations_of
from kubetempo.config import Config
from kubetempo.rules.globs import matches_any, split_list

NAME = "kubetempo-replication"
POLICY = Kind("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy")
BINDING = Kind(POLICY.api_version, "ValidatingAdmissionPolicyBinding")
REPLICATOR_ROLE = "kubetempo-replicate"
MAX_NEW_NAMES = 20  # a policy can afford 28 checks of a right

_EXEMPT = "kubetempo.dev/trusted-namespaces"
_CAN = "authorizer.group(request.resource.group).resource(request.resource.resource)"
_NEEDS_CREATE = "' needs the right to create ' + request.resource.resource"


def policy(config: Config) -> list[Object]:
    """The policy for the replicated resources, and its binding."""
    rules = [
        {
            "apiGroups": [entry.group],
            "apiVersions": ["*"],
            # Some kinds let their status subresource change annotations.
            "resources": [name + suffix for name in entry.resources for suffix in ("", "/status")],
            "operations": ["CREATE", "UPDATE"],
            "scope": "Namespaced",
        }
        for entry in config.watches
    ]
    if not rules:
        return []
    spec = {
        "failurePolicy": "Fail",
        "matchConstraints": {"resourceRules": rules},
        "matchConditions": _match_conditions(config),
        "variables": [{"name": name, "expression": cel} for name, cel in _variables().items()],
        "validations": _validations(),
    }
    metadata = {"name": NAME, "annotations": {_EXEMPT: ",".join(config.trusted_namespaces)}}
    binding = {"policyName": NAME, "validationActions": ["Deny"]}
    return [
        {"apiVersion": POLICY.api_version, "kind": POLICY.kind, "metadata": metadata, "spec": spec},
        {
            "apiVersion": BINDING.api_version,
            "kind": BINDING.kind,
            "metadata": {"name": NAME},
            "spec": binding,
        },
    ]


def polices(
    installed: Object | None, binding: Object | None, group: str, plural: str, namespace: str
) -> bool:
    """Whether the installed policy checks the sources of this resource in this namespace."""
    if not (installed and binding) or binding["spec"].get("matchResources"):
        return False
    if binding["spec"]["policyName"] != NAME or "Deny" not in binding["spec"]["validationActions"]:
        return False
    constraints = installed["spec"]["matchConstraints"]
    narrowed = ("namespaceSelector", "objectSelector", "excludeResourceRules")
    exempt = split_list(annotations_of(installed).get(_EXEMPT, ""))
    if any(map(constraints.get, narrowed)) or matches_any(namespace, tuple(exempt)):
        return False
    rules = constraints.get("resourceRules", ())
    return any(group in rule["apiGroups"] and plural in rule["resources"] for rule in rules)


def _match_conditions(config: Config) -> list[Object]:
    keys = (marks.REPLICATE_TO, marks.REPLICATE_TO_MATCHING)
    annotated = " || ".join(f"'{key}' in object.metadata.annotations" for key in keys)
    conditions = {"annotated": f"has(object.metadata.annotations) && ({annotated})"}
    if config.trusted_namespaces:
        as_regex = str.maketrans({"*": ".*", "?": "."})
        trusted = "|".join(glob.translate(as_regex) for glob in config.trusted_namespaces)
        conditions["untrusted"] = f"!request.namespace.matches('^({trusted})$')"
    return [{"name": name, "expression": cel} for name, cel in conditions.items()]


def _variables() -> dict[str, str]:
    def annotation(obj: str, key: str) -> str:
        return f"{obj}.metadata.?annotations[?'{key}'].orValue('')"

    def entries(text: str) -> str:
        return f"{text}.lowerAscii().split(',').map(e, e.trim()).filter(e, e != '')"

    def before(key: str) -> str:
        return f"(variables.wasSource ? {annotation('oldObject', key)} : '')"

    def is_replica(obj: str) -> str:
        return f"{obj}.metadata.?labels[?'{marks.REPLICA}'].orValue('') == 'true'"

    now, selector = marks.REPLICATE_TO, marks.REPLICATE_TO_MATCHING
    return {
        # An annotation on a replica is inert, so taking the label off sets it in effect.
        "wasSource": "oldObject != null"
        f" && (!({is_replica('oldObject')}) || {is_replica('object')})",
        "same": f"{annotation('object', now)} == {before(now)}",
        "now": f"variables.same ? [] : {entries(annotation('object', now))}",
        "before": f"variables.same ? [] : {entries(before(now))}",
        # The dropped exclusions, as regular expressions. One that is not plain matches anything.
        "lifted": "variables.before.filter(e, e.contains('!') && !(e in variables.now))"
        ".map(e, !e.matches('^! *[-a-z0-9*?]+$') ? '' :"
        " '^' + e.substring(1).trim().replace('*', '.*').replace('?', '.') + '$')",
        "added": "variables.now.filter(e, !e.startsWith('!') && e != request.namespace"
        " && (!(e in variables.before) || variables.lifted.exists(x, e.matches(x))))",
        "selector": f"{annotation('object', selector)}.trim()",
        "open": "variables.added.exists(e, e.contains('*') || e.contains('?'))"
        f" || (variables.selector != '' && variables.selector != {before(selector)}.trim())"
        " || (size(variables.lifted) > 0 && (variables.selector != ''"
        " || variables.now.exists(e, !e.startsWith('!') && !e.matches('^[-a-z0-9]+$'))))",
        "widens": "variables.open || size(variables.added) > 0",
        "everywhere": f"{_CAN}.check('create').allowed()",
    }


def _validations() -> list[Object]:
    def validation(allowed: str, message: str) -> Object:
        return {"expression": allowed, "messageExpression": message, "reason": "Forbidden"}

    by_name = [
        # Unrolled: a loop over the names would exceed the cost limit of one expression.
        validation(
            f"size(variables.added) <= {n} || variables.everywhere"
            f" || {_CAN}.namespace(variables.added[{n}]).check('create').allowed()",
            f"'replicating to ' + variables.added[{n}] + {_NEEDS_CREATE} + ' there'",
        )
        for n in range(MAX_NEW_NAMES)
    ]
    return [
        validation(
            "!request.userInfo.username.startsWith('system:serviceaccount:')"
            f" || !variables.widens || {_CAN}"
            ".namespace(request.namespace).check('replicate').allowed()",
            "'a service account may be acting for someone else, so it needs the verb '"
            " + 'replicate. Grant it with: kubectl -n ' + request.namespace"
            " + ' create rolebinding replicate-'"
            " + request.userInfo.username.split(':')[3]"
            f" + ' --clusterrole={REPLICATOR_ROLE} --user=' + request.userInfo.username",
        ),
        validation(
            f"(!variables.open && size(variables.added) <= {MAX_NEW_NAMES})"
            " || variables.everywhere",
            f"'replicating by pattern or selector, dropping an exclusion from one, or adding over "
            f"{MAX_NEW_NAMES} namespaces at once' + {_NEEDS_CREATE} + ' in all namespaces'",
        ),
        *by_name,
    ]
