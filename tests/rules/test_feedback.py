import pytest

from kubetempo.api.resourcesync import ResourceSync
from kubetempo.rules.feedback import feeds_back
from kubetempo.rules.syncgraph import SyncGraph
from tests.support.syncs import spec

CASES = {
    "whole copies both ways": (True, [("a", "b"), ("b", "a")]),
    "a chain": (False, [("a", "b"), ("b", "c")]),
    "a diamond": (False, [("a", "b"), ("a", "c"), ("b", "d"), ("c", "e")]),
    "the same field": (True, [("a", "b", ("data.x", "data.y")), ("b", "a", ("data.y", "data.x"))]),
    "different fields": (
        False,
        [("a", "b", ("data.x", "data.x")), ("b", "a", ("data.y", "data.y"))],
    ),
    "there and back to elsewhere": (
        False,
        [("b", "a", ("data.x", "data.y")), ("a", "b", ("data", "data"))],
    ),
    "a parent of the field": (
        True,
        [("a", "b", ("data", "data")), ("b", "a", ("data.x", "data.x"))],
    ),
    "a status that is reported back": (
        False,
        [("a", "b"), ("b", "a", ("status.x", "metadata.labels.x"))],
    ),
    "growth without end": (True, [("a", "b", (None, "spec")), ("b", "a", ("spec", "spec.inner"))]),
    "a filter reads all below it": (
        True,
        [("a", "b", ("spec.l[?@.x].y", "data.y")), ("b", "a", ("data.y", "spec.l"))],
    ),
    "versions chase each other": (
        True,
        [
            ("a", "b", ("metadata.resourceVersion", "data.x")),
            ("b", "a", ("metadata.resourceVersion", "data.y")),
        ],
    ),
    "a broken sync carries nothing": (False, [("a", "b", ("data[", "data")), ("b", "a")]),
}


@pytest.mark.parametrize(("expected", "specs"), CASES.values(), ids=CASES)
@pytest.mark.parametrize("order", [1, -1])
def test_feedback(expected, specs, order):
    graph = SyncGraph()
    for position, arguments in enumerate(specs[::order]):
        metadata = {"name": str(position), "namespace": "ns"}
        graph.put(
            last := ResourceSync.model_validate({"metadata": metadata, "spec": spec(*arguments)})
        )
    assert feeds_back(last, graph.circle(last)) is expected
