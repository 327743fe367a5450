"""A live copy of every object of one custom kind."""

from collections.abc import Callable, Iterator, Mapping
from typing import Generic, TypeVar

import structlog
from pydantic import ValidationError

from kubetempo.api.base import CustomResource
from kubetempo.kube.client import Client
from kubetempo.kube.informer import Change, Scope
from kubetempo.kube.watches import Watches
from kubetempo.problems import Problem, describe_invalid

log = structlog.get_logger(__name__)

R = TypeVar("R", bound=CustomResource)


class Catalog(Generic[R]):
    def __init__(self, model: type[R], home: Client, watches: Watches) -> None:
        self.model = model
        self.observers: list[Callable[[Change, R | None, R | None], None]] = []
        """Each gets every change, with the object as it was and as it is."""
        self.health_observers: list[Callable[[Problem | None], None]] = []
        self.unreadable: dict[tuple[str, str], str] = {}
        """Objects that were stored under a laxer CRD than ours, and what is wrong with each."""
        self._objects: dict[str, dict[str, R]] = {}
        self.informer = watches.listen(Scope(home, model.KIND, metadata_only=False), self)

    def __iter__(self) -> Iterator[R]:
        return (obj for named in self._objects.values() for obj in named.values())

    def within(self, namespace: str) -> Mapping[str, R]:
        return self._objects.get(namespace, {})

    def get(self, namespace: str, name: str) -> R | None:
        return self.within(namespace).get(name)

    def changed(self, change: Change) -> None:
        named = self._objects.setdefault(change.namespace, {})
        before, after = named.pop(change.name, None), self._read(change)
        if after:
            named[change.name] = after
        elif not named:
            del self._objects[change.namespace]
        for observer in self.observers:
            observer(change, before, after)

    def health_changed(self, problem: Problem | None) -> None:
        for observer in self.health_observers:
            observer(problem)

    def _read(self, change: Change) -> R | None:
        self.unreadable.pop((change.namespace, change.name), None)
        try:
            return self.model.model_validate(change.obj) if change.obj else None
        except ValidationError as error:
            called = f"{self.model.KIND.kind} {change.namespace}/{change.name}"
            cause = f"{called} is not valid: {describe_invalid(error)}"
            self.unreadable[change.namespace, change.name] = cause
            log.warning(cause)
            return None
