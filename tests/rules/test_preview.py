from copy import deepcopy
from datetime import UTC, datetime, timedelta
from re import fullmatch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kubetempo.api.objects import CONFIG_MAP, SECRET, Kind
from kubetempo.api.sharekube import ShareKube
from kubetempo.config import Cleaning
from kubetempo.kube.discovery import Resource
from kubetempo.kube.previews import Shareable
from kubetempo.problems import Blocked
from kubetempo.rules import preview as rules
from kubetempo.rules.dependencies import references
from kubetempo.rules.paths import removal_path
from kubetempo.rules.preview import Entry
from kubetempo.rules.removals import Removals

BEGAN = datetime(2030, 1, 1, tzinfo=UTC)
NAMES = st.from_regex(r"[a-z]([a-z.-]{0,251}[a-z])?", fullmatch=True)


def sharekube(name="demo", uid="1", annotations=None, **spec):
    metadata = {"name": name, "namespace": "dev", "uid": uid, "annotations": annotations or {}}
    spec = {"targetNamespace": "preview", "ttl": "1h", "resources": [], **spec}
    return ShareKube.model_validate({"metadata": metadata, "spec": spec})


def copy_of(source, preview, *removals):
    entry = Entry(Kind(source["apiVersion"], source["kind"]), "dev", "a")
    paths = Removals({entry.kind: [*map(removal_path, removals)]})
    return rules.build_copy(source, entry, preview, paths, Cleaning())


@pytest.mark.parametrize(
    ("ttl", "seconds"),
    [
        ("90m", 5400),
        ("1h30m", 5400),
        ("1.5h", 5400),
        (" 7d\n", 604_800),
        ("2w1d", 1_296_000),
        ("1ms", 1),
        ("1500ms", 2),
    ],
)
def test_deadlines(ttl, seconds):
    assert rules.deadline(ttl, BEGAN) == BEGAN + timedelta(seconds=seconds)


@pytest.mark.parametrize("ttl", ["", "0", "0h", "-1h", "3600", "1 h", "1y", "1hour", "99999w"])
def test_unusable_ttls(ttl):
    with pytest.raises(Blocked, match=r"^spec\.ttl: "):
        rules.deadline(ttl, BEGAN)


@given(st.text("0123456789.smhdwu -", max_size=24))
def test_any_ttl_is_refused_or_ends_later(ttl):
    try:
        ends = rules.deadline(ttl, BEGAN)
    except Blocked:
        return
    assert ends > BEGAN
    assert ends.microsecond == 0


@pytest.mark.parametrize(
    ("patterns", "namespace", "reason"),
    [
        ([], "anything", None),
        (["preview-*"], "preview", None),
        ([" Preview-* "], "preview-7", None),
        (["a", "b?"], "b1", None),
        (["preview-*"], "previews", "NotAllowed"),
        (["preview"], "preview-7", "NotAllowed"),
        (["*"], "Upper", "InvalidName"),
        ([], "a" * 64, "InvalidName"),
        ([], "a\n", "InvalidName"),
    ],
)
def test_allow_lists(patterns, namespace, reason):
    lists = {"allowedTargetNamespaces": patterns, "allowedSourceNamespaces": ["elsewhere"]}
    preview = sharekube(accessControl=lists)
    if reason is None:
        rules.check_access(preview, "Target", namespace)
    else:
        with pytest.raises(Blocked) as refusal:
            rules.check_access(preview, "Target", namespace)
        assert refusal.value.reason == reason


@given(NAMES, st.sampled_from([0, 61, 62, 251]))
def test_owner_labels_are_valid_and_tell_names_apart(stem, padding):
    stem = stem.ljust(padding, "x")[:252]
    one, two = (rules.owner_labels(sharekube(stem + n))["sharekube.dev/owner-name"] for n in "12")
    assert fullmatch(r"[a-z0-9]([a-z0-9.-]{0,61}[a-z0-9])?", one)
    assert one != two
    assert (one == f"{stem}1") == (len(stem) < 63)


@pytest.mark.parametrize(
    ("labels_of", "manager_of", "reason"),
    [
        (sharekube(), sharekube(), None),
        (sharekube(), sharekube(uid="an earlier one"), "TargetExists"),
        (sharekube("other"), sharekube("other", uid="2"), "TargetHeld"),
        (None, sharekube(), "TargetExists"),
    ],
)
def test_a_preview_owns_what_has_both_its_labels_and_its_manager(labels_of, manager_of, reason):
    metadata = {
        "labels": labels_of and rules.owner_labels(labels_of),
        "managedFields": [{"manager": rules.manager_of(manager_of)}],
    }
    assert rules.is_made_by({"metadata": metadata}, sharekube()) == (reason is None)
    if reason:
        with pytest.raises(Blocked) as refusal:
            rules.check_ours({"metadata": metadata}, "it", sharekube())
        assert refusal.value.reason == reason


