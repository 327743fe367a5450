"""Attributes from paths, expressions and Helm releases."""

import base64
import gzip
from contextlib import suppress

import orjson
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kubetempo.api.kollect.profile import KollectProfile
from kubetempo.problems import Blocked
from kubetempo.rules.inventory import helm
from kubetempo.rules.inventory.extraction import ALLOW_EXPORT, ALLOW_EXTRACTION, Extractor
from kubetempo.rules.inventory.scrubbing import REDACTED, Scrubber

POD = {
    "metadata": {"name": "p", "labels": {"a.b": "c"}},
    "spec": {"ports": [80, 443], "one": [{"x": 1}], "none": [], "null": None, "nul": "a\0b"},
}


def extractor(path, *flags, kind="Pod", optional=False, **spec):
    attributes = [{"name": "v", "path": path, "optional": optional}]
    spec |= {"targetGVK": {"version": "v1", "kind": kind}, "attributes": attributes}
    metadata = {"name": "p", "annotations": dict.fromkeys(flags, "true")}
    return Extractor(KollectProfile.model_validate({"metadata": metadata, "spec": spec}))


def value(path, obj=POD, *flags, **settings):
    return orjson.loads(orjson.dumps(extractor(path, *flags, **settings).extract(obj)))["v"]


def secret(release, wrap=gzip.compress):
    stored = base64.b64encode(base64.b64encode(wrap(orjson.dumps(release))))
    return {"metadata": {}, "data": {"release": stored.decode()}}


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        *((path, "p") for path in ("$.metadata.name", " {.metadata.name}\r\n", ".metadata.name")),
        *((path, "p") for path in ("metadata.name", "{ $..name }", "$['metadata']['name']")),
        (r"$.metadata.labels.a\.b", "c"),
        (r"{.metadata.labels['a\.b']}", "c"),
        ("$.spec.ports[*]", [80, 443]),
        ("$.spec.ports[0:1]", 80),
        ("$.spec.ports[1,0]", [443, 80]),
        ("$.spec.one[*].x", 1),
        ("$.spec.none[*]", None),
        ("$.spec.missing[0]", None),
        ("$.spec.null.below", None),
        ("$.spec.nul", "a\0b"),
        ("cel:object.spec.nul", "a\ufffdb"),
        (" CEL: object.spec.ports.map(p, p / 2)", [40, 221]),
        ("cel:object['spec'].one.exists(o, o.x == 1.0)", True),
        ("cel:[b'a', timestamp(0)]", ["YQ==", "1970-01-01T00:00:00Z"]),
        ("cel:duration('90m')", 5400 * 10**9),
        ("cel:{1: 2.0}", {"1": 2}),
    ],
)
def test_values(path, expected):
    assert value(path) == expected


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("$.spec.ports[2]", r"no item \[2\]"),
        ("$.spec.none[0].x", r"no item \[0\]"),
        ("cel:object.spec.missing", "a key is absent"),
        ("cel:int(object.metadata.name)", "fails on its values"),
        ("cel:1.0 / 0.0", "no infinity"),
        ("cel:type(1)", "not a JSON value"),
        ("helm:release.name", "not a Helm release"),
    ],
)
def test_a_failure_drops_the_row_unless_the_attribute_is_optional(path, cause):
    with pytest.raises(ValueError, match=f"attribute v: .*{cause}"):
        value(path)
    assert extractor(path, optional=True).extract(POD) == {}


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("", "expected a JSONPath"),
        ("object.spec", "cel:EXPRESSION"),
        ("$.a[?(@.b =~ 'c')]", "'=~' is not supported"),
        ("cel:object.", "not valid CEL"),
        ("cel:object.a.matches(object.b)", "must be one string"),
        ("cel:object.a.matches('a' + 'b')", "must be one string"),
        ("cel:other", "undeclared reference"),
        ("cel:" + "1+" * 3000 + "1", "longer than 4096"),
        ("helm:chart", "expected helm:release.FIELD"),
        ("helm:release.chart.values.x", "may hold secrets"),
        ("helm:release.config.password", "without kollect.dev/allow-secret-extraction"),
    ],
    ids=lambda text: text[:30],
)
def test_a_wrong_path_is_refused_before_any_object_is_read(path, cause):
    with pytest.raises(Blocked, match=cause):
        extractor(path)


