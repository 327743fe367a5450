"""Resolves what a ShareKube names: its kinds, and the cluster of its copies."""

import asyncio
from dataclasses import dataclass

from kubetempo.api.objects import SECRET, Kind, Object
from kubetempo.api.sharekube import Resource as Listed
from kubetempo.api.sharekube import ShareKube
from kubetempo.config import Config
from kubetempo.kube.client import Client
from kubetempo.kube.discovery import Resource
from kubetempo.kube.remote import Remotes
from kubetempo.problems import Blocked, Problem
from kubetempo.rules.budget import Budget
from kubetempo.rules.paths import SourcePath, removal_path
from kubetempo.rules.preview import Entry
from kubetempo.rules.removals import Removals

_KUBECONFIG_KEYS = ("kubeconfig", "value", "config")


@dataclass(frozen=True)
class Shareable:
    """The resources that the configuration lets previews copy."""

    served: list[Resource]
    unserved: list[str]

    @classmethod
    async def discover(cls, home: Client, config: Config) -> "Shareable":
        wanted = [
            (e.api_version, plural) for e in config.previews.resources for plural in e.resources
        ]
        found = await asyncio.gather(*(home.discovery.find(*names) for names in wanted))
        unserved = [
            plural for (_, plural), resource in zip(wanted, found, strict=True) if not resource
        ]
        return cls([resource for resource in found if resource and resource.namespaced], unserved)

    def named(self, kind: str) -> list[Resource]:
        return [r for r in self.served if kind.strip().lower() in (r.kind.kind.lower(), r.plural)]

    def resolve(self, kind: str, api_version: str | None) -> Resource:
        matches = self.named(kind)
        if api_version:
            group = api_version.strip().rpartition("/")[0]
            matches = [resource for resource in matches if resource.kind.group == group]
        if len(matches) > 1:
            choices = " or ".join(resource.kind.api_version for resource in matches)
            raise Blocked(
                "AmbiguousKind", f"several kinds are called {kind}. Set apiVersion to {choices}"
            )
        if not matches:
            raise self.unknown(f"{kind} ({api_version})" if api_version else kind)
        return matches[0]

    def entry(self, listed: Listed, preview: ShareKube) -> Entry:
        kind = self.resolve(listed.kind, listed.api_version).kind
        return Entry(kind, listed.namespace or preview.metadata.namespace, listed.name)

    def removals(self, preview: ShareKube) -> Removals:
        """A rule may be there to hide something, so a broken one stops all copying."""
        removals: dict[Kind, list[SourcePath]] = {}
        budget = Budget()
        for position, rule in enumerate(preview.spec.transformation_rules):
            try:
                paths = []
                for text in rule.remove_fields:
                    budget.check()
                    paths.append(removal_path(text))
                if not (resources := self.named(rule.kind)):
                    raise self.unknown(rule.kind)
            except (ValueError, Problem) as error:
                like = type(error) if isinstance(error, Problem) else Blocked
                message = f"spec.transformationRules[{position}]: {error}"
                raise like("InvalidTransformation", message) from None
            for resource in resources:
                removals.setdefault(resource.kind, []).extend(paths)
        return Removals(removals)

    def unknown(self, kind: str) -> Problem:
        kinds = ", ".join(sorted({resource.kind.kind for resource in self.served})) or "none"
        message = (
            f"{kind} is not a kind that previews may copy; those are {kinds}. Check the spelling, "
            "or add it under previews.resources in the controller's configuration"
        )
        if self.unserved:  # worth a retry: its CRD may be on the way
            return Problem("UnknownKind", f"{message}. Not installed: {', '.join(self.unserved)}")
        return Blocked("UnknownKind", message)


async def read_kubeconfig(home: Client, preview: ShareKube, name: str) -> Object:
    place = await home.place(SECRET, preview.metadata.namespace, name)
    if not (secret := await place.get()):
        raise Blocked("KubeconfigNotFound", f"the kubeconfig {place} does not exist")
    return secret


def connect(secret: Object, remotes: Remotes) -> Client:
    keys = list(secret.get("data") or ())
    usual = next((key for key in _KUBECONFIG_KEYS if key in keys), _KUBECONFIG_KEYS[0])
    return remotes.client(secret, keys[0] if len(keys) == 1 else usual)