@given(
    st.dictionaries(st.sampled_from("abc"), st.text(max_size=3)),
    st.lists(st.sampled_from(["data", "data.a", "data.*", "metadata", "metadata.labels.*"])),
)
def test_no_removal_changes_the_source_or_takes_the_marks_off_a_copy(data, removals):
    theirs = {"sharekube.dev/owner-name": "another", "app": "shop"}
    metadata = {"name": "a", "labels": theirs, "annotations": {"kubetempo.dev/allow-read": "*"}}
    source = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}
    before, preview = deepcopy(source), sharekube(annotations={"kubetempo.dev/refresh": "7"})
    copy = copy_of(source, preview, *removals)
    assert source == before
    assert rules.owner_labels(preview).items() <= copy["metadata"]["labels"].items()
    assert "kubetempo.dev/allow-read" not in copy["metadata"]["annotations"]
    assert rules.is_copy_of(copy, Entry(CONFIG_MAP, "dev", "a"))
    assert not rules.is_copy_of(copy, Entry(CONFIG_MAP, "qa", "a"))
    assert not rules.awaits_refresh(copy, preview)
    assert not rules.awaits_refresh(copy, sharekube())
    assert rules.awaits_refresh(copy, sharekube(annotations={"kubetempo.dev/refresh": "8"}))
    removed = any(path.startswith("data") for path in removals)
    assert ("a" in copy.get("data", {})) == ("a" in data and not removed)


@pytest.mark.parametrize(("type_", "kept"), [("ClusterIP", False), ("LoadBalancer", True)])
def test_a_service_keeps_no_address_of_the_original(type_, kept):
    addresses = {
        "externalIPs": ["192.0.2.1"],
        "loadBalancerIP": "192.0.2.2",
        "clusterIP": "10.0.0.1",
    }
    policy = {"externalTrafficPolicy": "Local"}
    source = {"apiVersion": "v1", "kind": "Service", "metadata": {}}
    copy = copy_of(source | {"spec": {"type": type_} | addresses | policy}, sharekube())
    assert copy["spec"] == {"type": type_} | (policy if kept else {})


POD = {
    "serviceAccountName": "robot",
    "imagePullSecrets": [{"name": "pull"}, {}],
    "volumes": [
        {"configMap": {"name": "volume", "optional": True}},
        {"secret": {"secretName": "twice", "optional": True}},
        {"persistentVolumeClaim": {"claimName": "data"}},
        {"csi": {"nodePublishSecretRef": {"name": "csi"}}},
        {"projected": {"sources": [{"configMap": {"name": "kube-root-ca.crt"}}]}},
        {"projected": {"sources": [{"secret": {"name": "projected"}}]}},
    ],
    "initContainers": [{"envFrom": [{"secretRef": {"name": "twice"}}]}],
    "containers": [{"env": [{"value": "1"}, {"valueFrom": {"configMapKeyRef": {"name": "env"}}}]}],
}


@pytest.mark.parametrize(
    ("kind", "spec"),
    [
        ("Pod", POD),
        ("Deployment", {"template": {"spec": POD}}),
        ("CronJob", {"jobTemplate": {"spec": {"template": {"spec": POD}}}}),
    ],
)
def test_what_a_workload_needs(kind, spec):
    needs = rules.needs_of(Entry(Kind("v1", kind), "dev", "w"), {"kind": kind, "spec": spec})
    assert needs.optional == ("ConfigMap/dev/volume",)
    assert needs.required == (
        "ConfigMap/dev/env",
        "PersistentVolumeClaim/dev/data",
        *(f"Secret/dev/{name}" for name in ("csi", "projected", "pull", "twice")),
        "ServiceAccount/dev/robot",
    )
    entries = rules.needed_entries([needs])
    assert [str(entry) for entry in entries] == [*needs.required, *needs.optional]
    assert entries[-1] == Entry(CONFIG_MAP, "dev", "volume", optional=True)


KEYS = st.sampled_from(["volumes", "secret", "secretName", "containers", "envFrom", "name"])
JUNK = st.recursive(
    st.none() | st.integers() | st.text("ab", max_size=1),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
)


@given(JUNK)
def test_a_custom_resource_may_hold_anything_where_a_pod_template_would_be(junk):
    pod = {"volumes": [junk, {"secret": {"secretName": "real"}}], "containers": junk}
    found = references({"kind": "Widget", "spec": {"template": {"spec": pod}, "jobTemplate": junk}})
    assert (SECRET, "real") in found
    assert all(isinstance(name, str) and name for _, name in found)


def test_kinds_resolve_in_any_case_and_ambiguity_asks_for_the_api_version():
    kinds = [Kind("v1", "Service"), Kind("serving.knative.dev/v1", "Service")]
    shareable = Shareable([Resource(kind, "services", True) for kind in kinds], [])
    assert shareable.resolve(" SERVICES", "v1").kind == kinds[0]
    assert shareable.resolve("service", "serving.knative.dev/v1beta1").kind == kinds[1]
    with pytest.raises(Blocked, match=r"Set apiVersion to v1 or serving\.knative\.dev/v1"):
        shareable.resolve("Service", None)
    with pytest.raises(Blocked, match="those are Service"):
        shareable.resolve("Service", "apps/v1")
