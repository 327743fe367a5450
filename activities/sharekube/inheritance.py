"""Takes over what the original operator made, which bears its labels but no proof of its maker."""

from activities import copies
from activities.sharekube.permissions import role_locations
from activities.sharekube.stock import list_labelled
from activities.sharekube.view import PreviewView
from kubetempo.api.objects import is_terminating, name_of
from kubetempo.api.sharekube import Location
from kubetempo.kube.previews import Shareable
from kubetempo.rules.preview import is_made_by, manager_of, owner_labels


async def inherit(view: PreviewView) -> None:
    """Only what has the labels and is also named in the status, or binds a Role that is."""
    preview, named = view.preview, await _named_in_status(view)
    marked = {"metadata": {"labels": owner_labels(preview)}}
    for location, names in named.items():
        for live in await list_labelled(view, location, metadata_only=False):
            name = live["roleRef"]["name"] if location.kind == "RoleBinding" else name_of(live)
            if name in names and not is_made_by(live, preview) and not is_terminating(live):
                place = await view.place(location, name_of(live))
                written = await copies.write(place, marked, live, manager_of(preview), ours=False)
                view.tally.wrote(written)
    view.update(locations=tuple(named))


async def _named_in_status(view: PreviewView) -> dict[Location, set[str]]:
    shareable = await Shareable.discover(view.context.home, view.context.config)
    named: dict[Location, set[str]] = {}
    for entry in view.status.copied_resources or ():
        for resource in shareable.named(entry.partition("/")[0]):
            # The original ignores targetCluster.
            location = Location.of(resource.kind, view.preview.spec.target_namespace)
            named.setdefault(location, set()).add(entry.rpartition("/")[2])
    for entry in view.status.dynamic_permissions or ():
        namespace, _, name = entry.partition("/")
        for location in role_locations(namespace):
            named.setdefault(location, set()).add(name)
    return named
