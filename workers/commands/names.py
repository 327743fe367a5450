"""From what people type, a workflow id or kubectl's KIND/NAME, to the workflows that it means."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress

from kubetempo.api.base import CustomResource
from kubetempo.api.kollect.inventory import KollectClusterInventory, KollectInventory
from kubetempo.api.kollect.sinks import FAMILIES, KollectConnectionTest
from kubetempo.api.kollect.target import KollectClusterTarget, KollectTarget
from kubetempo.api.objects import CONFIG_MAP, SECRET, Object, name_of, namespace_of
from kubetempo.api.resourcesync import ResourceSync
from kubetempo.api.sharekube import ShareKube
from kubetempo.contract import Key
from kubetempo.kube.client import Client, Place, Selection
from kubetempo.kube.discovery import Resource
from kubetempo.kube.transport import Request
from kubetempo.problems import Problem
from kubetempo.rules.replication import is_source, replica_source
from workers.commands.session import Session

REPLICATION = "replication"
MODELS: tuple[type[CustomResource], ...] = (
    ResourceSync,
    ShareKube,
    KollectInventory,
    KollectClusterInventory,
    KollectTarget,
    KollectClusterTarget,
    *FAMILIES.values(),
    KollectConnectionTest,
)
"""The kinds whose objects each have a workflow."""

_FEATURES = {REPLICATION, *(model.FEATURE for model in MODELS)}
_OF_MANY_KINDS = (REPLICATION, "inventory-sink")
_USUAL = (Resource(SECRET, "secrets", True), Resource(CONFIG_MAP, "configmaps", True))
_FORMS = "a workflow id such as resourcesync/NAMESPACE/NAME, or KIND/NAME such as secret/registry"


def resource_of(model: type[CustomResource]) -> Resource:
    return Resource(model.KIND, model.PLURAL, model.NAMESPACED)


def key_of(model: type[CustomResource], namespace: str, name: str) -> Key:
    family = getattr(model, "FAMILY", "")
    return Key(model.FEATURE, namespace if model.NAMESPACED else "", name, family)


def replication_of(resource: Resource, obj: Object) -> Key | None:
    """The one that `obj` is the source or a replica of."""
    namespace = namespace_of(obj) if is_source(obj) else replica_source(obj)
    return Key(REPLICATION, namespace, name_of(obj), resource.qualified) if namespace else None


def parse_id(text: str) -> Key | None:
    match text.split("/"):
        case [feature, resource, namespace, name] if feature in _OF_MANY_KINDS:
            return Key(feature, namespace, name, resource)
        case [feature, namespace, name] if feature in _FEATURES and feature not in _OF_MANY_KINDS:
            return Key(feature, namespace, name)
        case ["inventory" | "inventory-target" as feature, name]:
            return Key(feature, "", name)
    return None


def ids_within(namespace: str, ids: Iterable[str]) -> list[str]:
    return [each for each in ids if (key := parse_id(each)) and namespace in ("", key.namespace)]


async def resolve(session: Session, words: list[str]) -> list[Key]:
    """The name of a copy, even of one that is missing, means whatever should make it."""
    text = "/".join(word.strip() for word in words)
    if not text.isprintable():
        raise Problem("InvalidName", f"{text!r} is not {_FORMS}")
    word, _, name = text.partition("/")
    word = word.lower()
    if (key := parse_id(f"{word}/{name}")) and all(text.split("/")):
        return [key if key.namespace else Key(key.feature, session.namespace or "", key.name)]
    if not (word and name) or "/" in name:
        raise Problem("InvalidName", f"{text!r} is not {_FORMS}")
    namespace = await session.own_namespace()
    for model in MODELS:
        if word == model.SHORT_NAME or _is_called(resource_of(model), word):
            return [key_of(model, namespace, name)]
    home = await session.home()
    place = Place(home, await find_resource(home, word), namespace, name)
    return await _makers(place) or [Key(REPLICATION, namespace, name, place.resource.qualified)]


async def find_resource(home: Client, word: str) -> Resource:
    """By its kind or its plural, with or without its group."""
    word = "configmaps" if word == "cm" else word
    if usual := next((resource for resource in _USUAL if _is_called(resource, word)), None):
        return usual
    groups = await home.transport.call(Request("discover the API groups", "GET", "/apis"))
    versions = ["v1", *(group["preferredVersion"]["groupVersion"] for group in groups["groups"])]
    # One aggregated API that is down must not hide the others.
    found = await asyncio.gather(*map(home.discovery.resources, versions), return_exceptions=True)
    for resource in (each for served in found if isinstance(served, list) for each in served):
        if _is_called(resource, word):
            return resource
    raise Problem("UnknownKind", f"the cluster has no kind {word!r}. Spell it out, or give an id")


async def list_all(selection: Selection) -> list[Object]:
    """A kind whose CRD is not installed has no objects."""
    try:
        return [obj async for obj in selection.items()]
    except Problem as problem:
        if problem.reason != "UnknownKind":
            raise
        return []


def _is_called(resource: Resource, word: str) -> bool:
    name, _, group = word.partition(".")
    kind = resource.kind
    return name in (kind.kind.lower(), resource.plural) and group in ("", kind.group)


async def _makers(place: Place) -> list[Key]:
    home, resource = place.client, place.resource

    async def visible(selection: Selection) -> list[Object]:
        with suppress(Problem):  # with rights in one namespace, the others stay unknown
            return await list_all(selection)
        return []

    if (obj := await place.get()) and (key := replication_of(resource, obj)):
        return [key]
    namesakes, syncs, previews = await asyncio.gather(
        visible(Selection(home, resource, name=place.name, metadata_only=True)),
        visible(Selection(home, resource_of(ResourceSync), place.namespace)),
        visible(Selection(home, resource_of(ShareKube))),
    )
    keys = [replication_of(resource, each) for each in namesakes if is_source(each)]
    for sync in map(ResourceSync.model_validate, syncs):
        ref = sync.spec.target.resource_ref
        if (ref.kind, ref.name, sync.spec.target.cluster) == (resource.kind.kind, place.name, None):
            keys.append(sync.key)
    for preview in map(ShareKube.model_validate, previews):
        spec = preview.spec
        named = spec.include_dependencies or any(r.name == place.name for r in spec.resources)
        if named and spec.target_namespace == place.namespace and not spec.target_cluster:
            keys.append(preview.key)
    return [key for key in keys if key]
