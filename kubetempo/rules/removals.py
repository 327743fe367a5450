"""Takes a preview's `removeFields` out of its copies."""

from collections.abc import Mapping, Sequence
from copy import deepcopy

from kubetempo.api.objects import Kind, Object
from kubetempo.problems import Blocked
from kubetempo.rules import budget
from kubetempo.rules.paths import SourcePath

_SECONDS_PER_COPY = 0.005  # so that plain paths suit a preview of any size


class Removals:
    """Serves one pass. Its copies share a budget, which is not charged for what runs between."""

    def __init__(self, paths: Mapping[Kind, Sequence[SourcePath]]) -> None:
        self._paths = paths
        self._seconds = budget.SECONDS

    def applied_to(self, obj: Object, kind: Kind) -> Object:
        """`obj` is not changed."""
        if not (paths := self._paths.get(kind)):
            return obj
        copy, seconds = deepcopy(obj), self._seconds + _SECONDS_PER_COPY
        allowed = budget.Budget(seconds)
        try:
            for path in paths:
                path.remove_from(copy, allowed)
        except ValueError:
            message = "the paths in spec.transformationRules take too much computing. Simplify them"
            raise Blocked("InvalidTransformation", message) from None
        finally:
            self._seconds = min(max(seconds - allowed.spent, 0), budget.SECONDS)
        return copy
