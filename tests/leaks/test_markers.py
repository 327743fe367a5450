import hashlib
from base64 import b64encode
from urllib.parse import quote

import pytest

from tests.leaks.markers import Markers

VALUE = b"correct/horse battery+staple?"


@pytest.mark.parametrize(
    "leak",
    [
        VALUE,
        *(b64encode(b"x" * shift + VALUE + b"y") for shift in range(3)),
        b64encode(b"x" + b64encode(b"user:" + VALUE)),
        VALUE.hex().encode(),
        quote(VALUE, safe="").encode(),
        hashlib.sha256(VALUE).hexdigest()[:16].encode(),
        hashlib.md5(b64encode(VALUE)).hexdigest().encode(),
        b64encode(hashlib.sha1(VALUE).digest()),
    ],
)
def test_the_search_finds_every_form(leak):
    markers = Markers()
    markers.note("password", VALUE.decode())
    assert markers.found_in(f"cannot log in with {leak.decode()}, sorry")
    assert not markers.found_in(f"cannot log in with {leak.decode()[::-1]}, sorry")