@pytest.mark.parametrize(
    "expression",
    [
        "object.list.map(x, object.text + object.text)",
        "object.list.all(x, object.text.matches('y'))",
        "['x']" + ".map(x, x + x + x + x)" * 20,
        "[1]" + ".map(x, [x, x, x])" * 20,
        "+".join(["object.text"] * 25),
        r"object.list.all(x, !string(x).matches(r'\pL{400}'))",
        "object.text.matches('[ab]*a[ab]{999}[ab]{999}c')",
        r"object.text.matches('(ab)\x7b999}')",
    ],
    ids=lambda text: text[:30],
)
def test_a_runaway_expression_is_refused_before_it_runs(expression):
    with pytest.raises(ValueError, match="too costly"):
        value(f"cel:{expression}", {"list": [0] * 3000, "text": "x" * 1_000_000})


def test_an_everyday_expression_runs_on_a_large_object():
    env = [{"name": f"N{n}", "value": "x" * 40} for n in range(60)]
    pod = {"spec": {"containers": [{"name": f"c{n}", "image": "i", "env": env} for n in range(20)]}}
    named = (
        "object.spec.containers.filter(c, c.name.matches('^c1$')).map(c, c.name + ':' + c.image)"
    )
    assert value(f"cel:{named}", pod) == ["c1:i"]
    assert value("cel:object.spec.containers.all(c, c.env.exists(e, e.name == 'N7'))", pod)


@given(st.text(st.sampled_from("$.{}[]*?@()'\"\\:,-=<&!a0 "), max_size=12))
def test_any_path_is_a_refusal_or_a_value(path):
    with suppress(Blocked, ValueError):
        assert extractor(path).extract(POD).keys() == {"v"}


@pytest.mark.parametrize("wrap", [gzip.compress, bytes])
def test_helm(wrap):
    release = {"name": "web", "info": {"status": "deployed", "notes": "n"}, "config": {"a": 1}}
    stored = secret(release, wrap)
    assert value("helm:release.releaseName", stored, kind="Secret") == "web"
    assert value("helm:release.info", stored, kind="Secret") == {"status": "deployed"}
    assert value("helm:release.appVersion", stored, kind="Secret") is None
    assert value("helm:release.config", stored, ALLOW_EXTRACTION, kind="Secret") == {"a": 1}


def test_a_release_is_not_unpacked_past_its_limit():
    with pytest.raises(ValueError, match="at most 32 MiB"):
        value("helm:release.name", secret({"name": "x" * helm.MAX_BYTES}))


@pytest.mark.parametrize("flags", [(), (ALLOW_EXTRACTION,), (ALLOW_EXPORT,)])
def test_each_opt_in_opens_only_its_own_way_to_a_secret(flags):
    snapshots = {"kapp.k14s.io/original": "marker", "example.com/was": '{"data": "marker"}'}
    stored = {"metadata": {"annotations": snapshots | {"note": "kept"}}, "data": {"k": "marker"}}
    whole = {"mode": "Resource", "include": "All"}
    row = extractor("cel:object", *flags, kind="Secret", export=whole).extract(stored)
    assert ("marker" in str(row["v"])) == (ALLOW_EXTRACTION in flags)
    assert ("marker" in str(row["resource"])) == (ALLOW_EXPORT in flags)
    assert row["v"]["metadata"]["annotations"]["note"] == "kept"


@pytest.mark.parametrize(
    ("given_", "hidden"),
    [
        ({" DB_Password ": 1, "passwords": 1, "oauth": 1}, [" DB_Password ", "oauth"]),
        ({"secretRef": {}, "valueFrom": {"secretKeyRef": {}}}, ["secretRef", "valueFrom"]),
        ({"secretRef": "name", "valueFrom": {"fieldRef": {}}, "tls": {"crt": 1}}, []),
        ({"tls": {"key": 1}}, ["tls"]),
        ({"name": "API_TOKEN", "value": "x"}, ["value"]),
        ({"name": "MODE", "value": "x"}, []),
        ({"id": 1, "uid": 1, "myPin": 1}, ["id", "myPin"]),
    ],
)
def test_scrubbing(given_, hidden):
    assert Scrubber(["ID", " pin"]).scrub([given_]) == [given_ | dict.fromkeys(hidden, REDACTED)]
