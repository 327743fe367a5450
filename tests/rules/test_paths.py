from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kubetempo.rules.paths import destination_path, format_keys, source_path

OBJECT = {
    "data": {
        "tls.crt": "c",
        "my-key": "d",
        "where": "w",
        "é": "e",
        "007": "b",
        "*": "s",
        "it's": "q",
    },
    "spec": {"none": None, "items": [{"name": "a", "n": 1}, {"name": "b]", "n": 2}], "text": "abc"},
}


@pytest.mark.parametrize(
    ("path", "values"),
    [
        ("", [OBJECT]),
        ("$", [OBJECT]),
        ("data.my-key", ["d"]),
        (" $.data.my-key ", ["d"]),
        ("data.where", ["w"]),
        ("data.é", ["e"]),
        ("data.007", ["b"]),
        ("data['*']", ["s"]),
        ("data['tls.crt']", ["c"]),
        ('data[ "tls.crt" ]', ["c"]),
        (r"data.tls\.crt", ["c"]),
        (r"data['it\'s']", ["q"]),
        (r"data['\u00e9']", ["e"]),
        ("['data']['where']", ["w"]),
        ("data.tls.crt", []),
        ("spec.none", [None]),
        ("spec.missing.deeper", []),
        ("spec.items[0].name", ["a"]),
        ("spec.items[-1].n", [2]),
        ("spec.items[2]", []),
        ("spec.text[0]", []),
        ("spec.text[0:1]", []),
        ("spec[0:1]", []),
        ("spec.items[*].n", [1, 2]),
        ("spec.items[0][*]", ["a", 1]),
        ("spec.items[0].*", ["a", 1]),
        ("spec.items[1:].n", [2]),
        ("spec.items[?(@.name=='b]')].n", [2]),
        ('spec.items[?@.n>0 && @["name"]=="a"].n', [1]),
        ("spec[?@.n==1]", []),
        ("spec..n", [1, 2]),
        (".text", ["abc"]),
    ],
)
def test_a_source_path_selects(path, values):
    before = repr(OBJECT)
    assert source_path(path).find(OBJECT) == values
    assert repr(OBJECT) == before


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("data[", "cannot read"),
        ("data.", "cannot read"),
        ("spec..", "cannot read"),
        ("{.spec.x}", "cannot read"),
        ("spec.x + 1", "cannot read"),
        ("spec.`len`", "cannot read"),
        ("spec[?(@.x =~ '(a+)+')]", "'=~' is not supported"),
        ("spec[?(@..x)]", "'..' is not supported"),
        ("spec[?length(@.x)>1]", "is not a filter"),
        ("spec..a..b", "only once"),
        (r"data['\x']", "invalid escape"),
        ("a" * 1025, "longer than 1024"),
        (".".join("a" * 65), "more than 64 steps"),
    ],
)
def test_a_bad_source_path_is_refused(path, cause):
    with pytest.raises(ValueError, match=cause):
        source_path(path)


def test_repeated_indexes_do_not_multiply_the_work():
    nested = ["leaf"]
    for _ in range(50):
        nested = [nested]
    assert source_path("a" + "[0,0,0,0]" * 50).find({"a": nested}) == [["leaf"]]


@pytest.mark.parametrize(
    ("path", "keys"),
    [
        ("data.key", ("data", "key")),
        ("data['tls.crt']", ("data", "tls.crt")),
        ('metadata.labels["a.b/c"]', ("metadata", "labels", "a.b/c")),
        ("metadata.labels.example/name", ("metadata", "labels", "example/name")),
        ("spec['a.b'].c", ("spec", "a.b", "c")),
    ],
)
def test_a_destination_is_keys(path, keys):
    assert destination_path(path) == keys


@pytest.mark.parametrize("path", ["", "a..b", "a.", "a[0]", "a[*]", "a['b"])
def test_a_bad_destination_is_refused(path):
    with pytest.raises(ValueError, match="cannot read"):
        destination_path(path)


@given(st.lists(st.text(max_size=8), min_size=1, max_size=5).map(tuple))
def test_any_keys_can_be_written_as_both_kinds_of_path(keys):
    assert destination_path(format_keys(keys)) == source_path(format_keys(keys)).keys == keys


PIECES = [
    "data",
    "spec",
    "items",
    ".",
    "..",
    "[",
    "]",
    "'",
    '"',
    "?",
    "@",
    "*",
    "0",
    "-1",
    ":",
    ",",
    "==",
    "(",
    ")",
    "\\",
    " ",
    "!",
    "&&",
    "[0,1]",
    "[?@]",
    "[::0]",
]


@given(st.lists(st.sampled_from(PIECES), max_size=10).map("".join))
def test_any_text_is_a_path_or_a_clear_refusal(text):
    with suppress(ValueError):
        assert isinstance(source_path(text).find(OBJECT), list)
