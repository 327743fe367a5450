import json
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kubetempo.api.objects import Kind
from kubetempo.rules.inventory.messages import (
    MESSAGE_ID,
    Publication,
    RowTooLarge,
    size_of,
)
from kubetempo.rules.inventory.payload import make_row
from kubetempo.rules.inventory.rows import Snapshot

NOON = datetime(2026, 5, 1, 12, tzinfo=UTC)


def publication(values):
    rows = Snapshot.of(
        make_row(("shop", "all"), Kind("v1", "Pod"), "shop", f"p{n:03}", "u", {"v": value})
        for n, value in enumerate(values)
    )
    return Publication("west", "shop", "apps", 7, NOON, rows, "first")


def ids(publication, limit=1200, now=NOON):
    return [message.headers[MESSAGE_ID] for message in publication.messages(limit, now)]


def test_a_message_is_kollects_with_the_name_added():
    (message,) = publication([]).messages(2**20, NOON.replace(microsecond=250_000))
    assert message.key == b"west/shop"
    assert message.headers["Kubetempo-Inventory"] == "shop/apps"
    assert message.body == (
        b'{"schemaVersion":"kollect.dev/v1alpha1","timestamp":"2026-05-01T12:00:00.25Z",'
        b'"cluster":"west","namespace":"shop","name":"apps","payload":{'
        b'"schemaVersion":"kollect.dev/v1alpha1",'
        b'"checksum":"4f53cda18c2baa0c0354bb5f9a3ecbe5ed12ab4d8e11ba873c2f11161202b945",'
        b'"generation":7,"itemCount":0,"exportedAt":"2026-05-01T12:00:00Z","items":[]}}'
    )


@given(st.lists(st.text(max_size=40), max_size=40), st.integers(1100, 4000))
def test_parts_fit_and_hold_every_row_in_order(values, limit):
    whole = publication(values)
    messages = list(whole.messages(limit, NOON.replace(microsecond=123_456)))
    payloads = [json.loads(message.body)["payload"] for message in messages]
    assert [row["attributes"]["v"] for p in payloads for row in p["items"]] == values
    assert all(size_of(message) <= limit for message in messages)
    assert len(set(ids(whole, limit))) == len(messages)
    if len(messages) > 1:
        numbers = [(p["partIndex"], p["partTotal"]) for p in payloads]
        assert numbers == [(n + 1, len(messages)) for n in range(len(messages))]
        assert all(size_of(message) > limit - 450 for message in messages[:-1])
    else:
        assert "partIndex" not in payloads[0]


def test_a_retry_at_another_time_has_the_same_ids():
    first, later = publication(["x"] * 50), NOON.replace(hour=13, microsecond=1)
    assert ids(first) == ids(replace(first, at=later), now=later)


@pytest.mark.parametrize(
    "change",
    [
        {"cluster": "east"},
        {"namespace": "shoe"},
        {"name": "pods"},
        {"generation": 8},
        {"occasion": "second"},
        {"rows": publication(["x"] * 49 + ["y"]).rows},
    ],
)
def test_anything_else_changes_the_id_of_every_part(change):
    first = publication(["x"] * 50)
    assert not set(ids(first)) & set(ids(replace(first, **change)))


def test_parts_that_are_cut_differently_share_no_id():
    assert not set(ids(publication(["x"] * 50))) & set(ids(publication(["x"] * 50), 1500))


@pytest.mark.parametrize("position", [0, 20, 40])
def test_an_oversized_row_is_found_before_the_first_message(position):
    values = ["x"] * 40
    values.insert(position, "y" * 2000)
    with pytest.raises(RowTooLarge, match=f"Pod shop/p{position:03} has 2,1"):
        next(publication(values).messages(1200, NOON))
