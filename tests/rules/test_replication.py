from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kubetempo.config import Cleaning, Config
from kubetempo.problems import Blocked
from kubetempo.rules import admission
from kubetempo.rules.replication import build_replica, parse_targets
from kubetempo.rules.selectors import parse_selector, selects
from tests.support.replication import HASH, KEYS, MATCHING, TO

NAMESPACES = {"home": {"env": "dev"}, "a": {"env": "dev"}, "team-a": {"env": "qa"}, "team-bb": {}}


def source(annotations, kind="Secret", uid="1", **content):
    metadata = {"name": "s", "namespace": "home", "uid": uid, "annotations": annotations}
    return {"apiVersion": "v1", "kind": kind, "metadata": metadata, **content}


@pytest.mark.parametrize(
    ("listed", "selector", "expected"),
    [
        ("a,home", "", ["a"]),
        ("*", "", ["a", "team-a", "team-bb"]),
        ("team-?", " ", ["team-a"]),
        ("! team-a , TEAM-*", "", ["team-bb"]),
        ("a,team-a,!a", "", ["team-a"]),
        ("team-bb", "env=dev", ["a", "team-bb"]),
        ("!team-*", "env", ["a"]),
    ],
)
def test_targets(listed, selector, expected):
    targets = parse_targets(source({TO: listed, MATCHING: selector}))
    held = [
        n for n, labels in NAMESPACES.items() if targets.holds(n, {"metadata": {"labels": labels}})
    ]
    assert held == expected


@pytest.mark.parametrize(
    "listed",
    ["a;b", "a_b", "-a", "a/b", "team-[ab]", "!", "a" * 64, ",".join(f"{n}*" for n in range(101))],
)
def test_malformed_targets(listed):
    with pytest.raises(Blocked, match=TO):
        parse_targets(source({TO: listed}))


def test_a_pattern_of_many_stars_is_quick():
    assert not parse_targets(source({TO: "*a" * 30 + "b"})).holds("a" * 63, {"metadata": {}})


SELECTORS = [
    "a",
    "!a",
    "a=1",
    "a == 1",
    "a!=1",
    "a=",
    "a in (1, 2)",
    "a notin (1)",
    "a,x.io/b=2",
    " a in(1) , !c ",
]


@pytest.mark.parametrize("selector", SELECTORS)
async def test_selectors_agree_with_the_api_server(far, selector):
    objects = {"none": {}, "one": {"a": "1"}, "two": {"a": "2", "x.io/b": "2"}, "empty": {"a": ""}}
    for name, labels in objects.items():
        await far.create("Widget", name, {"labels": labels})
    names = await far.cluster.kubectl(
        "-n", far.name, "get", "widgets", "-l", selector, "-o", "jsonpath={..metadata.name}"
    )
    assert {n for n, labels in objects.items() if selects(parse_selector(selector), labels)} == {
        *names.split()
    }


@pytest.mark.parametrize(
    "selector", ["a,", ",a", "a b", "a in 1", "a in (1", "a: 1", "a=1=2", "!a=1", "a in (*)", "é"]
)
def test_malformed_selectors(selector):
    with pytest.raises(ValueError, match=r"cannot read|not a label value"):
        parse_selector(selector)


@given(st.text("ab*?!,= ()-/in", max_size=12), st.text("ab!,= ()in", max_size=12))
def test_any_annotations_are_targets_or_a_clear_refusal(listed, selector):
    with suppress(Blocked):
        assert not parse_targets(source({TO: f"home,{listed}", MATCHING: selector})).holds(
            "home", {"metadata": {}}
        )


@pytest.mark.parametrize(
    ("type_", "keys", "expected"),
    [
        ("kubernetes.io/tls", "tls.crt,tls.key", "kubernetes.io/tls"),
        ("kubernetes.io/tls", "tls.crt", "Opaque"),
        ("kubernetes.io/basic-auth", "username", "kubernetes.io/basic-auth"),
        ("kubernetes.io/basic-auth", "absent", "Opaque"),
        ("example.com/own", "username", "example.com/own"),
    ],
)
def test_a_type_stays_only_with_the_keys_that_it_needs(type_, keys, expected):
    data = dict.fromkeys(["tls.crt", "tls.key", "username"], "")
    assert (
        build_replica(source({KEYS: keys}, type=type_, data=data), Cleaning())["type"] == expected
    )


def test_only_secrets_and_config_maps_have_keys():
    with pytest.raises(Blocked, match="only Secrets and ConfigMaps"):
        build_replica(source({KEYS: "a"}, "Service"), Cleaning())


def test_the_hash_follows_the_content_and_is_no_plain_digest():
    def digest(**changes):
        return build_replica(source({}, **changes), Cleaning())["metadata"]["annotations"][HASH]

    assert digest(data={"a": "1"}) == digest(data={"a": "1"}, status={})
    assert digest(data={"a": "1"}) != digest(data={"a": "2"})
    assert digest(data={"a": "1"}) != digest(data={"a": "1"}, uid="2")


def test_a_policy_counts_only_where_it_checks():
    policy, binding = admission.policy(Config(trustedNamespaces=["infra-*"]))

    def polices(binding_spec=None, plural="secrets", namespace="a"):
        changed = {"spec": binding["spec"] | (binding_spec or {})}
        return admission.polices(policy, changed, "", plural, namespace)

    assert polices()
    assert not polices(plural="services")
    assert not polices(namespace="infra-a")
    assert not polices({"validationActions": ["Warn"]})
    assert not polices({"matchResources": {"namespaceSelector": {"matchLabels": {"a": "b"}}}})
