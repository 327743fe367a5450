"""Parsers and rules against plain models of them, and against any text."""

import base64
import gzip
import posixpath
from contextlib import suppress
from copy import deepcopy
from datetime import timedelta
from fnmatch import fnmatchcase

import orjson
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kubetempo.api.objects import CONFIG_MAP
from kubetempo.api.resourcesync import Mapping
from kubetempo.config import Cleaning
from kubetempo.kube.encoding import decode
from kubetempo.problems import MAX_DEPTH, Blocked
from kubetempo.rules.durations import parse_duration
from kubetempo.rules.globs import matches_any, split_list
from kubetempo.rules.inventory.cel import Expression
from kubetempo.rules.inventory.helm import decode_release
from kubetempo.rules.inventory.remotes import parse_remote
from kubetempo.rules.inventory.templates import DocumentPath
from kubetempo.rules.mapping import map_source, parse_routes
from kubetempo.rules.paths import format_keys, source_path
from kubetempo.rules.redaction import explain
from kubetempo.rules.selectors import parse_selector, selects
from tests.support.cluster import b64

LETTER = st.sampled_from("abc")
JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-9, 9) | LETTER,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(LETTER, inner),
    max_leaves=8,
)


def texts(*pieces, most=8):
    return st.lists(st.sampled_from(pieces), max_size=most).map("".join)


UNITS = {"ms": "milliseconds", "s": "seconds", "m": "minutes", "h": "hours", "w": "weeks"}


@given(st.dictionaries(st.sampled_from(list(UNITS)), st.integers(0, 999), min_size=1))
def test_a_duration_is_the_sum_of_its_terms(terms):
    text = "".join(f"{number}{unit}" for unit, number in terms.items())
    assert parse_duration(f" {text}\r\n") == timedelta(**{UNITS[u]: n for u, n in terms.items()})


@given(texts(*"0.-+ e٣", "9" * 12, "1h", "5m", "w", "ns", "inf"))
def test_any_text_is_a_duration_in_range_or_a_refusal(text):
    with suppress(ValueError):
        assert timedelta(0) <= parse_duration(text) <= timedelta(days=36_500)


@given(texts(*"ab-"), st.lists(texts(*"ab-*?[]!|.", most=5), max_size=3))
def test_a_list_of_globs_matches_as_any_one_of_them(name, patterns):
    assert matches_any(name, tuple(patterns)) == any(fnmatchcase(name, p) for p in patterns)


@given(st.lists(st.tuples(LETTER, texts(*" \t\r\n,", most=2))))
def test_spaces_and_empty_entries_do_not_change_a_list(entries):
    text = ",".join(f"{gap}{entry}{gap}" for entry, gap in entries)
    assert split_list(text) == list(dict.fromkeys(entry for entry, _ in entries))


TERMS = {
    "{0}": lambda found, _: found is not None,
    "! {0}": lambda found, _: found is None,
    "{0}={1}": lambda found, value: found == value,
    "{0} != {1}": lambda found, value: found != value,
    "{0} in ({1}, c)": lambda found, value: found in (value, "c"),
    "{0} notin({1},c)": lambda found, value: found not in (value, "c"),
}


@given(
    st.lists(st.tuples(st.sampled_from(list(TERMS)), LETTER, LETTER), max_size=3),
    st.dictionaries(LETTER, LETTER),
)
def test_a_selector_holds_when_all_its_terms_do(terms, labels):
    text = " , ".join(form.format(key, value) for form, key, value in terms)
    expected = all(TERMS[form](labels.get(key), value) for form, key, value in terms)
    assert selects(parse_selector(text), labels) == expected


@given(st.lists(st.dictionaries(LETTER, st.integers(0, 2))), st.integers(0, 2))
def test_a_filter_picks_what_a_loop_would(items, wanted):
    found = source_path(f"items[?(@.a=={wanted} || !@.b)]").find({"items": items})
    assert found == [item for item in items if item.get("a") == wanted or "b" not in item]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # of lenient spellings
@given(texts(*"@.a&|!()-/", "[0]", "==", "<", "1", "'a'", " where "), JSON)
def test_any_filter_on_any_value_gives_values_or_a_refusal(condition, value):
    before = deepcopy(value)
    with suppress(ValueError):
        assert isinstance(source_path(f"$..[?(@{condition})]").find(value), list)
    assert value == before


