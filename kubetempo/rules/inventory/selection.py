"""Which objects a target collects."""

from typing import NamedTuple

from kubetempo.api.kollect.common import GVK
from kubetempo.api.kollect.scope import Scope
from kubetempo.api.kollect.target import Target
from kubetempo.api.objects import Object, annotations_of, labels_of, name_of
from kubetempo.config import Inventories
from kubetempo.problems import Blocked
from kubetempo.rules.globs import matches_any
from kubetempo.rules.inventory.extraction import Evaluate, Interrupt, compile_cel
from kubetempo.rules.selectors import Selector, read_selector, selects

WATCH = "kollect.dev/watch"
NAMESPACE_WATCH = "kollect.dev/namespace-watch"


class _Rule(NamedTuple):
    gvk: GVK
    namespaces: Selector
    labels: Selector
    policy: Evaluate | None


class Standing(NamedTuple):
    """All about a matched namespace that decides which of its objects are collected."""

    watched: bool
    """Whether an object that has no marker of its own is collected."""
    rules: tuple[int, ...]
    """The positions of the rules that apply there."""


class Selection:
    """A compiled target."""

    def __init__(self, target: Target, defaults: Inventories) -> None:
        spec = self._spec = target.spec
        self._included = frozenset(spec.included_namespaces)
        self._excluded = frozenset(spec.excluded_namespaces)
        self._defaults = defaults
        self._names = frozenset(spec.names)
        self._rules = []
        try:
            field = "namespaceSelector"
            self._namespaces = read_selector(spec.namespace_selector)
            field = "namespaceExcludeSelector"
            self._unwanted = read_selector(spec.namespace_exclude_selector)
            field = "labelSelector"
            self._labels = read_selector(spec.label_selector)
            for position, rule in enumerate(spec.resource_rules):
                field = f"resourceRules[{position}]"
                policy = compile_cel(rule.match_policy) if rule.match_policy.strip() else None
                selectors = read_selector(rule.namespace_selector), read_selector(rule)
                self._rules.append(_Rule(rule.gvk, *selectors, policy))
        except ValueError as error:
            raise Blocked("InvalidTarget", f"spec.{field}: {error}") from None

    def standing(self, namespace: Object, gvk: GVK | None) -> Standing | None:
        """`None` if the target does not match the namespace. `gvk` is the profile's."""
        name, labels = name_of(namespace), labels_of(namespace)
        if (
            not self._includes(name)
            or not selects(self._namespaces, labels)
            or (self._unwanted and selects(self._unwanted, labels))
        ):
            return None
        markers = {_marker(labels, WATCH), _marker(annotations_of(namespace), NAMESPACE_WATCH)}
        wanted = "enabled" in markers or self._spec.watch_mode == "All"
        rules = (
            position
            for position, rule in enumerate(self._rules)
            if gvk and rule.gvk.is_like(gvk) and selects(rule.namespaces, labels)
        )
        return Standing(wanted and "disabled" not in markers, tuple(rules))

    def admits(self, obj: Object, standing: Standing, interrupt: Interrupt) -> bool:
        labels = labels_of(obj)
        marker = _marker(labels, WATCH)
        if marker == "disabled" or not (standing.watched or marker == "enabled"):
            return False
        if self._rules:
            return any(_passes(self._rules[at], obj, interrupt) for at in standing.rules)
        named = not self._names or name_of(obj) in self._names
        return named and (not self._labels or selects(self._labels, labels))

    def _includes(self, name: str) -> bool:
        if name in self._excluded or matches_any(name, self._defaults.excluded_namespaces):
            return False
        if self._included:
            return name in self._included
        return matches_any(name, self._defaults.included_namespaces)


def check_kinds(scope: Scope | None, target: Target, collected: GVK) -> None:
    """The profile's kind is checked even beside rules, since it is the one that is read."""
    allowed = scope.spec.allowed_gvks if scope else ()
    for gvk in (*(rule.gvk for rule in target.spec.resource_rules), collected) if allowed else ():
        if not any(map(gvk.is_like, allowed)):
            raise Blocked("ScopeGVKDenied", f"{gvk.type} is not in allowedGVKs of {scope}")


def is_in_scope(scope: Scope | None, namespace: str) -> bool:
    if scope is None:
        return True
    allowed, denied = scope.spec.allowed_namespaces, scope.spec.denied_namespaces
    return namespace not in denied and (not allowed or namespace in allowed)


def check_reference(scope: Scope | None, reason: str, what: str, namespace: str) -> None:
    """May a cluster-wide object use a profile or a sink of this namespace?"""
    allowed = getattr(scope.spec, "allowed_static_ref_namespaces", ()) if scope else ()
    if allowed and namespace not in allowed:
        message = f"{what} is in {namespace}, which is not in allowedStaticRefNamespaces of {scope}"
        raise Blocked(reason, message)


def _marker(entries: dict[str, str], key: str) -> str:
    return entries.get(key, "").strip().lower()


def _passes(rule: _Rule, obj: Object, interrupt: Interrupt) -> bool:
    interrupt()
    if not selects(rule.labels, labels_of(obj)):
        return False
    try:
        return rule.policy is None or rule.policy(obj) is True
    except ValueError:
        return False
