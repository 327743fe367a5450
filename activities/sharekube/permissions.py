"""The Roles and RoleBindings of `accessControl.restrict`, for exactly the kinds that are copied."""

import hashlib
from collections import defaultdict
from functools import partial

from activities.sharekube.stock import Stock
from activities.sharekube.view import PreviewView
from kubetempo.api.objects import Kind, Object
from kubetempo.api.sharekube import Location
from kubetempo.kube.client import Client
from kubetempo.kube.previews import Shareable
from kubetempo.manifests import COPY_VERBS, READ_VERBS, policy_rule
from kubetempo.rules.preview import Entry, check_ours, is_made_by, owner_labels

_RBAC = "rbac.authorization.k8s.io"
_VERBS = {"source": READ_VERBS, "target": COPY_VERBS}
_WHO_AM_I = Kind("authentication.k8s.io/v1", "SelfSubjectReview")


class Permissions:
    def __init__(self, home: Client) -> None:
        self._home = home
        self._subject: Object | None = None

    async def settle(
        self, view: PreviewView, stock: Stock, shareable: Shareable, copied: list[Entry]
    ) -> tuple[str, ...]:
        """Only where something was copied from or to, which is where there is a grant."""
        spec, made = view.preview.spec, []
        if not (spec.access_control and spec.access_control.restrict):
            return ()
        kinds: defaultdict[tuple[str, str], set[Kind]] = defaultdict(set)
        for entry in copied:
            kinds[entry.namespace, "source"].add(entry.kind)
            if not spec.target_cluster:
                kinds[spec.target_namespace, "target"].add(entry.kind)

        async def grant(namespace: str, side: str, _afresh: bool) -> None:
            used = [r for r in shareable.served if r.kind in kinds[namespace, side]]
            rules = [policy_rule(r.kind.group, [r.plural], _VERBS[side]) for r in used]
            name = await _role_name(view, stock, namespace, side)
            await self._write(view, stock, namespace, name, rules)
            made.append(f"{namespace}/{name}")

        await stock.open(each for namespace, _ in kinds for each in role_locations(namespace))
        for namespace, side in sorted(kinds):
            await view.tally.attempt(f"Role/{namespace}/{side}", partial(grant, namespace, side))
        return tuple(made)

    async def _write(
        self, view: PreviewView, stock: Stock, namespace: str, name: str, rules: list[Object]
    ) -> None:
        preview, (roles, bindings) = view.preview, role_locations(namespace)
        stock.keep(roles, name)
        stock.keep(bindings, binding_name(name))
        reference = {"apiGroup": _RBAC, "kind": "Role", "name": name}
        binding: Object = {"roleRef": reference, "subjects": [await self._controller()]}
        objects = (roles, name, {"rules": rules}), (bindings, binding_name(name), binding)
        for location, called, content in objects:
            stock.check(location)
            place = await view.place(location, called)
            if live := await place.get():
                check_ours(live, str(place), preview)
            marked = {**content, "metadata": {"labels": owner_labels(preview)}}
            await view.write(place, marked, live)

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


def role_locations(namespace: str) -> list[Location]:
    return [Location.of(Kind(f"{_RBAC}/v1", kind), namespace) for kind in ("Role", "RoleBinding")]


def binding_name(role: str) -> str:
    return f"{role}-binding"


async def _role_name(view: PreviewView, stock: Stock, namespace: str, side: str) -> str:
    """The manual's name, unless a ShareKube of the same name in another namespace has taken it."""
    metadata, (roles, _) = view.preview.metadata, role_locations(namespace)
    plain = f"sharekube-{metadata.name}-{side}"
    spare = f"{plain}-{hashlib.sha256(metadata.namespace.encode()).hexdigest()[:8]}"
    if ours := {plain, spare} & stock.found.get(roles, {}).keys():
        return min(ours)
    taken = await (await view.place(roles, plain)).get()
    return spare if taken and not is_made_by(taken, view.preview) else plain
