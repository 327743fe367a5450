"""Checks at start-up that the replicated resources exist, and that the rights fit them."""

import asyncio
import sys

import structlog

from kubetempo import manifests
from kubetempo.api.objects import Kind
from kubetempo.config import Config
from kubetempo.kube.client import Client
from kubetempo.kube.discovery import Resource
from kubetempo.problems import Blocked, Problem
from kubetempo.rules import admission

log = structlog.get_logger(__name__)

_REVIEW = Kind("authorization.k8s.io/v1", "SelfSubjectAccessReview")
_OPTIONAL_RIGHTS = {
    "refusals cannot be reported as Events": [("", "events", "create")],
    "the admission policy cannot be followed, so targets may need allow-replicas": [
        (admission.POLICY.group, plural, verb)
        for plural in ("validatingadmissionpolicies", "validatingadmissionpolicybindings")
        for verb in ("get", "watch")
    ],
}


async def resolve_watches(home: Client, config: Config, file: str) -> list[Resource]:
    resources: dict[str, Resource] = {}
    for position, entry in enumerate(config.watches):
        served = await home.discovery.resources(entry.api_version)
        for index, name in enumerate(entry.resources):
            try:
                resource = _pick(name, entry.api_version, served)
                if resource.qualified in resources:
                    raise ValueError(f"{resource.qualified} is listed twice")
            except ValueError as error:
                key = f"watches[{position}].resources[{index}]"
                raise Blocked(
                    "InvalidConfiguration", f"configuration file {file}: {key}: {error}"
                ) from None
            resources[resource.qualified] = resource
    return list(resources.values())


async def check_rights(home: Client, resources: list[Resource]) -> None:
    if not resources:
        return
    needs = [(r.kind.group, r.plural, verb) for r in resources for verb in manifests.COPY_VERBS]
    needs += [("", "namespaces", verb) for verb in manifests.READ_VERBS]
    if missing := await _lacking(home, needs):
        raise Problem(
            "Forbidden",
            f"replication needs these rights in all namespaces: {missing}. "
            "`kubetempo manifests --rbac` prints them; `watches: []` turns replication off",
        )
    for loss, wishes in _OPTIONAL_RIGHTS.items():
        if missing := await _lacking(home, wishes):
            log.warning(loss, lacking=missing, fix="kubetempo manifests --rbac")


async def warn_of_wildcards(home: Client, config: Config, json_log: bool) -> None:
    try:
        granted = await asyncio.gather(*(_may(home, "*", "*", v) for v in manifests.COPY_VERBS))
    except Problem as problem:
        log.warning("cannot check for wildcard rights", cause=problem.message)
        return
    if verbs := [verb for verb, yes in zip(manifests.COPY_VERBS, granted, strict=True) if yes]:
        role = manifests.to_yaml([manifests.cluster_role(config)])
        warning = "the controller has wildcard rights on all resources; this ClusterRole is enough"
        if json_log:
            log.warning(warning, verbs=verbs, cluster_role=role)
        else:
            log.warning(warning, verbs=verbs)
            sys.stderr.write(f"---\n{role}...\n")  # unescaped, so that it can be copied


def _pick(name: str, api_version: str, served: list[Resource]) -> Resource:
    if not served:
        raise ValueError(f"the cluster does not serve {api_version}; is its CRD installed?")
    for resource in served:
        if resource.plural == name and not resource.namespaced:
            raise ValueError(f"{name} is cluster-scoped, so it cannot be replicated")
        if resource.plural == name:
            return resource
    meant = [r.plural for r in served if r.kind.kind.lower() == name]
    fix = f"did you mean {meant[0]}?" if meant else "see `kubectl api-resources`"
    raise ValueError(f"{api_version} has no resource {name!r}; {fix}")


async def _lacking(home: Client, needs: list[tuple[str, str, str]]) -> str:
    granted = await asyncio.gather(*(_may(home, *need) for need in needs))
    lacking = (need for need, allowed in zip(needs, granted, strict=True) if not allowed)
    return ", ".join(
        f"{verb} {plural}.{group}".removesuffix(".") for group, plural, verb in lacking
    )


async def _may(home: Client, group: str, resource: str, verb: str) -> bool:
    spec = {"resourceAttributes": {"group": group, "resource": resource, "verb": verb}}
    review = await home.create(await home.discovery.resolve(_REVIEW), "", {"spec": spec})
    return bool(review["status"]["allowed"])
