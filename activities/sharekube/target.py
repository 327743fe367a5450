"""The namespace that a preview's copies go to."""

from activities.sharekube.view import PreviewView
from kubetempo.api import marks
from kubetempo.api.objects import NAMESPACE, Object, is_terminating, name_of, version_of
from kubetempo.kube.client import Place
from kubetempo.problems import Problem
from kubetempo.rules import grants
from kubetempo.rules.preview import check_access


async def prepare_target(view: PreviewView) -> None:
    """Make sure that the namespace exists and has agreed. In another cluster, rights decide."""
    preview, config = view.preview, view.context.config
    check_access(preview, "Target", preview.spec.target_namespace)
    client = await view.client(preview.kubeconfig_secret)
    place = await client.place(NAMESPACE, "", preview.spec.target_namespace)
    at_home = client is view.context.home
    try:
        target = await place.get()
    except Problem as problem:
        if problem.reason == "Forbidden" and not at_home:
            return  # credentials for one namespace seldom may read the Namespace itself
        raise
    own = await view.read_namespace(preview.metadata.namespace)
    if target is None:
        if at_home:
            grants.check_new_namespace(place.name, config)
        target = await _create(place, own, at_home)
    if at_home:
        view.tally.saw(f"namespace {place.name}", version_of(target))
        grants.check_preview(own, target, config)
    if is_terminating(target):
        raise Problem("NamespaceTerminating", f"{view.target_name} is being deleted")


async def _create(place: Place, own: Object, at_home: bool) -> Object:
    # The mark is a grant, which a namespace of the same name in the other cluster must not get.
    made_for = name_of(own) if at_home else f"{name_of(own)} of another cluster"
    metadata = {
        "name": place.name,
        "labels": grants.pod_security(own),
        "annotations": {marks.CREATED_FOR: made_for},
    }
    return await place.client.create(place.resource, "", {"metadata": metadata})
