"""Every object that shapes an inventory."""

from collections.abc import Callable
from typing import Any

from kubetempo.api.kollect.inventory import KollectClusterInventory, KollectInventory
from kubetempo.api.kollect.profile import KollectProfile
from kubetempo.api.kollect.scope import KollectClusterScope, KollectScope, Scope
from kubetempo.api.kollect.sinks import FAMILIES, KollectConnectionTest
from kubetempo.api.kollect.target import KollectClusterTarget, KollectTarget
from kubetempo.api.objects import NAMESPACE, Object, annotations_of, labels_of
from kubetempo.kube.catalog import Catalog
from kubetempo.kube.client import Client
from kubetempo.kube.informer import Change
from kubetempo.kube.informer import Scope as WatchScope
from kubetempo.kube.watches import Callbacks, Watches
from kubetempo.problems import Problem

_RELEVANT = ("kollect.dev/", "kubetempo.dev/")


class Catalogs:
    def __init__(self, home: Client, watches: Watches) -> None:
        self.profiles = Catalog(KollectProfile, home, watches)
        self.targets = Catalog(KollectTarget, home, watches)
        self.cluster_targets = Catalog(KollectClusterTarget, home, watches)
        self.scopes = Catalog(KollectScope, home, watches)
        self.cluster_scopes = Catalog(KollectClusterScope, home, watches)
        self.inventories = Catalog(KollectInventory, home, watches)
        self.cluster_inventories = Catalog(KollectClusterInventory, home, watches)
        self.sinks = {family: Catalog(model, home, watches) for family, model in FAMILIES.items()}
        self.tests = Catalog(KollectConnectionTest, home, watches)
        self.shaping_rows: list[Catalog[Any]] = [
            self.profiles,
            self.targets,
            self.cluster_targets,
            self.scopes,
            self.cluster_scopes,
            self.inventories,
            self.cluster_inventories,
        ]
        self.namespaces: dict[str, Object] = {}
        self.namespace_observers: list[Callable[[str], None]] = []
        self.health_observers: list[Callable[[], None]] = []
        listener = Callbacks(self._namespace_changed, self._health_changed)
        self._informers = [watches.listen(WatchScope(home, NAMESPACE), listener)]
        for catalog in (*self.shaping_rows, *self.sinks.values()):
            catalog.health_observers.append(self._health_changed)
            self._informers.append(catalog.informer)

    @property
    def are_listed(self) -> bool:
        """Until then, an object that they lack may well exist."""
        return all(informer.listed for informer in self._informers)

    @property
    def problem(self) -> Problem | None:
        for informer in self._informers:
            if informer.problem:
                kind = informer.scope.kind.kind
                reason = "ScopeLookupFailed" if kind.endswith("Scope") else "LookupFailed"
                fix = "Apply `kubetempo manifests`, and those of `kubetempo manifests --rbac`"
                lasting = informer.problem.reason in ("UnknownKind", "Forbidden")
                return Problem(reason, informer.problem.message + (f". {fix}" if lasting else ""))
        return None

    def scope(self, namespace: str) -> Scope | None:
        """That of a namespace, or with none that of the cluster."""
        scopes = (self.scopes if namespace else self.cluster_scopes).within(namespace)
        return scopes[min(scopes)] if scopes else None

    def _namespace_changed(self, change: Change) -> None:
        before = self.namespaces.pop(change.name, None)
        if change.obj:
            marks = {k: v for k, v in annotations_of(change.obj).items() if k.startswith(_RELEVANT)}
            metadata = {"name": change.name, "labels": labels_of(change.obj), "annotations": marks}
            self.namespaces[change.name] = {"metadata": metadata}
        if before != self.namespaces.get(change.name):
            for observer in self.namespace_observers:
                observer(change.name)

    def _health_changed(self, _: Problem | None) -> None:
        for observer in self.health_observers:
            observer()
