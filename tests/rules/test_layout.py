import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from kubetempo.api.kollect.sinks import SnapshotSinkSpec
from kubetempo.api.objects import Kind
from kubetempo.problems import Blocked
from kubetempo.rules.inventory import formats
from kubetempo.rules.inventory.formats import as_json, as_yaml
from kubetempo.rules.inventory.layout import Inventory, Layout
from kubetempo.rules.inventory.payload import go_json
from tests.support.git import NOON, PER_RESOURCE, embedding, row, rows

INVENTORY = Inventory("shop", "all", 3)
CART = row("cart", image="cart:2", replicas=3)
CART_YAML = """\
attributes:
  image: cart:2
  replicas: 3
group: apps
kind: Deployment
name: cart
namespace: shop
targetName: apps
targetNamespace: shop
uid: u-cart
version: v1
"""


def layout_of(**spec):
    return Layout("out", SnapshotSinkSpec.model_validate({"type": "git"} | spec))


def texts(files):
    return {p: b"".join(files.render(p, NOON)).decode() for p in files if p != files.record}


def written(*some, **spec):
    return texts(layout_of(**spec).files(INVENTORY, rows(*some)))


# What sigs.k8s.io/yaml 1.6.0, which Kollect uses, writes for each
@pytest.mark.parametrize(
    ("compact", "text"),
    [
        *((f'"{s}"', f'"{s}"') for s in ("on", "y", "1e3", "null", "~", "", "0x1F", "1:30", "089")),
        ('"2024-01-02T03:04:05Z"', '"2024-01-02T03:04:05Z"'),
        ('"1.2.3"', "1.2.3"),
        ('"a: b"', "'a: b'"),
        ('"é"', "é"),
        ('"😀"', r'"\U0001F600"'),
        (r'"a\nb\n"', "|\n  a\n  b"),
        (r'"a\n\n"', "|+\n  a\n"),
        (f'"{"word " * 17}end"', f"{'word ' * 15}word\n  word end"),
        ("10000000", "10000000"),
        ("1234567.5", "1.2345675e+06"),
        ("0.00001", "1e-05"),
        ("100000000000000000000", "1e+20"),
        ("[{},[],null,true]", "\n- {}\n- []\n- null\n- true"),
        ('{"B":1,"_":1,"a10":1,"a2":1}', "\n  _: 1\n  B: 1\n  a2: 1\n  a10: 1"),
    ],
)
def test_yaml_is_written_as_go_writes_it(compact, text):
    expected = f"k: {text}\n".replace("k: \n", "k:\n")
    assert as_yaml(b'{"k":%b}' % compact.encode()).decode() == expected


TRICKY = st.text("0123456789+-_.:eExobTZ =<~\n'#") | st.text()
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63) | TRICKY,
    lambda inner: st.lists(inner) | st.dictionaries(TRICKY, inner),
    max_leaves=10,
)


@given(VALUES)
def test_every_value_reads_back(value):
    compact = go_json({"k": value})
    assert yaml.safe_load(as_yaml(compact)) == json.loads(as_json(compact)) == {"k": value}


def test_indented_json_keeps_gos_numbers_and_escapes():
    compact = rb'{"b":[1e+21,0.000001],"a":"\u003c","c":{}}'
    assert as_json(compact) == (
        b'{\n  "b": [\n    1e+21,\n    0.000001\n  ],\n  "a": "\\u003c",\n  "c": {}\n}\n'
    )


def test_documents():
    listed = "- " + CART_YAML.replace("\n", "\n  ").removesuffix("  ")
    assert written(CART) == {"inventory/shop/all.yaml": listed}
    assert written(CART, "web", serialization={"format": "ndjson"}) == {
        "inventory/shop/all.ndjson": f"{CART.json.decode()}\n{row('web').json.decode()}\n"
    }


def test_a_document_of_many_pages_follows_a_change():
    layout, before = layout_of(), rows(*map(str, range(1000)))
    texts(earlier := layout.files(INVENTORY, before))
    after = before.changed([row("500")], [row("500", n=1)])
    [text] = texts(layout.files(INVENTORY, after, earlier)).values()
    assert yaml.load(text, yaml.CSafeLoader) == [json.loads(r.json) for r in after]


