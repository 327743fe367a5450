"""Rows, their encoding, and the snapshots that hold them."""

import hashlib
import json
from datetime import UTC, datetime

import orjson
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kubetempo.api.objects import CONFIG_MAP, Kind
from kubetempo.rules.inventory import rows as pages
from kubetempo.rules.inventory.paging import page_of, parse_query
from kubetempo.rules.inventory.payload import envelope, envelope_size, make_row, without_nul
from kubetempo.rules.inventory.rows import Snapshot
from kubetempo.rules.inventory.schedule import fingerprint
from kubetempo.rules.inventory.scrubbing import Scrubber

AT = datetime(2026, 8, 19, 12, 0, 0, 250_000, UTC)
CART = (
    b'[{"targetNamespace":"shop","targetName":"apps","namespace":"shop","name":"cart",'
    b'"group":"apps","version":"v1","kind":"Deployment","uid":"u-1",'
    b'"attributes":{"image":"cart:2","replicas":3}}]'
)
CART_SUM = "dca7e4127c2c8f6ce12aecc233e49416d7dd48e397e4ffb071e934bdf17d2b92"
EMPTY_SUM = "4f53cda18c2baa0c0354bb5f9a3ecbe5ed12ab4d8e11ba873c2f11161202b945"


def row(name, value=0):
    return make_row(("t", "t"), CONFIG_MAP, "n", str(name), "u", {"v": Scrubber().scrub(value)})


def test_kollects_worked_examples():
    attributes = {"replicas": 3, "image": "cart:2"}
    cart = make_row(
        ("shop", "apps"), Kind("apps/v1", "Deployment"), "shop", "cart", "u-1", attributes
    )
    rows = Snapshot.of([cart])
    assert (Snapshot().checksum, rows.checksum) == (EMPTY_SUM, CART_SUM)
    assert b"".join(envelope(rows, 7, AT)) == (
        b'{"schemaVersion":"kollect.dev/v1alpha1","checksum":"%b","generation":7,"itemCount":1,'
        b'"exportedAt":"2026-08-19T12:00:00.25Z","items":%b}' % (CART_SUM.encode(), CART)
    )
    assert fingerprint(rows, "database", roll_up=False) == CART_SUM
    of_parts = hashlib.sha256(f"{CART_SUM}\n".encode()).hexdigest()
    assert fingerprint(rows, "snapshot", roll_up=False) == of_parts


@pytest.mark.parametrize(
    ("value", "encoded"),
    [
        ("<a>&\u2028\u2029é🎉\x7f\0", r'"\u003ca\u003e\u0026\u2028\u2029' + "é🎉\x7f" + r'\u0000"'),
        ({"b": {"é": 1, "Z": 2}, "a": []}, '{"a":[],"b":{"Z":2,"é":1}}'),
        ([3.0, -0.5, 1e20, 1e21], "[3,-0.5,100000000000000000000,1e+21]"),
        ([1e-6, 1.5e-7, 2**63 - 1], "[0.000001,1.5e-7,9223372036854775807]"),
    ],
)
def test_values_are_written_as_go_writes_them(value, encoded):
    assert row("a", value).json.endswith(f'"attributes":{{"v":{encoded}}}}}'.encode())


@given(st.floats(allow_nan=False, allow_infinity=False), st.text(st.sampled_from('\\\0u0<"é')))
def test_any_value_reads_back(number, text):
    encoded = row("a", [number, text]).json
    assert json.loads(encoded, parse_int=float)["attributes"]["v"] == [number, text]
    assert json.loads(without_nul(encoded))["attributes"]["v"][1] == text.replace("\0", "\ufffd")


@given(st.lists(st.dictionaries(st.integers(0, 40), st.none() | st.integers(0, 2)), max_size=8))
def test_snapshots_agree_with_a_plain_set(edits):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pages, "_PAGE_ROWS", 2)
        history = [(Snapshot(), set())]
        for edit in edits:
            snapshot, held = history[-1]
            wanted = {r for r in held if int(r.name) not in edit}
            wanted |= {row(name, value) for name, value in edit.items() if value is not None}
            history.append((snapshot.changed(held - wanted, wanted - held), wanted))
    latest, now = history[-1]
    whole = b"".join(envelope(latest, 1, AT))
    assert orjson.loads(whole)["items"] == [orjson.loads(r.json) for r in sorted(now)]
    assert (latest.count, envelope_size(latest, 1, AT)) == (len(now), len(whole))
    for earlier, then in history:
        assert list(earlier) == sorted(then)
        assert latest.since(earlier) == (sorted(then - now), sorted(now - then))


def test_a_change_rebuilds_one_page():
    before = Snapshot.of(map(row, range(5000)))
    after = before.changed([row(77)], [row(77, 1)])
    assert sum(a is not b for a, b in zip(before.pages, after.pages, strict=True)) == 1


@given(st.sets(st.integers(0, 99)), st.integers(1, 9))
def test_continue_visits_each_row_once(names, limit):
    rows, seen, query = Snapshot.of(map(row, names)), [], {"limit": str(limit)}
    while True:
        page, pagination = page_of([rows], parse_query(query))
        seen += page
        if not (pagination and pagination["hasMore"]):
            break
        query["continue"] = pagination["continue"]
        rows = rows.changed([seen[-1]], [])
    assert seen == sorted(map(row, names))