@given(JSON, st.lists(texts(*"a.['é *", most=3), min_size=1, max_size=3))
def test_a_mapped_value_arrives_where_it_was_sent(value, keys):
    destination = format_keys(("spec", *keys))
    routes = parse_routes([Mapping(fromFieldPath="value", toFieldPath=destination)])
    content = map_source({"value": value}, routes, CONFIG_MAP, Cleaning()).content
    assert source_path(destination).find(content) == [value]


PATHS = st.sampled_from([None, "a", "a.b", "a[*]", "metadata", "metadata.labels", "kind", "a[0]"])


@given(JSON, st.lists(st.tuples(PATHS, PATHS), max_size=3))
def test_any_mappings_give_a_target_or_a_refusal_and_leave_the_source(value, pairs):
    source = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "s"}, "a": value}
    before = deepcopy(source)
    with suppress(Blocked):
        routes = parse_routes([Mapping(fromFieldPath=f, toFieldPath=t) for f, t in pairs])
        assert "name" not in map_source(source, routes, CONFIG_MAP, Cleaning()).content["metadata"]
    assert source == before


AWKWARD = texts(*"/.\\ \n{}a", "..", ".git", "{cluster}", "{name}", most=4)


@given(AWKWARD, AWKWARD, AWKWARD)
def test_no_template_leaves_the_repository(before, after, cluster):
    with suppress(Blocked):
        template = DocumentPath("path", f"{before}{{namespace}}/{{name}}{after}", cluster, ".json")
        path = template.render("shop", "all", 1)
        assert path == posixpath.normpath(path)
        assert not {"", "..", ".git"} & {*path.split("/")}


@given(texts(*"@:/?#[] -", "marker", "host", "%0a"), st.sampled_from(["https", "ssh", "ext"]))
def test_a_git_endpoint_is_plain_or_refused_without_being_quoted(text, scheme):
    try:
        shown = parse_remote(f"{scheme}://user:marker@host/repository{text}", None).url
        assert shown.startswith(("https://host/repository", "ssh://host/repository"))
    except Blocked as refusal:
        shown = refusal.message
    assert "user:marker" not in shown


CEL = st.recursive(
    st.sampled_from(["object.a", "object.b", "object.text", "1", "'a'", "[object.text]"]),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(
            ["({} + {})", "{}[{}]", "{}.map(x, {})", "{}.all(x, x == {})", "int({}) / {}"]
        ),
        inner,
        inner,
    ),
    max_leaves=5,
)


@given(CEL, JSON, JSON)
def test_an_expression_gives_json_or_a_refusal_that_quotes_nothing(text, a, b):
    try:
        result = Expression(text).evaluate({"a": a, "b": b, "text": "marker"})
    except ValueError as refusal:
        assert "marker" not in str(refusal)  # noqa: PT017
    else:
        assert orjson.loads(orjson.dumps(result)) == result


@given(JSON, st.integers(0, 80), st.binary(max_size=2))
def test_a_damaged_release_is_refused_and_no_release_shows_its_values(chart, position, damage):
    release = {
        "chart": chart,
        "config": "marker",
        "manifest": "marker",
        "info": {"notes": "marker"},
    }
    packed = gzip.compress(orjson.dumps(release), mtime=0)
    packed = packed[:position] + damage + packed[position:]
    secret = {"data": {"release": b64(base64.b64encode(packed))}}
    with suppress(ValueError):
        decoded = decode_release(secret, secrets=False)
        assert not {"config", "manifest"} & decoded.keys()
        assert "notes" not in decoded.get("info", {})


@given(
    st.sampled_from([400, 403, 409, 422, 500]),
    texts(*' "{}:.\n', "denied the request: ", "{secret}", "{encoded}", ".a: expected b"),
)
def test_no_refusal_repeats_a_value_that_was_sent(code, form):
    secret = "correct-horse"
    message = form.replace("{secret}", secret).replace("{encoded}", b64(secret))
    status = {"message": message, "details": {"causes": [{"message": message}]}}
    explained = explain(code, status, {"data": {"k": b64(secret)}})
    assert "horse" not in explained
    assert b64(secret).rstrip("=") not in explained


@given(st.integers(MAX_DEPTH, 3000), texts(*'[]{}"\\'))
def test_nesting_in_one_object_of_a_list_spoils_no_other(depth, text):
    quoted = orjson.dumps(text)
    body = b'{"items":[%s,%s]}' % (b"[" * depth + quoted + b"]" * depth, quoted)
    assert decode(body, of_many=True)["items"][1] == text
