"""The custom resource that a pass works for. Each write is conditional on the version in hand."""

import shlex
from collections.abc import Callable
from typing import Generic, TypeVar

from kubetempo.api.base import CustomResource, Model
from kubetempo.api.objects import Object, tombstone, version_of
from kubetempo.kube.client import Place

R = TypeVar("R", bound=CustomResource)


class Record(Generic[R]):
    current: R

    def __init__(
        self, model: type[R], place: Place, found: Object, saw: Callable[[str], None]
    ) -> None:
        """`saw` gets every version that is read or written."""
        self._model = model
        self._place = place
        self._saw = saw
        self._take(found)

    async def write_status(self, status: Model) -> None:
        patch = status.model_dump(mode="json", by_alias=True)  # its nulls clear fields
        # A list is replaced whole, and nulls in it would be stored.
        patch |= {
            key: value for key, value in status.to_object().items() if isinstance(value, list)
        }
        await self._patch({"status": patch}, {}, "status")

    async def hold(self) -> None:
        """Make sure of the finalizer."""
        metadata = self.current.metadata
        if not self.current.has_finalizer and not metadata.deletion_timestamp:
            await self._patch({}, {"finalizers": [*metadata.finalizers, self._model.FINALIZER]})

    async def let_go(self) -> None:
        others = [
            name for name in self.current.metadata.finalizers if name != self._model.FINALIZER
        ]
        await self._patch({}, {"finalizers": others})
        self._saw(tombstone(self.current.metadata.uid))

    def way_out(self, annotation: str) -> str:
        """What to tell someone whose deletion is stuck."""
        place, kind = self._place, self._model.KIND.kind.lower()
        where = ["-n", place.namespace] if place.namespace else []
        command = ["kubectl", *where, "annotate", kind, place.name]
        return f"To finish the deletion regardless: {shlex.join(command)} {annotation}=true"

    async def _patch(self, content: Object, metadata: Object, subresource: str = "") -> None:
        metadata |= {"resourceVersion": self.current.metadata.resource_version}
        self._take(await self._place.merge(content | {"metadata": metadata}, subresource))

    def _take(self, obj: Object) -> None:
        self.current = self._model.model_validate(obj)
        self._saw(version_of(obj))
