from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kubetempo.rules.inventory.dsn import parse_dsn


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("postgres://u:p@h/d", {"servers": (("h", 5432),), "database": "d", "ssl_mode": "prefer"}),
        (" PostgreSQL://u@[::1]:7,b/\r\n", {"servers": (("::1", 7), ("b", 5432)), "database": "u"}),
        ("postgres://u:a/b@c?d#e@h", {"password": "a/b@c?d#e", "servers": (("h", 5432),)}),
        ("postgres:///d?host=h&user=u%40x&sslmode=REQUIRE", {"user": "u@x", "ssl_mode": "require"}),
        (
            r"host = h user=u password='a \' b' port=1",
            {"password": "a ' b", "servers": (("h", 1),)},
        ),
        ("host=h user=u connect_timeout=3 pool_max_conns=9", {"settings": {}}),
        ("host=h user=u options='-c a=b'", {"settings": {"options": "-c a=b"}}),
        ("host=h user=u sslmode=require channel_binding=require", {"ssl_mode": "verify-full"}),
        ("host=h user=u sslrootcert=system", {"ssl_mode": "verify-full"}),
    ],
)
def test_forms(text, expected):
    assert {key: getattr(parse_dsn(text), key) for key in expected} == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "expected postgres://"),
        ("postgres://h/d", "names no user"),
        ("user=u", "no local socket"),
        ("user=u host=/tmp", "no local socket"),
        ("user=u host=@abstract", "no local socket"),
        ("postgres://u@%2Ftmp/d", "no local socket"),
        ("postgres://u@h:0", "one port"),
        ("user=u host=h hostaddr=x", "an option that is not one of"),
        ("user=u host=h service=x", "controller's files"),
        ("user=u host=h sslkey=/key", "controller's files"),
        ("user=u host=h sslmode=maybe", "sslmode is not one of"),
        ("postgres://u%00options%00x@h", "holds a NUL"),
        ("user=u host=h password=" + "x" * 9000, "longer than"),
    ],
    ids=lambda text: text[:30],
)
def test_refusals(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_dsn(text)


@given(st.text(st.characters(exclude_characters="\0", exclude_categories=["Cs"])))
def test_any_escaped_password_arrives(password):
    escaped = password.replace("\\", "\\\\").replace("'", "\\'")
    assert parse_dsn(f"postgres://u:{quote(password, safe='')}@h").password == password
    assert parse_dsn(f"user=u password='{escaped}' host=h").password == password


@given(st.lists(st.sampled_from([*"@/:?&=' ,[]%\\", "marker", "host", "sslmode"]), max_size=8))
def test_no_refusal_quotes_a_piece_of_the_password(pieces):
    password, message = "".join(pieces), ""
    for text in (f"postgres://u:{password}@h/d", f"user=u password={password} host=h"):
        try:
            parse_dsn(text)
        except ValueError as error:
            message += str(error)
    assert "marker" not in message