@pytest.mark.parametrize(
    ("content", "one", "text"),
    [
        ("item", CART, CART_YAML),
        ("attributes", CART, "image: cart:2\nreplicas: 3\n"),
        ("manifest", row("cart", resource={"spec": 1}), "spec: 1\n"),
        ("manifest", embedding("cart", "other"), "apiVersion: apps/v1\nkind: Deployment\n"),
    ],
)
def test_contents(content, one, text):
    files = written(one, layout=PER_RESOURCE | {"content": content})
    assert files["default/shop/deployment/cart.yaml"].partition("spec:\n")[0] == text


def test_the_index_lists_paths_in_the_order_of_rows():
    layout = {"mode": "split", "pathTemplate": "{sourceName}"}
    both = row("z", "a"), row("b", "b")
    assert written(*both, layout=layout)["inventory/shop/all.yaml"] == (
        f"checksum: {rows(*both).checksum}\ncluster: default\n"
        'exportedAt: "2026-05-04T12:00:00Z"\nitemCount: 2\npaths:\n- z\n- b\n'
        "schemaVersion: kollect.dev/v1alpha1\n"
    )
    assert list(written(*both, layout=layout | {"index": {"enabled": False}})) == ["z", "b"]


def test_a_tree_is_automatic_only_without_a_layout_and_with_one_common_attribute():
    assert list(written(embedding("a"))) == ["default/shop/deployment/a.yaml"]
    for files in (written(embedding("a"), layout={}), written(embedding("a"), embedding("b", "x"))):
        assert list(files) == ["inventory/shop/all.yaml"]


ROLE = Kind("v1", "Role")


@pytest.mark.parametrize(
    ("one", "template", "filename", "path"),
    [
        (
            row("system:a//b..c.", "", ROLE),
            "{sourceNamespace}/{group}/{sourceName}",
            {},
            "system-a-b-c",
        ),
        (row("{uid}"), "{group}/{kind}/{sourceName}", {}, "apps/deployment/{uid}"),
        (CART, "{group}/{kind}/{uid}", {"groupInPath": "never"}, "deployment/u-cart"),
        (CART, "{kind}/{uid}", {"lowercaseKind": False}, "Deployment/u-cart"),
        (row("abc-def"), "{sourceName}{extension}", {"maxSegmentLength": 4}, "abc.yaml"),
        (CART, "{namespace}/{name}/{generation}/{targetName}", {}, "shop/all/3/apps"),
    ],
)
def test_paths(one, template, filename, path):
    layout = PER_RESOURCE | {"pathTemplate": template, "filename": filename}
    assert list(written(one, layout=layout)) == [path]


@given(st.text() | st.text("./\\-git~1 \0\n"))
def test_no_name_leaves_its_folder(name):
    [path] = written(row(name), layout=PER_RESOURCE)
    assert path.isprintable()
    assert path.rpartition("/")[0] == "default/shop/deployment"


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ({"serialization": {"format": "csv"}}, "yaml, json or ndjson"),
        ({"pathTemplate": "../{namespace}/{name}"}, "relative path"),
        ({"pathTemplate": ".kubetempo/{namespace}/{name}"}, "reserved"),
        ({"layout": PER_RESOURCE | {"pathTemplate": ".git/{uid}"}}, "relative path"),
        ({"layout": PER_RESOURCE | {"pathTemplate": "{kind}"}}, "needs {sourceName} or {uid}"),
        ({"layout": PER_RESOURCE | {"pathTemplate": "{uid}/{nope}"}}, "{nope} is not one of"),
        ({"layout": PER_RESOURCE | {"pathTemplate": "{name}"}}, "'shop/a' .* 'shop/b' .* share"),
        ({"layout": PER_RESOURCE | {"content": "manifest"}}, "'shop/a' .* does not embed"),
    ],
)
def test_refusals(spec, cause):
    with pytest.raises(Blocked, match=cause):
        written("a", "b", **spec)


def test_yaml_that_is_nearly_all_indentation_is_refused():
    deep = b'{"k":' * 100 + go_json([0] * 10_000) + b"}" * 100
    with pytest.raises(Blocked, match="nested so deeply"):
        as_yaml(deep)


def test_the_keys_of_a_large_mapping_are_not_kept():
    before = formats._few_ordered.cache_info()
    assert as_yaml(go_json({f"k{n}": n for n in range(500)})).startswith(b"k0: 0\nk1: 1\nk2: 2\n")
    assert formats._few_ordered.cache_info() == before
