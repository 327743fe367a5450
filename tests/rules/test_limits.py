"""Input that is built to be costly. Without its limit, each case takes from seconds to for ever."""

import gc
import time

import pytest

from kubetempo.api.objects import CONFIG_MAP
from kubetempo.api.resourcesync import Mapping
from kubetempo.config import Config
from kubetempo.problems import Blocked
from kubetempo.rules import budget, grants
from kubetempo.rules.globs import MAX_PATTERNS
from kubetempo.rules.kubeconfig import parse_kubeconfig
from kubetempo.rules.mapping import map_source, parse_routes
from kubetempo.rules.paths import removal_path, source_path
from kubetempo.rules.redaction import HIDDEN, explain
from kubetempo.rules.removals import Removals

CONFIG = Config()
WIDE = {"spec": [{"a": number} for number in range(200_000)]}


@pytest.fixture
def small_budget(monkeypatch):
    monkeypatch.setattr(budget, "SECONDS", 0.05)


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("a[?(@" + "[0,0]" * 40 + ")]", "',' is not supported"),
        ("a[?(@" + ".b,b" * 40 + ")]", "',' is not supported"),
        ("a[?(@" + ".(b|b)" * 40 + ")]", r"'\|' is not supported"),
        ("a[?(@" + "[:]" * 200 + ")]", "':' is not supported"),
        ("a[/b]", "is not supported"),
        ("a[?(" + "&&".join(["@==@"] * 9) + ")]", "at most 16 fields"),
        ("a[" + ",".join("0" * 17) + "]", "at most 16 fields"),
    ],
    ids=lambda text: text[:20],
)
def test_a_path_that_multiplies_its_work_is_refused_unread(path, cause):
    with pytest.raises(ValueError, match=cause):
        source_path(path)


@pytest.mark.parametrize("path", ["spec[?(@.a==5)]", "$..[?(@.a==5)]", "spec[*]" + "[:]" * 60])
def test_a_path_stops_when_its_time_is_up(small_budget, path):
    with pytest.raises(ValueError, match="of computing"):
        source_path(path).find(WIDE)


def test_the_mappings_of_a_sync_share_one_budget(small_budget):
    source = {"spec": WIDE["spec"][:500]}
    routes = parse_routes([Mapping(fromFieldPath="spec[?(@.a==5)]", toFieldPath="b")]) * 256
    assert map_source(source, routes[:1], CONFIG_MAP, CONFIG.cleaning).content["b"] == {"a": 5}
    with pytest.raises(Blocked, match=r"mappings\[\d+\].fromFieldPath: .* of computing"):
        map_source(source, routes, CONFIG_MAP, CONFIG.cleaning)


def test_one_removal_stops_when_its_time_is_up(small_budget):
    with pytest.raises(ValueError, match="of computing"):
        removal_path("spec" + ".b" * 60).remove_from(WIDE, budget.Budget())


def test_the_copies_of_a_preview_share_one_budget(small_budget):
    removals = Removals({CONFIG_MAP: [removal_path("spec.b")] * 100})
    source, plain = {"spec": WIDE["spec"][:100]}, {"spec": {"a": 1, "b": 2}}
    with pytest.raises(Blocked, match="too much computing"):
        [removals.applied_to(source, CONFIG_MAP) for _ in range(1000)]
    for _ in range(1000):
        assert removals.applied_to(plain, CONFIG_MAP) == {"spec": {"a": 1}}


def test_collecting_garbage_is_not_charged(small_budget):
    allowed, began = budget.Budget(), time.thread_time()
    while time.thread_time() - began < 2 * budget.SECONDS:
        gc.collect()
    allowed.check()


def test_reading_the_mappings_has_a_budget_too(small_budget):
    paths = ("a" + "".join(f"[{n}:{m}]" for m in range(60)) for n in range(256))
    with pytest.raises(Blocked, match="of computing"):
        parse_routes([Mapping(fromFieldPath=path) for path in paths])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f"a: &a {'x' * 1000}\nas-groups: [{'*a,' * 50_000}]", "over 16 YAML aliases"),
        (f"a: [{'1,' * 100_000}]", "over 5000 keys and values"),
        (f"a: [{('[' * 200 + ']' * 200 + ',') * 600}]", "over 32 levels"),
    ],
    ids=lambda text: text[:20],
)
def test_a_kubeconfig_is_read_only_up_to_its_limits(content, cause):
    with pytest.raises(Blocked, match=cause):
        parse_kubeconfig(content.encode(), CONFIG.egress)


def may_read(reader, *entries):
    metadata = {"name": "vault", "annotations": {"kubetempo.dev/allow-read": ",".join(entries)}}
    return grants.may_read(reader, {"metadata": metadata}, "configmaps", None, CONFIG)


def test_a_grant_has_any_number_of_names_but_only_its_first_patterns():
    entries = ["[" * 100_000, *(f"n{n}" for n in range(20_000)), *(f"p{n}-*" for n in range(5000))]
    assert may_read("n19999", *entries)
    assert may_read(f"p{MAX_PATTERNS - 1}-x", *entries)
    assert not may_read(f"p{MAX_PATTERNS}-x", *entries)


def test_a_glob_does_not_backtrack():
    assert not may_read("a" * 63, "*a" * 30 + "*b")


@pytest.mark.parametrize(
    ("pattern", "matches"),
    [
        (r"(a*)*b|^a", True),
        (r"(a*)*b", False),
        (r"(\pL{1000}){1000}|a", False),
        ("(?i)" + r"\p{Any}?" * 32, True),
        ("(?i)" + r"\p{Any}?" * 2000, False),
        ("a|" * 9000, False),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_regular_expression_past_its_limits_grants_nothing(pattern, matches):
    secret = {"metadata": {"annotations": {"sinker.influxdata.io/allowed-namespaces": pattern}}}
    if matches:
        grants.check_kubeconfig("a" * 63, "vault", "far", secret, CONFIG)
    else:
        with pytest.raises(Blocked, match="at most 32 character classes"):
            grants.check_kubeconfig("a" * 63, "vault", "far", secret, CONFIG)


@pytest.mark.parametrize("piece", [".", ".a", ". ", '"', "{", "cannot unmarshal a "])
def test_any_long_refusal_of_a_server_is_cut_short(piece):
    assert len(explain(500, {"message": piece * 100_000}, {"data": {}})) <= 600


def test_values_are_not_hidden_within_what_hides_them():
    sent = {"data": ["secret", *(HIDDEN[n : n + 4] for n in range(5))]}
    assert explain(500, {"message": "no secret"}, sent) == f"no {HIDDEN}"
