"""Takes over what the original operator made, which bears no proof of its maker."""

from activities import copies
from activities.sharekube.permissions import binding_name, role_locations
from activities.sharekube.stock import list_labelled
from activities.sharekube.view import PreviewView
from kubetempo.api import marks
from kubetempo.api.objects import Object, is_terminating, labels_of, name_of
from kubetempo.api.sharekube import Location
from kubetempo.kube.client import Place
from kubetempo.kube.previews import Shareable
from kubetempo.rules.preview import is_made_by, manager_of, owner_labels


async def inherit(view: PreviewView) -> None:
    """Only for a ShareKube that has a status, which no tenant can give it."""
    found = [*await _inherit_copies(view), *await _inherit_roles(view)] if view.status.phase else []
    view.update(locations=tuple(dict.fromkeys(found)))


async def _inherit_copies(view: PreviewView) -> list[Location]:
    """Those that have the owner labels, and that the spec or the status names.

    The original's status names only what its latest pass has created, which is mostly nothing.
    """
    spec = view.preview.spec
    shareable = await Shareable.discover(view.context.home, view.context.config)
    listed = [(each.kind, each.name) for each in spec.resources]
    copied = [
        (e.partition("/")[0], e.rpartition("/")[2]) for e in view.status.copied_resources or ()
    ]
    named: dict[Location, set[str]] = {}
    for kind, name in (*listed, *copied):
        for resource in shareable.named(kind):
            # The original ignores targetCluster.
            named.setdefault(Location.of(resource.kind, spec.target_namespace), set()).add(name)
    for location, names in named.items():
        for live in await list_labelled(view, location, metadata_only=False):
            if name_of(live) in names:
                await _mark(view, await view.place(location, name_of(live)), live, {})
    return list(named)


async def _inherit_roles(view: PreviewView) -> list[Location]:
    """Those that the status names, and their bindings. Neither has the owner labels."""
    locations = []
    for entry in view.status.dynamic_permissions or ():
        namespace, _, name = entry.partition("/")
        roles, bindings = role_locations(namespace)
        locations += [roles, bindings]
        # Nobody may edit a Role that grants more than they hold, so the original's rules go.
        if await _claim(view, await view.place(roles, name), {"rules": []}):
            await _claim(view, await view.place(bindings, binding_name(name)), {})
    return locations


async def _claim(view: PreviewView, place: Place, content: Object) -> bool:
    """Unless a ShareKube of the same name in another namespace was first."""
    live, namespace = await place.get(), view.preview.metadata.namespace
    if not live or labels_of(live).get(marks.PREVIEW_NAMESPACE, namespace) != namespace:
        return False
    await _mark(view, place, live, content)
    return True


async def _mark(view: PreviewView, place: Place, live: Object, content: Object) -> None:
    preview = view.preview
    if not is_made_by(live, preview) and not is_terminating(live):
        marked = content | {"metadata": {"labels": owner_labels(preview)}}
        view.tally.wrote(await copies.write(place, marked, live, manager_of(preview), ours=False))
