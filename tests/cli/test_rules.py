"""The pure parts of the commands."""

from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kubetempo.contract import Key, Pass, State, Status
from kubetempo.rules.documents import load_manifests
from kubetempo.rules.fields import pending_changes
from kubetempo.rules.merging import applied, differences
from workers.commands.names import parse_id
from workers.commands.output import printable, span
from workers.commands.overview import Entry

_DATA = st.dictionaries(st.sampled_from("abc"), st.sampled_from(["", "1", "2"]), min_size=1)


@pytest.mark.parametrize(
    "key",
    [
        Key("resourcesync", "ns", "a"),
        Key("replication", "ns", "a", "widgets.example.com"),
        Key("inventory", "", "everything"),
        Key("inventory-sink", "ns", "db", "database"),
    ],
)
def test_an_id_gives_its_key_back(key):
    assert parse_id(key.workflow_id) == key


@pytest.mark.parametrize(
    ("seconds", "text"), [(-1, "0s"), (61, "1m1s"), (3601, "1h"), (90_000, "1d1h")]
)
def test_spans(seconds, text):
    assert span(timedelta(seconds=seconds)) == text


@pytest.mark.parametrize(("last", "shown"), [(State.READY, "Waiting"), (State.FAILING, "Failing")])
def test_an_edit_that_no_pass_has_seen_is_not_ready(last, shown):
    entry = Entry(Key("sharekube", "ns", "a"), None, {}, State.WAITING, "NotStarted", "")
    entry.learn(Status(Pass(datetime.now(UTC), "start", last, "Reason", "")))
    assert entry.state == shown


@given(st.text(st.characters()))
def test_any_text_becomes_printable(text):
    assert printable(text).isprintable()


@given(_DATA, _DATA)
def test_an_apply_prunes_its_own_keys_and_keeps_those_of_others(first, second):
    def body(data):
        return {"metadata": {"name": "x"}, "data": data}

    live = applied(applied(body({"theirs": "1"}), body(first), "us"), body(second), "us")
    assert live["data"] == second | {"theirs": "1"}
    assert not pending_changes(body(second), live, "us")
    assert bool(differences(body(first), body(second))) == (first != second)


@pytest.mark.parametrize(
    "content",
    [
        'day: 2024-01-02\nat: 12:30\nsign: =\n8080: "🎉"\n'.encode(),
        '\ufeffday: 2024-01-02\r\nat: 12:30\r\nsign: =\r\n8080: "🎉"\r\n'.encode("utf-16-le"),
        rb'{	"day": "2024-01-02", "at": "12:30", "sign": "=", "8080": "\ud83c\udf89"}',
    ],
)
def test_manifests_are_read_as_kubectl_reads_them(content):
    assert load_manifests(content) == [
        {"day": "2024-01-02", "at": "12:30", "sign": "=", "8080": "🎉"}
    ]


def test_aliases_may_not_multiply_a_manifest():
    levels = [f"l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 9)}]" for n in range(1, 12)]
    with pytest.raises(ValueError, match="too large"):
        load_manifests("\n".join(["l0: &l0 text", *levels]).encode())
