"""A target with its profile and its scope: all that decides what becomes of an object."""

from sys import intern
from typing import NamedTuple

from kubetempo.api.kollect.profile import KollectProfile
from kubetempo.api.kollect.scope import Scope
from kubetempo.api.kollect.target import Target
from kubetempo.api.objects import SECRET, Object, name_of, namespace_of, uid_of
from kubetempo.config import Config
from kubetempo.problems import Blocked
from kubetempo.rules import grants
from kubetempo.rules.inventory.extraction import Extractor, Interrupt
from kubetempo.rules.inventory.payload import make_row
from kubetempo.rules.inventory.rows import Row
from kubetempo.rules.inventory.selection import (
    Selection,
    Standing,
    check_kinds,
    check_reference,
    is_in_scope,
)

MAX_ROW_BYTES = 8 * 1024 * 1024
CLUSTER_SCOPED_HOME = "default"
"""The namespace that selectors and scopes take a cluster-scoped object to be in."""


class Reach(NamedTuple):
    """How a target stands to a namespace that it matches."""

    standing: Standing
    in_scope: bool
    granted: bool
    """If not, an object may still grant itself."""


class Recipe:
    def __init__(
        self, target: Target, profile: KollectProfile | None, scope: Scope | None, config: Config
    ) -> None:
        self.target, self.profile, self.scope = target, profile, scope
        self.selection: Selection | None = None
        self.extractor: Extractor | None = None
        self.refusal: Blocked | None = None
        """Why it can collect nothing."""
        self.max_bytes = max(512 * 1024 * 1024, 2 * config.inventories.max_export_bytes)
        """Rows that no inventory could export must not fill the controller's memory."""
        self._config = config
        self._reader = target.metadata.namespace
        try:
            self.selection = Selection(target, config.inventories)
            self.extractor = self._compile()
        except Blocked as refusal:
            self.refusal = refusal

    def reach(self, namespace: Object) -> Reach | None:
        gvk = self.profile.spec.target_gvk if self.profile else None
        if not self.selection or not (standing := self.selection.standing(namespace, gvk)):
            return None
        in_scope = is_in_scope(self.scope, name_of(namespace))
        return Reach(standing, in_scope, self._may_read(namespace, None))

    def row(self, obj: Object, namespace: Object, reach: Reach, interrupt: Interrupt) -> Row | None:
        """A `ValueError` says why an object that is selected has no row."""
        assert self.selection
        assert self.extractor
        if not reach.in_scope or not (reach.granted or self._may_read(namespace, obj)):
            return None
        if not self.selection.admits(self.extractor.visible(obj), reach.standing, interrupt):
            return None
        # A cluster target acts as a target of each namespace.
        target = (self._reader or name_of(namespace), self.target.metadata.name)
        identity = intern(namespace_of(obj)), name_of(obj), uid_of(obj)
        attributes = self.extractor.extract(obj, interrupt)
        row = make_row(target, self.extractor.kind, *identity, attributes)
        if len(row.json) > MAX_ROW_BYTES:
            raise ValueError("its row is larger than 8 MiB")
        return row

    def check_rights(self, namespaced: bool) -> None:
        if self._reader and self.extractor:
            grants.check_kind(self._reader, self.extractor.kind, namespaced, self._config)

    def read_refusal(self, namespace: Object) -> Blocked:
        return grants.read_refusal(self._reader, namespace, self._resource, "NAME")

    @property
    def _resource(self) -> str:
        """Grants treat every resource alike but this one."""
        return "secrets" if self.extractor and self.extractor.kind == SECRET else ""

    def _may_read(self, namespace: Object, obj: Object | None) -> bool:
        return not self._reader or grants.may_read(
            self._reader, namespace, self._resource, obj, self._config
        )

    def _compile(self) -> Extractor:
        namespace, name = self.target.profile
        check_reference(self.scope, "ScopeNamespaceDenied", "its profile", namespace)
        if self.profile is None:
            raise Blocked("ProfileNotFound", f"KollectProfile {namespace}/{name} does not exist")
        check_kinds(self.scope, self.target, self.profile.spec.target_gvk)
        return Extractor(self.profile, self._config.inventories.scrub_keys)
