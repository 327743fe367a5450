"""The comparison with the originals can fail. Running it needs their programs."""

import pytest

from benchmarks.parity.differences import across_clusters, differences, within_a_cluster
from benchmarks.parity.scenario import OWN, Scenario
from benchmarks.parity.verdict import Verdict


def copy(uid, **data):
    return {"ConfigMap a/b": {"metadata": {"uid": uid}, "data": data}, f"Row {uid}": {"of": uid}}


def faults(ours, intended):
    scenario = Scenario(path="x", original="Sinker", kinds=[], steps={}, intended=intended)
    theirs = {"create": copy("u-1", k="1")}
    return Verdict.of(scenario, theirs, {"create": ours}, [], {}).faults


def test_uids_differ_within_a_cluster_but_not_across_two():
    one, other = copy("u-1"), copy("u-2")
    assert not list(differences(across_clusters(one), across_clusters(other)))
    assert list(differences(within_a_cluster(one), within_a_cluster(other))) == [
        'ConfigMap a/b .metadata.uid: "u-1" -> "u-2"',
        "Row u-1: present -> absent",
        "Row u-2: absent -> present",
    ]


def test_a_difference_needs_a_reason_and_a_reason_a_difference():
    line = '[original -> kubetempo, create] ConfigMap a/b .data.k: "1" -> 1'
    assert faults(copy("u-1", k=1), {}) == [line]
    assert faults(copy("u-1", k=1), {"numbers": ["data.k"]}) == []
    assert faults(copy("u-1", k="1"), {"numbers": ["data.k"]}) == ["no difference matches data.k"]


@pytest.mark.parametrize("path", OWN, ids=lambda path: path.stem)
def test_the_scenarios_can_be_read(path):
    assert list(Scenario.read(path).steps) == ["create", "edit", "delete"]
