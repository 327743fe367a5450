from copy import deepcopy

import pytest

from kubetempo.api.objects import CONFIG_MAP, SECRET
from kubetempo.api.resourcesync import Mapping
from kubetempo.config import Cleaning
from kubetempo.problems import Blocked
from kubetempo.rules.cleaning import as_manifest, clean
from kubetempo.rules.mapping import map_source, parse_routes

SOURCE = {
    "apiVersion": "v1",
    "kind": "ConfigMap",
    "metadata": {
        "name": "a",
        "labels": {"team": "x", "replicator.kuoss.github.io/managed": "true"},
    },
    "data": {"k": "1", "big": "x" * 1_000_000},
    "inner": {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"labels": "oops"}},
}


def mapped(*pairs, source=SOURCE):
    routes = parse_routes([Mapping(fromFieldPath=f, toFieldPath=t) for f, t in pairs])
    before = deepcopy(source)
    content = map_source(source, routes, CONFIG_MAP, Cleaning()).content
    assert source == before
    return content


def test_later_mappings_write_into_earlier_ones_but_not_into_the_source():
    content = mapped(("data", "data"), ("kind", "data.k"), ("data.k", "data.big"))
    assert content["data"] == {"k": "ConfigMap", "big": "1"}


def test_no_mapping_forges_a_holder():
    assert mapped(("metadata.labels", "metadata.labels"))["metadata"] == {"labels": {"team": "x"}}


@pytest.mark.parametrize(
    ("pairs", "cause"),
    [
        ([(None, None)], "needs this, toFieldPath or both"),
        ([("data.k", "")], "leave it out"),
        (
            [("data.k", "a"), ("data.k", "a.b")],
            r"mappings\[1\].toFieldPath: an earlier mapping set a,",
        ),
        ([("data.k", "kind")], "comes from the target's reference"),
        ([("metadata", "metadata")], "comes from the target's reference"),
        ([("data.k", "metadata.resourceVersion")], "comes from the target's reference"),
        ([("data.k", "metadata.labels")], "must be mapped from an object"),
        ([("data", "metadata.ownerReferences")], "must be mapped from a list"),
        ([("missing", None)], "must select an object"),
        ([("inner", None)], "not a well-formed ConfigMap"),
        ([("data.big", f"data.k{n}") for n in range(4)], "over 3 MiB"),
        ([("data.k", "data.k")] * 257, "at most 256"),
    ],
)
def test_a_wrong_mapping_is_named(pairs, cause):
    with pytest.raises(Blocked, match=cause):
        mapped(*pairs)


def test_a_token_is_copied_only_by_naming_it():
    token = {"apiVersion": "v1", "kind": "Secret", "metadata": {}, "data": {"token": "dA=="}}
    token["type"] = "kubernetes.io/service-account-token"
    assert mapped(("data.token", "data.t"), source=token)["data"] == {"t": "dA=="}
    with pytest.raises(Blocked, match="never copied"):
        mapped((None, "spec"), source=token)


def test_the_root_ca_is_not_copied():
    with pytest.raises(Blocked, match="every namespace"):
        clean(SOURCE | {"metadata": {"name": "kube-root-ca.crt"}}, Cleaning())


def test_the_configuration_extends_the_list_and_keeps_entries_but_never_a_grant():
    keys = ["example.com/a", "helm.sh/chart", "meta.helm.sh/x", "kubetempo.dev/allow-read", "plain"]
    source = {"metadata": {"annotations": dict.fromkeys(keys, "")}}
    settings = Cleaning(drop=["example.com/*"], keep=["helm.sh/chart", "kubetempo.dev/*"])
    assert list(clean(source, settings)["metadata"]["annotations"]) == ["helm.sh/chart", "plain"]


@pytest.mark.parametrize(
    ("api_version", "kind", "spec", "expected"),
    [
        ("v1", "Pod", {"nodeName": "n", "hostname": "h"}, {"hostname": "h"}),
        (
            "v1",
            "PersistentVolumeClaim",
            {"volumeName": "v", "volumeMode": "Block"},
            {"volumeMode": "Block"},
        ),
        ("v1", "Service", {"clusterIP": "None", "healthCheckNodePort": 1}, {"clusterIP": "None"}),
        (
            "batch/v1",
            "Job",
            {"manualSelector": True, "selector": {}},
            {"manualSelector": True, "selector": {}},
        ),
        ("example.com/v1", "Service", {"clusterIP": "a"}, {"clusterIP": "a"}),
    ],
)
def test_allocated_values_and_status_are_dropped(api_version, kind, spec, expected):
    source = {"apiVersion": api_version, "kind": kind, "metadata": {}, "spec": spec, "status": {}}
    copy = clean(source, Cleaning())
    assert copy["spec"] == expected
    assert "status" not in copy


@pytest.mark.parametrize("kept", [[], ["git-login", "api-token-store"]])
def test_an_account_loses_its_generated_tokens_and_keeps_the_secrets_that_were_listed(kept):
    listed = [{"name": name} for name in ("ci-token-x7b2q", *kept, "ci-dockercfg-9zzk4")]
    source = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {}, "secrets": listed}
    assert clean(source, Cleaning()).get("secrets") == ([{"name": name} for name in kept] or None)


def test_a_secret_is_written_through_data():
    content = {"metadata": {}, "data": {"a": "eA==", "b": "eA=="}, "stringData": {"b": "é"}}
    manifest = as_manifest(content, SECRET, "ns", "name")
    assert manifest["data"] == {"a": "eA==", "b": "w6k="}
    assert "stringData" not in manifest
