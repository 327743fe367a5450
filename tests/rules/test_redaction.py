import pytest

from kubetempo.rules.redaction import explain
from tests.support.cluster import b64

SENT = {"kind": "Secret", "metadata": {"name": "tls"}, "data": {"k": b64("hunter2\nsecond line")}}


@pytest.mark.parametrize(
    ("code", "message", "shown"),
    [
        (
            400,
            'admission webhook "opa" denied the request: hunter2 is weak',
            '"opa" denied the request: [hidden] is weak',
        ),
        (
            403,
            'admission webhook "opa" denied the request: bad {"k": "hun\\u0074er2"}',
            "bad [hidden]",
        ),
        (
            422,
            "ValidatingAdmissionPolicy 'p' with binding 'b' denied request: no second line",
            "no [hidden]",
        ),
        (500, f"cannot store {SENT['data']['k']}", "cannot store [hidden]"),
        (403, 'secrets "tls" is forbidden: User "me" cannot patch', 'User "me" cannot patch'),
        (403, "no entry for Bearer hunter.2", "no entry for Bearer [hidden]"),
        (403, "send a Bearer token", "send a Bearer token"),
        (500, "line\nbreak \x1b[31m", "line break [31m"),
    ],
)
def test_a_refusal_keeps_its_sense_and_loses_the_content(code, message, shown):
    explained = explain(code, {"message": message}, SENT)
    assert explained.endswith(shown)
    assert "hun" not in explained
