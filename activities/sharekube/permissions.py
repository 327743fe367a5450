"""The Roles and RoleBindings of `accessControl.restrict`, for exactly the kinds that are copied."""

import hashlib
from collections import defaultdict

from activities import copies
from activities.sharekube.stock import Stock
from activities.sharekube.view import PreviewView
from kubetempo.api.objects import Kind, Object
from kubetempo.api.sharekube import Location, ShareKube
from kubetempo.kube.client import Client
from kubetempo.kube.previews import Shareable
from kubetempo.manifests import COPY_VERBS, READ_VERBS, policy_rule
from kubetempo.rules.holders import check_takeover
from kubetempo.rules.preview import Entry, is_made_by, manager_of, owner_labels

_RBAC = "rbac.authorization.k8s.io"
_WHO_AM_I = Kind("authentication.k8s.io/v1", "SelfSubjectReview")


class Permissions:
    def __init__(self, home: Client) -> None:
        self._home = home
        self._subject: Object | None = None

    def locations(self, preview: ShareKube) -> list[Location]:
        if not _is_restricted(preview):
            return []
        namespaces = {
            listed.namespace or preview.metadata.namespace for listed in preview.spec.resources
        }
        if not preview.spec.target_cluster:
            namespaces.add(preview.spec.target_namespace)
        return [location for name in sorted(namespaces) for location in _locations(name)]

    async def settle(
        self, view: PreviewView, stock: Stock, shareable: Shareable, copied: list[Entry]
    ) -> tuple[str, ...]:
        """Only where something was copied from or to, which is where there is a grant."""
        preview, made = view.preview, []
        if not _is_restricted(preview):
            return ()
        kinds: defaultdict[tuple[str, str], set[Kind]] = defaultdict(set)
        for entry in copied:
            kinds[entry.namespace, "source"].add(entry.kind)
            if not preview.spec.target_cluster:
                kinds[preview.spec.target_namespace, "target"].add(entry.kind)
        for (namespace, role), used in sorted(kinds.items()):
            verbs = READ_VERBS if role == "source" else COPY_VERBS
            rules = [
                policy_rule(r.kind.group, [r.plural], verbs)
                for r in shareable.served
                if r.kind in used
            ]

            async def work(
                _: bool, namespace: str = namespace, role: str = role, rules: list[Object] = rules
            ) -> None:
                made.append(f"{namespace}/{await self._grant(view, stock, namespace, role, rules)}")

            await view.tally.attempt(f"Role/{namespace}/{role}", work)
        return tuple(made)

    async def _grant(
        self, view: PreviewView, stock: Stock, namespace: str, role: str, rules: list[Object]
    ) -> str:
        preview, locations = view.preview, _locations(namespace)
        plain = f"sharekube-{preview.metadata.name}-{role}"
        # For when a ShareKube of the same name, in another namespace, has the plain one.
        spare = f"{plain}-{hashlib.sha256(preview.metadata.namespace.encode()).hexdigest()[:8]}"
        for location in locations:
            if location in stock.failures:
                raise stock.failures[location]
        name = spare if spare in stock.found[locations[0]] else plain
        if (taken := await (await view.place(locations[0], name)).get()) and not is_made_by(
            taken, preview
        ):
            name = spare
        reference = {"apiGroup": _RBAC, "kind": "Role", "name": name}
        contents: list[Object] = [
            {"rules": rules},
            {"roleRef": reference, "subjects": [await self._controller()]},
        ]
        for location in locations:
            stock.keep(location, name)
        for location, content in zip(locations, contents, strict=True):
            place = await view.place(location, name)
            if (live := await place.get()) and not is_made_by(live, preview):
                check_takeover(live, str(place), overwrite=False)
            marked = {**content, "metadata": {"labels": owner_labels(preview)}}
            view.tally.wrote(
                await copies.write(place, marked, live, manager_of(preview), ours=True)
            )
        return name

    async def _controller(self) -> Object:
        """The controller's own identity, as the subject of a binding."""
        if self._subject is None:
            review = await self._home.create(await self._home.discovery.resolve(_WHO_AM_I), "", {})
            match (user := review["status"]["userInfo"]["username"]).split(":"):
                case ["system", "serviceaccount", namespace, name]:
                    self._subject = {"kind": "ServiceAccount", "name": name, "namespace": namespace}
                case _:
                    self._subject = {"apiGroup": _RBAC, "kind": "User", "name": user}
        return self._subject


def _is_restricted(preview: ShareKube) -> bool:
    return bool(preview.spec.access_control and preview.spec.access_control.restrict)


def _locations(namespace: str) -> list[Location]:
    return [
        Location(api_version=f"{_RBAC}/v1", kind=kind, namespace=namespace)
        for kind in ("Role", "RoleBinding")
    ]
